// The twin of triplets.rs, which explains the method.

#import following/follow/grid.wgsl
#import physics/helix.rs
#import physics/kalman/surface.rs
#import physics/vectors.wgsl

const SCATTERING_GEV2: f32 = 1.3e-4;
const MIN_GAP_MM: f32 = 1.0;
const D0_SIGMAS: f32 = 2.0;

struct Triplet { bottom: u32, top: u32, odds: f32 }

// A hit with its variance across the track, and the squares of its other error axis in z and r.
struct Node { position: vec3<f32>, r: f32, errors: vec3<f32> }

struct Doublet { top: Node, chord: f32, bend: f32, cot: f32, z0: f32, material: f32 }

struct Spread { across: f32, z: f32, lever: f32 }

var<private> middle: Node;
var<private> middle_phi: i32;
var<private> doublet: Doublet;
var<private> tries: u32;

fn errors_of(spot: u32) -> vec3<f32> {
    let axes = spot_axes(spot);
    return vec3(dot(axes[0], axes[0]), axes[1].z * axes[1].z, dot(axes[1].xy, axes[1].xy));
}

fn radial_exposure(surface: Surface, cot: f32) -> f32 {
    return select(max(abs(cot), 0.1), 1.0, surface.is_cylinder != 0u);
}

fn turned(bend: f32, r: f32) -> f32 {
    return bend * r * arc_over_chord(bend * r);
}

fn stretch(far: f32) -> f32 {
    return arc_over_chord(given.rules.max_bend * far) / arc_over_chord(given.rules.max_bend * middle.r);
}

fn top_window(outer: Surface, step: Step) -> Window {
    let r = middle.r;
    let z = middle.position.z;
    let z_reach = given.rules.z_reach;
    var far = outer.position + outer.depth;
    var low: f32;
    var high: f32;
    if (outer.is_cylinder != 0u) {
        let ratios = vec2((outer.position - outer.depth) / r - 1.0, far * stretch(far) / r - 1.0);
        let below = (z - given.rules.beam_z - z_reach) * ratios;
        let above = (z - given.rules.beam_z + z_reach) * ratios;
        low = max(z + min(below.x, below.y), step.to_low);
        high = min(z + max(above.x, above.y), step.to_high);
    } else {
        let gap = abs(outer.position - z);
        let flown = (z - given.rules.beam_z) * select(1.0, -1.0, outer.position < z);
        high = min(r * (1.0 + (gap + outer.depth) / max(flown - z_reach, 1e-3)), step.to_high);
        low = max(r * (1.0 + (gap - outer.depth) / max(flown + z_reach, 1e-3)) / stretch(high), step.to_low);
        far = high;
    }
    if (!(low <= high && far > r)) { return EMPTY_WINDOW; }
    let bent = turned(given.rules.max_bend, far) - turned(given.rules.max_bend, r);
    return window_of(outer, middle_phi, bent + D0_SIGMAS * sqrt(given.rules.var_d0) * (1.0 / r - 1.0 / far), low, high);
}

fn start_doublet(top: u32, own: Surface) -> bool {
    let position = spot_position(top);
    let r = spots_r(top);
    let gap = position - middle.position;
    let area = perp_dot(middle.position.xy, gap.xy);
    let chord2 = dot(gap.xy, gap.xy);
    let limit = given.rules.max_bend * middle.r * r + D0_SIGMAS * sqrt(given.rules.var_d0);
    if (!(area * area <= limit * limit * chord2 && r - middle.r >= MIN_GAP_MM)) { return false; }
    let chord = sqrt(chord2);
    let bend = area / (middle.r * r * chord);
    let cot = gap.z / (chord * arc_over_chord(bend * chord));
    let z0 = middle.position.z - cot * middle.r * arc_over_chord(bend * middle.r);
    if (!(abs(z0 - given.rules.beam_z) <= given.rules.z_reach)) { return false; }
    let material = own.material * sqrt(1.0 + cot * cot) / radial_exposure(own, cot);
    doublet = Doublet(Node(position, r, errors_of(top)), chord, bend, cot, z0, material);
    return true;
}

fn doublet_odds(outer: Surface) -> f32 {
    let top = doublet.top;
    let density = density_at(outer, Surface_along(outer, top.r, top.position.z)) / radial_exposure(outer, doublet.cot);
    let per_area = middle.r / (6.0 * abs(given.physics.bending) * top.r * doublet.chord * doublet.chord);
    return beam_profile(doublet.z0 - given.rules.beam_z, given.rules.var_beam_z) * per_area / density;
}

fn spread_of(inner: Surface, r: f32, bend: f32) -> Spread {
    let top = doublet.top;
    let cot = doublet.cot;
    let secant2 = 1.0 + cot * cot;
    let qopt = 2.0 * bend / given.physics.bending;
    let kink2 = SCATTERING_GEV2 * doublet.material * qopt * qopt * (1.0 + given.physics.mass2 * qopt * qopt / secant2);
    let near = middle.r - r;
    let far = top.r - middle.r;
    let span = top.r - r;
    let ratio = near / far;
    let inverse_lever = near * span / (middle.r * top.r);
    let of_middle = r * span / (middle.r * far);
    let of_top = r * ratio / top.r;
    let var_d0 = given.rules.var_d0 + kink2 * r * r * (1.5 + middle.r * middle.r / (span * span));
    let inner_rise = inner.sigma_v * select(cot, 1.0, inner.is_cylinder != 0u);
    let middle_rise = (middle.errors.y + cot * cot * middle.errors.z) * (1.0 + ratio) * (1.0 + ratio);
    let top_rise = (top.errors.y + cot * cot * top.errors.z) * ratio * ratio;
    return Spread(
        var_d0 * inverse_lever * inverse_lever + inner.sigma_u * inner.sigma_u + middle.errors.x * of_middle * of_middle + top.errors.x * of_top * of_top,
        kink2 * secant2 * near * near + inner_rise * inner_rise + middle_rise + top_rise,
        1.0 / inverse_lever,
    );
}

