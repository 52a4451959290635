// The twin of `Grid::weight`.

#import following/follow/crowd.rs

fn weight_of(hit: u32) -> HitWeight {
    return HitWeight(grid_hits_role(hit), grid_hits_factor(hit), grid_hits_share_odds(hit));
}
