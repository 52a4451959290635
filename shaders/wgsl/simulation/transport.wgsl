// Particles are followed in rounds. A round takes the particles that the previous one has made, and the flights that it
// has interrupted. So loopers, which run a hundred times longer than the rest, soon have the lanes to themselves.

#import simulation/apparatus.wgsl
#import simulation/follow.rs
#import simulation/history.rs
#import simulation/history.wgsl
#import simulation/maths.rs

// Particles are at most 2 to this power lanes apart, since few GPUs run more lanes in step. A software driver pays for
// every idle lane.
const WIDEST_SPACING: u32 = select(5u, 1u, IS_SOFTWARE_DRIVER != 0u);

// The first row of `rounds` holds the rows that a round takes. Its other rows are unused.
#kernel NEXT_ROUND
fn next_round(row: u32) {
    if (row > 0u) { return; }
    var last = rounds_row(0u);
    if (given.round.is_first != 0u) {
        last = RoundRows();
        append_births(families_rows());
    }
    set_rounds(0u, RoundRows(last.births_end, births_rows(), last.flights_end, flights_rows()));
    check_births();
    check_flights();
    check_sensor_crossings();
    check_deposits();
}

// The last round has no limit on the steps, and each of its lanes also follows all that its particle makes.
#kernel FOLLOW_PARTICLES
fn follow_particles(invocation: u32) {
    let rows = rounds_row(0u);
    let interrupted = rows.flights_end - rows.flights_begin;
    let particles = interrupted + rows.births_end - rows.births_begin;
    // Neighbouring lanes take turns wherever their paths differ. So a few particles are spread out, with idle lanes between.
    let spacing = min(firstLeadingBit(max(min(given.round.lanes, rows.births_end) / max(particles, 1u), 1u)), WIDEST_SPACING);
    let lane = invocation >> spacing;
    if (lane >= particles || (lane << spacing) != invocation) { return; }
    var is_new = lane >= interrupted;
    var flight = not_yet_begun(rows.births_begin + lane - interrupted);
    if (!is_new) { flight = flights_row(rows.flights_begin + lane); }
    let root = flight.particle;
    while (births_holds(flight.particle)) {
        let has_ended = follow_particle(&flight, is_new, given.round.max_steps);
        if (!has_ended) { set_flights(append_flights(1u), flight); }
        var next = NOTHING;
        if (given.round.is_last != 0u) { next = next_in_family(root, flight.particle); }
        flight = not_yet_begun(next);
        is_new = true;
    }
}
