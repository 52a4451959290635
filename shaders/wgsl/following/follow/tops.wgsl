// What both searches for triplets share: the middle hit, the window for its top hits, and its best triplets.

#import following/follow/constants.rs
#import following/follow/geometry.rs
#import following/follow/grid.wgsl
#import following/follow/work.rs
#import physics/kalman/surface.rs

struct Triplet { bottom: u32, top: u32, odds: f32 }

// A hit with its variance across a track, and the parts of that along its axis v which lie in z and in r.
struct SeedHit { position: vec3<f32>, r: f32, var_u: f32, var_z: f32, var_r: f32 }

// How far from the beam spot, in mm, the tracks of a search may pass.
struct Reach { d0: f32, z0: f32 }

// The links of the middle hit's surface, its place along that surface, and whether a link leads inwards from there.
struct Search { links: LinkRange, along: f32, has_bottoms: bool }

// The middle hit of this invocation, and its two likeliest triplets so far.
var<private> middle: SeedHit;
var<private> middle_phi: i32;
var<private> best: Triplet;
var<private> runner_up: Triplet;
// The number of hits tried so far, and the most that may be.
var<private> tries: u32;
var<private> max_tries: u32;

fn seed_hit(hit: u32, position: vec3<f32>, r: f32, surface: Surface) -> SeedHit {
    let axes = hit_axes(hit);
    let var_across = dot(axes[0], axes[0]) + surface.skew_error * surface.skew_error;
    return SeedHit(position, r, var_across, axes[1].z * axes[1].z, dot(axes[1].xy, axes[1].xy));
}

fn top_range_on_cylinder(outer: Surface, link: LayerLink, max_z0: f32) -> vec2<f32> {
    let z = middle.position.z;
    let far_r = outer.position + outer.depth;
    let least_ratio = (outer.position - outer.depth) / middle.r - 1.0;
    let most_ratio = far_r * arc_stretch(given.settings.max_bend, middle.r, far_r) / middle.r - 1.0;
    let least_flight = z - given.settings.beam_z - max_z0;
    let most_flight = z - given.settings.beam_z + max_z0;
    let low = z + min(least_flight * least_ratio, least_flight * most_ratio);
    let high = z + max(most_flight * least_ratio, most_flight * most_ratio);
    return vec2(max(low, link.to_low), min(high, link.to_high));
}

fn top_range_on_disk(outer: Surface, link: LayerLink, max_z0: f32) -> vec2<f32> {
    let z = middle.position.z;
    let gap = abs(outer.position - z);
    let flight = (z - given.settings.beam_z) * select(1.0, -1.0, outer.position < z);
    let least_flight = max(flight - max_z0, MIN_FLIGHT_MM);
    let most_flight = max(flight + max_z0, MIN_FLIGHT_MM);
    let high = min(middle.r * (1.0 + (gap + outer.depth) / least_flight), link.to_high);
    let stretch = arc_stretch(given.settings.max_bend, middle.r, high);
    let low = middle.r * (1.0 + (gap - outer.depth) / most_flight) / stretch;
    return vec2(max(low, link.to_low), high);
}

fn top_window(outer: Surface, link: LayerLink, reach: Reach) -> Window {
    var range: vec2<f32>;
    var far_r = outer.position + outer.depth;
    if (outer.is_cylinder != 0u) {
        range = top_range_on_cylinder(outer, link, reach.z0);
    } else {
        range = top_range_on_disk(outer, link, reach.z0);
        far_r = range.y;
    }
    if (is_nan(range.x) || is_nan(range.y) || !(range.x <= range.y && far_r > middle.r)) { return EMPTY_WINDOW; }
    let by_field = deflection(given.settings.max_bend, far_r) - deflection(given.settings.max_bend, middle.r);
    let by_d0 = reach.d0 * (1.0 / middle.r - 1.0 / far_r);
    return Window_new(outer, middle_phi, by_field + by_d0, range.x, range.y);
}

// Whether the helix through the beam is stiff enough, and the two hits are far enough apart.
fn doublet_tests(twice_area: f32, chord2: f32, top_r: f32, reach: Reach) -> bool {
    let max_distance = given.settings.max_bend * middle.r * top_r + reach.d0;
    return twice_area * twice_area <= max_distance * max_distance * chord2 && top_r - middle.r >= MIN_GAP_MM;
}

fn starts_at(link: u32, along: f32) -> bool {
    return along >= given.links[link].from_low && along <= given.links[link].from_high;
}

fn passes_min_seed_score(triplet: Triplet) -> bool {
    return triplet.odds > given.settings.min_seed_odds;
}

fn offer(triplet: Triplet) {
    if (triplet.odds > best.odds) {
        runner_up = best;
        best = triplet;
    } else if (triplet.odds > runner_up.odds) {
        runner_up = triplet;
    }
}

fn start_search(hit: u32) -> Search {
    event = grid_hits_event(hit);
    let surface = given.surfaces[grid_hits_surface(hit)];
    middle = seed_hit(hit, hit_position(hit), grid_hits_r(hit), surface);
    middle_phi = grid_hits_phi(hit);
    best = Triplet(NONE, NONE, 0.0);
    runner_up = best;
    let links = given.link_ranges[grid_hits_surface(hit)];
    let along = Surface_along(surface, middle.r, middle.position.z);
    let sector = u32(middle_phi) >> SECTOR_SHIFT;
    let cell = surface.first_row * SECTORS + sector * surface.rows + Surface_row_at(surface, along);
    max_tries = tries_for_each(given.settings.max_tries, layer_cells_count(layer_cells_begin(event) + cell));
    var has_bottoms = false;
    for (var inward = links.first; inward < links.first_outwards; inward++) { has_bottoms |= starts_at(inward, along); }
    let is_left_out = given.settings.is_for_cores != 0u && grid_hits_role(hit) == ORDINARY;
    return Search(links, along, has_bottoms && !is_left_out);
}

fn end_search(hit: u32) {
    if (tries > max_tries) { add_note(event, given.settings.cut_short_note); }
    set_best_triplets(hit, BestTriplet(
        0u, 0u, tries / TRIES_PER_UNIT, best.bottom, best.top, best.odds, runner_up.bottom, runner_up.top, runner_up.odds,
    ));
    if (best.top != NONE) { atomicMax(&claims_words[claims_best_at(best.top)], bitcast<u32>(best.odds)); }
}
