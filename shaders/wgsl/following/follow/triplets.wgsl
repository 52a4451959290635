// The search for the best triplets around each hit. on_beam.rs and helix.rs derive its windows and cuts.

#import following/follow/constants.rs
#import following/follow/crowd.rs
#import following/follow/geometry.rs
#import following/follow/grid.wgsl
#import following/follow/likelihood.rs
#import following/follow/tops.wgsl
#import following/follow/weight.wgsl
#import physics/helix.rs
#import physics/kalman/surface.rs
#import physics/time_of_flight.rs
#import physics/vectors.wgsl

struct Doublet { top: SeedHit, chord: f32, bend: f32, cot: f32, z0: f32, material: f32 }

struct BottomVariances { across: f32, z: f32, d0_per_offset: f32 }

struct TripletFit { bend: f32, chi2: f32, odds: f32 }

// The doublet for which this invocation is seeking a bottom hit.
var<private> doublet: Doublet;

fn reach_through_beam() -> Reach {
    return Reach(D0_SIGMAS * sqrt(given.settings.var_d0), given.settings.max_z0);
}

fn odds_of_borrowing(hit: u32) -> f32 {
    if (given.settings.is_for_cores == 0u) { return 1.0; }
    return HitWeight_of_borrowing(weight_of(hit));
}

fn meets_beam(z0: f32) -> bool {
    return abs(z0 - given.settings.beam_z) <= given.settings.max_z0;
}

fn is_in_time(inner: u32, outer: u32) -> bool {
    if (HAS_TIMES == 0u) { return true; }
    let sigmas = sigmas_out_of_time(timed_hit(inner), timed_hit(outer), 2.0 * doublet.bend, given.physics.bending);
    return sigmas <= given.settings.time_sigmas;
}

// Sets `doublet` and returns true if this top hit passes the cuts. `surface` is that of the middle hit.
fn start_doublet(top: u32, surface: Surface, outer: Surface) -> bool {
    let position = hit_position(top);
    let r = grid_hits_r(top);
    let gap = position - middle.position;
    let twice_area = perp_dot(middle.position.xy, gap.xy);
    let chord2 = dot(gap.xy, gap.xy);
    if (!doublet_tests(twice_area, chord2, r, reach_through_beam())) { return false; }
    let chord = sqrt(chord2);
    let bend = twice_area / (middle.r * r * chord);
    let cot = gap.z / (chord * arc_over_chord(bend * chord));
    let z0 = middle.position.z - cot * middle.r * arc_over_chord(bend * middle.r);
    if (!meets_beam(z0)) { return false; }
    let material = surface.material * sqrt(1.0 + cot * cot) / radial_exposure(surface, cot);
    doublet = Doublet(seed_hit(top, position, r, outer), chord, bend, cot, z0, material);
    return true;
}

fn doublet_odds(outer: Surface) -> f32 {
    let top = doublet.top;
    let density = density_at(outer, Surface_along(outer, top.r, top.position.z)) / radial_exposure(outer, doublet.cot);
    let bend_range = PRIOR_MAX_QOPT * abs(given.physics.bending);
    let jacobian_over_range = middle.r / (bend_range * top.r * doublet.chord * doublet.chord);
    return beam_profile(doublet.z0 - given.settings.beam_z, given.settings.var_beam_z) * jacobian_over_range / density;
}

