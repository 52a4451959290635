// The twin of `weigh_times` in systems/src/ca/selection/cpu.rs.

#import ca/hit_index/times.wgsl
#import ca/selection/constants.rs
#import ca/selection/timing.rs
#import physics/time_of_flight.rs

// The candidate's first row of `candidate_hits`.
var<private> first_hit: u32;

fn TimedTrack_hit(place: u32) -> TimedHit { return timed_point(candidate_hits_point(first_hit + place)); }
fn TimedTrack_length_error(place: u32) -> f32 { return 0.0; }

#kernel WEIGH_TIMES
fn weigh_times(row: u32) {
    if (verdicts_state(row) != UNDECIDED) { return; }
    first_hit = candidates_first(row);
    let chi2 = excess_time_chi2(candidates_n_hits(row), fits_z0(row), fits_qopt(row), fits_cot(row), given.weights.bending);
    let cost = verdicts_cost(row) + given.weights.per_time_chi2 * chi2;
    let may_compete = MAX_SUPPORT_EVIDENCE - cost >= given.weights.min_evidence;
    set_verdicts(row, Verdict(cost, select(DROPPED, UNDECIDED, may_compete)));
}
