// Finds the cores of jets, and weighs the hits in them. This is the twin of cores.rs.

#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/grid.wgsl
#import physics/kalman/state.rs
#import physics/kalman/surface.rs
#import physics/sensors.wgsl

// A hit with the cells that hold its neighbours.
struct Neighbourhood { measurement: Measurement, widths: vec2<f32>, window: Window, ring_density: f32 }

fn neighbourhood_of(hit: u32, measurement: Measurement) -> Neighbourhood {
    let surface = given.surfaces[grid_hits_surface(hit)];
    let widths = crowd_widths(measurement, surface, given.settings.core_width, given.settings.beam_z);
    let reach = widths * CROWD_SIGMAS;
    let half_width = (reach.x + SKEW_SIGMAS * surface.skew_error) / grid_hits_r(hit);
    let along = Surface_along(surface, grid_hits_r(hit), grid_hits_z(hit));
    let window = Window_new(surface, grid_hits_phi(hit), half_width, along - reach.y, along + reach.y);
    return Neighbourhood(measurement, widths, window, density_at(surface, along));
}

// The density of a hit's neighbours. With `marks`, it also marks them as in a core.
fn crowding(hit: u32, around: Neighbourhood, marks: bool) -> f32 {
    var sum = 0.0;
    for (var sector = around.window.first_sector; sector <= around.window.last_sector; sector++) {
        let run = run_of(around.window, sector);
        for (var other = run.x; other < run.y; other++) {
            if (other == hit) { continue; }
            let density = crowding_by(around.measurement, around.widths, hit_position(other));
            sum += density;
            if (marks && density > 0.0) { set_linked_hits_sharing(grid_hits_source(other), IN_CORE); }
        }
    }
    return sum;
}

// A stiff candidate with crowded hits marks them and their neighbours, and gives up.
#kernel MARK_CORE
fn mark_core(row: u32) {
    if (pass_candidates_n_hits(row) == 0u || !(abs(pass_candidates_qopt(row)) < given.settings.max_core_qopt)) { return; }
    event = pass_candidates_event(row);
    let first = pass_candidates_first(row);
    let end = first + pass_candidates_n_hits(row);
    var crowded = 0u;
    for (var i = first; i < end; i++) {
        let hit = pass_candidate_hits_hit(i);
        let around = neighbourhood_of(hit, measurement_at(hit));
        crowded += u32(crowding(hit, around, false) > CROWDED_RATIO * around.ring_density);
    }
    if (crowded < CROWDED_HITS) { return; }
    for (var i = first; i < end; i++) {
        let hit = pass_candidate_hits_hit(i);
        set_linked_hits_sharing(grid_hits_source(hit), IN_CORE);
        crowding(hit, neighbourhood_of(hit, measurement_at(hit)), true);
    }
    set_pass_candidates_n_hits(row, 0u);
}

// This writes a hit's axes while others run, so it must read only the positions of its neighbours.
#kernel WEIGH
fn weigh_hit(hit: u32) {
    let source = grid_hits_source(hit);
    let is_used = linked_hits_is_used(source) != 0u;
    if (!is_used && linked_hits_sharing(source) == ORDINARY) { return; }
    event = grid_hits_event(hit);
    let surface = given.surfaces[grid_hits_surface(hit)];
    let pitches = select(given.settings.core_error, given.settings.merged_error, is_used);
    let as_given = Measurement(hit_position(hit), error_axes(source, surface.is_cylinder != 0u));
    let measurement = widened(as_given, surface, pitches);
    let around = neighbourhood_of(hit, measurement);
    let role = select(IN_CORE, BORROWED, is_used);
    if (given.settings.is_for_cores != 0u) { set_linked_hits_crowding(source, crowding(hit, around, false)); }
    let weight = weigh(measurement, role, around.ring_density, linked_hits_crowding(source), given.settings.share_chance);
    set_grid_hits_u_x(hit, measurement.axes[0].x);
    set_grid_hits_u_y(hit, measurement.axes[0].y);
    set_grid_hits_u_z(hit, measurement.axes[0].z);
    set_grid_hits_v_x(hit, measurement.axes[1].x);
    set_grid_hits_v_y(hit, measurement.axes[1].y);
    set_grid_hits_v_z(hit, measurement.axes[1].z);
    set_grid_hits_role(hit, role);
    set_grid_hits_factor(hit, weight.factor);
    set_grid_hits_share_odds(hit, weight.share_odds);
}