fn bottom_variances(inner: Surface, r: f32, bend: f32) -> BottomVariances {
    let top = doublet.top;
    let cot = doublet.cot;
    let secant2 = 1.0 + cot * cot;
    let qopt = 2.0 * bend / given.physics.bending;
    let inverse_beta2 = 1.0 + given.physics.mass2 * qopt * qopt / secant2;
    let var_kink = SCATTERING_GEV2 * doublet.material * qopt * qopt * inverse_beta2;
    let near = middle.r - r;
    let far = top.r - middle.r;
    let span = top.r - r;
    let ratio = near / far;

    let of_d0 = near * span / (middle.r * top.r);
    let of_middle = r * span / (middle.r * far);
    let of_top = r * ratio / top.r;
    let scatterers = INNER_SCATTERING_LAYERS + middle.r * middle.r / (span * span);
    let var_d0 = given.settings.var_d0 + var_kink * r * r * scatterers;
    let across = var_d0 * of_d0 * of_d0
        + inner.sigma_u * inner.sigma_u
        + inner.skew_error * inner.skew_error
        + middle.var_u * of_middle * of_middle
        + top.var_u * of_top * of_top;

    let bottom_error = z_error_on(inner, cot);
    let middle_z = (middle.var_z + cot * cot * middle.var_r) * (1.0 + ratio) * (1.0 + ratio);
    let top_z = (top.var_z + cot * cot * top.var_r) * ratio * ratio;
    let z = var_kink * secant2 * near * near + bottom_error * bottom_error + middle_z + top_z;
    return BottomVariances(across, z, 1.0 / of_d0);
}

// The cells that can hold the bottom hit, which must be within `half_units` of `phi` and `half_length` of `along`.
struct BottomWindow { cells: Window, phi: i32, half_units: i32, along: f32, half_length: f32 }

// The doublet's helix meets the surface at the radius `r` and the coordinate `along`.
fn bottom_window(inner: Surface, r: f32, along: f32, variances: BottomVariances) -> BottomWindow {
    let bend = doublet.bend;
    let slope = abs(doublet.cot);
    let detour = given.settings.var_d0 * (middle.r - r) / (middle.r * r);
    let half_z = sqrt(given.settings.seed_chi2 * variances.z) + slope * detour;
    let half_arc = select(inner.depth / slope, inner.depth, inner.is_cylinder != 0u);
    let half_length = select((half_z + inner.depth) / slope, half_z + slope * inner.depth, inner.is_cylinder != 0u);
    let half_width = sqrt(given.settings.seed_chi2 * variances.across) / r + abs(bend) * half_arc;
    let phi = middle_phi + in_units(deflection(bend, r) - deflection(bend, middle.r));
    let half_units = in_units(min(half_width, MAX_HALF_WIDTH_RAD)) + BOTTOM_MARGIN_UNITS;
    let cells = Window_new(inner, phi, half_width, along - half_length, along + half_length);
    return BottomWindow(cells, phi, half_units, along, half_length);
}

fn BottomWindow_holds(window: BottomWindow, inner: Surface, bottom: u32, r: f32) -> bool {
    // The shifts wrap the difference in azimuth to 16 bits with a sign.
    let is_near = abs(((grid_hits_phi(bottom) - window.phi) << 16u) >> 16u) <= window.half_units
        && abs(Surface_along(inner, r, grid_hits_z(bottom)) - window.along) <= window.half_length;
    return is_near && middle.r - r >= MIN_GAP_MM;
}

fn fit_triplet(inner: Surface, bottom: u32, r: f32, density: f32) -> TripletFit {
    let first = middle.position - hit_position(bottom);
    let second = doublet.top.position - middle.position;
    let first_chord = length(first.xy);
    let bend = perp_dot(first.xy, second.xy) / (first_chord * doublet.chord * length((first + second).xy));
    let first_arc = first_chord * arc_over_chord(bend * first_chord);
    let second_arc = doublet.chord * arc_over_chord(bend * doublet.chord);
    let variances = bottom_variances(inner, r, bend);
    let across = (bend - doublet.bend) * middle.r * doublet.top.r / variances.d0_per_offset;
    let dz = first.z - second.z * (first_arc / second_arc);
    let chi2 = across * across / variances.across + dz * dz / variances.z;
    return TripletFit(bend, chi2, hit_odds(chi2, variances.across * variances.z, density));
}

fn TripletFit_tests(fit: TripletFit) -> bool {
    return fit.chi2 <= given.settings.seed_chi2 && abs(fit.bend) <= given.settings.max_bend;
}