fn find_bottom(step: Step, found: ptr<function, Triplet>) {
    let inner = given.surfaces[step.surface];
    let bend = doublet.bend;
    let cot = doublet.cot;
    var r = inner.position;
    var along = doublet.z0 + cot * r * arc_over_chord(bend * r);
    if (inner.is_cylinder == 0u) {
        let arc = (inner.position - doublet.z0) / cot;
        r = arc * (1.0 - bend * bend * arc * arc * (1.0 / 6.0));
        along = r;
    }
    if (!(along >= step.to_low && along <= step.to_high && r > 0.0 && middle.r - r >= MIN_GAP_MM)) { return; }
    let expected = spread_of(inner, r, bend);
    let slope = abs(cot);
    let rise = sqrt(given.rules.seed_chi2 * expected.z) + slope * (given.rules.var_d0 * (middle.r - r) / (middle.r * r));
    let depth = select(inner.depth / slope, inner.depth, inner.is_cylinder != 0u);
    let extent = select((rise + inner.depth) / slope, rise + slope * inner.depth, inner.is_cylinder != 0u);
    let reach = sqrt(given.rules.seed_chi2 * expected.across) / r + abs(bend) * depth;
    let phi = middle_phi + i32((turned(bend, r) - turned(bend, middle.r)) * UNITS_PER_RADIAN);
    let units = i32(min(reach, MAX_REACH) * UNITS_PER_RADIAN) + 4;
    let window = window_of(inner, phi, reach, along - extent, along + extent);
    for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
        let run = run_of(window, sector);
        tries += run.y - run.x + 1u;
        for (var bottom = run.x; bottom < run.y; bottom++) {
            let own_r = spots_r(bottom);
            let is_near = abs(((spots_phi(bottom) - phi) << 16u) >> 16u) <= units && abs(Surface_along(inner, own_r, spots_z(bottom)) - along) <= extent;
            if (!is_near || middle.r - own_r < MIN_GAP_MM) { continue; }
            let first = middle.position - spot_position(bottom);
            let second = doublet.top.position - middle.position;
            let near = length(first.xy);
            let own_bend = perp_dot(first.xy, second.xy) / (near * doublet.chord * length((first + second).xy));
            let arcs = near * arc_over_chord(own_bend * near) / (doublet.chord * arc_over_chord(own_bend * doublet.chord));
            let spread = spread_of(inner, own_r, own_bend);
            let across = (own_bend - bend) * middle.r * doublet.top.r / spread.lever;
            let up = first.z - second.z * arcs;
            let chi2 = across * across / spread.across + up * up / spread.z;
            let odds = step.chance * odds_of(chi2, spread.across * spread.z, density_at(inner, along) / radial_exposure(inner, cot));
            if (chi2 <= given.rules.seed_chi2 && abs(own_bend) <= given.rules.max_bend && odds > (*found).odds) {
                (*found).bottom = bottom;
                (*found).odds = odds;
            }
        }
    }
}

fn is_open(step: u32, along: f32) -> bool {
    return along >= given.steps[step].from_low && along <= given.steps[step].from_high;
}

#kernel TRIPLETS
fn find_best_triplets(spot: u32) {
    event = spots_event(spot);
    middle = Node(spot_position(spot), spots_r(spot), errors_of(spot));
    middle_phi = spots_phi(spot);
    let own = given.surfaces[spots_surface(spot)];
    let fan = given.fans[spots_surface(spot)];
    let along = Surface_along(own, middle.r, middle.position.z);
    var best = Triplet(NONE, NONE, 0.0);
    var second = best;
    var has_bottoms = false;
    for (var inward = fan.first; inward < fan.first_outwards; inward++) { has_bottoms |= is_open(inward, along); }
    for (var outward = fan.first_outwards; outward < fan.end && has_bottoms; outward++) {
        if (!is_open(outward, along)) { continue; }
        let outer = given.surfaces[given.steps[outward].surface];
        let window = top_window(outer, given.steps[outward]);
        for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
            let run = run_of(window, sector);
            for (var top = run.x; top < run.y && tries <= given.rules.max_tries; top++) {
                tries++;
                if (!start_doublet(top, own)) { continue; }
                var found = Triplet(NONE, top, 0.0);
                for (var inward = fan.first; inward < fan.first_outwards; inward++) {
                    if (is_open(inward, along)) { find_bottom(given.steps[inward], &found); }
                }
                if (found.bottom == NONE) { continue; }
                found.odds *= given.steps[outward].chance * doublet_odds(outer);
                if (found.odds > given.rules.min_seed_odds && found.odds > best.odds) {
                    second = best;
                    best = found;
                } else if (found.odds > given.rules.min_seed_odds && found.odds > second.odds) {
                    second = found;
                }
            }
        }
    }
    if (tries > given.rules.max_tries) { add_note(event, given.rules.cut_short_note); }
    set_proposals(spot, Proposal(0u, 0u, tries / 1000u, best.bottom, best.top, best.odds, second.bottom, second.top, second.odds));
    if (best.top != NONE) { atomicMax(&claims_words[claims_best_at(best.top)], bitcast<u32>(best.odds)); }
}
