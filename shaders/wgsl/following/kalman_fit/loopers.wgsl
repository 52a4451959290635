// Drops all legs of a looper but the first. This is the twin of loopers.rs.

#import following/kalman_fit/legs.rs

fn leg_at(row: u32) -> Leg {
    return Leg(
        heads_phi(row), heads_d0(row), heads_radius(row), heads_cot(row), heads_z0(row), heads_var_kink(row),
        heads_shrinkage(row), heads_var_log_radius(row), heads_usualness(row), heads_stray_sense(row),
        heads_rank(row),
    );
}

// This leaves the legs themselves as they are, so the order of the rows does not matter.
#kernel DROP_LEGS
fn drop_further_leg(row: u32) {
    let head = sorted_legs_source(row);
    let event = sorted_legs_event(row);
    let leg = leg_at(head);
    let count = f32(sorted_legs_end(event) - sorted_legs_begin(event));
    let reach = search_bins(leg, count);
    var is_further = false;
    for (var offset = -reach; offset <= reach && !is_further; offset++) {
        let bin = event * LEG_BINS + u32(i32(bin_of(leg)) + offset) % LEG_BINS;
        for (var other = leg_bins_first(bin); other < leg_bins_first(bin) + leg_bins_count(bin); other++) {
            is_further |= is_further_leg(leg, leg_at(sorted_legs_source(other)), count);
        }
    }
    if (is_further) {
        set_heads_tracks(head, 0u);
        set_heads_hits(head, 0u);
    }
}