// Keeps the likeliest bottom hit in `found`.
fn find_bottom(middle_hit: u32, link: LayerLink, needed_odds: f32, found: ptr<function, Triplet>) {
    let inner = given.surfaces[link.surface];
    let bend = doublet.bend;
    var r = inner.position;
    var along = doublet.z0 + doublet.cot * r * arc_over_chord(bend * r);
    if (inner.is_cylinder == 0u) {
        r = radius_after(bend, (inner.position - doublet.z0) / doublet.cot);
        along = r;
    }
    if (!is_finite(along + r)) { return; }
    if (!(along >= link.to_low && along <= link.to_high && r > 0.0 && middle.r - r >= MIN_GAP_MM)) { return; }
    let variances = bottom_variances(inner, r, bend);
    let density = density_at(inner, along) / radial_exposure(inner, doublet.cot);
    if (is_hopeless(variances.across * variances.z, density * needed_odds / link.chance)) { return; }
    let window = bottom_window(inner, r, along, variances);
    for (var sector = window.cells.first_sector; sector <= window.cells.last_sector; sector++) {
        let run = run_of(window.cells, sector);
        tries += run.y - run.x + 1u;
        for (var bottom = run.x; bottom < run.y; bottom++) {
            let bottom_r = grid_hits_r(bottom);
            if (!BottomWindow_holds(window, inner, bottom, bottom_r) || !is_in_time(bottom, middle_hit)) { continue; }
            let fit = fit_triplet(inner, bottom, bottom_r, density);
            let odds = link.chance * fit.odds * odds_of_borrowing(bottom);
            if (TripletFit_tests(fit) && odds > (*found).odds) {
                (*found).bottom = bottom;
                (*found).odds = odds;
            }
        }
    }
}

// The top hits that are left to try: the rest of one sector's run, the further sectors of its window, and the later links.
struct Tops { link: u32, window: Window, run: vec2<u32> }

// Returns the next hit in the windows of the outward links, or NONE at their end or at the work limit.
fn next_top(tops: ptr<function, Tops>, search: Search) -> u32 {
    while ((*tops).run.x >= (*tops).run.y) {
        if ((*tops).window.first_sector <= (*tops).window.last_sector) {
            (*tops).run = run_of((*tops).window, (*tops).window.first_sector);
            (*tops).window.first_sector++;
            continue;
        }
        (*tops).link++;
        if ((*tops).link >= search.links.end) { return NONE; }
        if (starts_at((*tops).link, search.along)) {
            let link = given.links[(*tops).link];
            (*tops).window = top_window(given.surfaces[link.surface], link, reach_through_beam());
        }
    }
    if (tries > max_tries) { return NONE; }
    tries++;
    (*tops).run.x++;
    return (*tops).run.x - 1u;
}

// Sets `doublet` to the next one that passes the cuts, and returns its top hit or NONE.
fn next_doublet(hit: u32, tops: ptr<function, Tops>, search: Search) -> u32 {
    let surface = given.surfaces[grid_hits_surface(hit)];
    var top = next_top(tops, search);
    while (top != NONE && !(start_doublet(top, surface, given.surfaces[given.links[(*tops).link].surface]) && is_in_time(hit, top))) {
        top = next_top(tops, search);
    }
    return top;
}

#kernel TRIPLETS
fn find_best_triplets(hit: u32) {
    let search = start_search(hit);
    var tops = Tops(search.links.first_outwards - 1u, EMPTY_WINDOW, vec2(0u));
    // Few top hits make a doublet. Each lane first finds its next one, so that all then seek bottom hits together.
    while (search.has_bottoms) {
        let top = next_doublet(hit, &tops, search);
        if (top == NONE) { break; }
        let outward = given.links[tops.link];
        let of_doublet = outward.chance * doublet_odds(given.surfaces[outward.surface]) * odds_of_borrowing(top);
        let last_kept = select(best.odds, runner_up.odds, given.settings.seeds_per_hit > 1u);
        let needed_odds = max(last_kept, given.settings.min_seed_odds) / of_doublet;
        var found = Triplet(NONE, top, 0.0);
        for (var inward = search.links.first; inward < search.links.first_outwards; inward++) {
            if (starts_at(inward, search.along)) { find_bottom(hit, given.links[inward], needed_odds, &found); }
        }
        found.odds *= of_doublet;
        if (passes_min_seed_score(found)) { offer(found); }
    }
    end_search(hit);
}
