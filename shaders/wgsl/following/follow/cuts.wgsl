// The cuts of a pass on hits and candidates. They are the twins of the methods of `Pass` in config.rs.

#import following/follow/constants.rs

fn passes_max_chi2(chi2: f32) -> bool {
    return chi2 <= given.settings.max_chi2;
}

fn passes_min_inner_score(score: f32) -> bool {
    return score >= given.settings.min_inner_score;
}

fn passes_min_score(score: f32) -> bool {
    return score >= given.settings.min_score;
}

fn passes_min_layers(layers: u32, dead_layers: u32) -> bool {
    return layers >= SEED_HITS && layers + dead_layers >= given.settings.min_layers;
}

fn passes_max_lost(lost: f32, hits: f32) -> bool {
    return lost <= given.settings.max_lost * hits;
}
