// The search for triplets that need not come from the beam. This is the twin of the follower's off_beam.rs.

#import ca/hit_index/azimuth.wgsl
#import following/follow/constants.rs
#import following/follow/geometry.rs
#import following/follow/grid.wgsl
#import following/follow/off_beam.rs
#import following/follow/tops.wgsl
#import physics/kalman/surface.rs
#import physics/vectors.wgsl

fn outer_hits_with(top: SeedHit, surface: Surface) -> OuterHits {
    let gap = top.position - middle.position;
    let cot = gap.z / max(length(gap.xy), MIN_GAP_MM);
    let material = surface.material * sqrt(1.0 + cot * cot) / radial_exposure(surface, cot);
    return OuterHits(
        middle.position, top.position, middle.var_z + cot * cot * middle.var_r, top.var_z + cot * cot * top.var_r,
        material, given.settings.max_bend, 2.0 / given.physics.bending, given.physics.mass2,
    );
}

// Keeps the likeliest bottom hit in `found`.
fn find_off_beam_bottom(outer_hits: OuterHits, link: LayerLink, found: ptr<function, Triplet>) {
    let inner = given.surfaces[link.surface];
    let place = bottom_box(outer_hits, inner, given.settings.seed_chi2);
    let low = place.along - place.half_length;
    let high = place.along + place.half_length;
    if (!(is_finite(place.along) && is_finite(place.half_length) && place.half_length > 0.0 && high >= inner.low && low <= inner.high)) { return; }
    let window = Window_new(inner, azimuth(place.centre.x, place.centre.y), place.half_width, low, high);
    for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
        let run = run_of(window, sector);
        tries += run.y - run.x + 1u;
        for (var bottom = run.x; bottom < run.y; bottom++) {
            let fit = fit_off_beam(outer_hits, inner, hit_position(bottom));
            let along = Surface_along(inner, grid_hits_r(bottom), grid_hits_z(bottom));
            let odds = link.chance * fit.density / density_at(inner, along);
            if (fit.is_possible && fit.chi2 <= given.settings.seed_chi2 && odds > (*found).odds) {
                (*found).bottom = bottom;
                (*found).odds = odds;
            }
        }
    }
}

#kernel OFF_BEAM_TRIPLETS
fn find_off_beam_triplets(hit: u32) {
    let search = start_search(hit);
    let surface = given.surfaces[grid_hits_surface(hit)];
    let d0 = d0_reach(given.settings.var_d0, middle.r);
    let reach = Reach(d0, given.settings.max_z0 + Z0_PER_D0 * d0);
    for (var outward = search.links.first_outwards; outward < search.links.end && search.has_bottoms; outward++) {
        if (!starts_at(outward, search.along)) { continue; }
        let outer = given.surfaces[given.links[outward].surface];
        let window = top_window(outer, given.links[outward], reach);
        var tops = 0u;
        for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
            let run = run_of(window, sector);
            tops += run.y - run.x;
        }
        if (tops > given.settings.max_tops) { continue; }
        for (var sector = window.first_sector; sector <= window.last_sector; sector++) {
            let run = run_of(window, sector);
            for (var top = run.x; top < run.y && tries <= max_tries; top++) {
                tries++;
                let gap = (hit_position(top) - middle.position).xy;
                if (!doublet_tests(perp_dot(middle.position.xy, gap), dot(gap, gap), grid_hits_r(top), reach)) { continue; }
                let outer_hits = outer_hits_with(seed_hit(top, hit_position(top), grid_hits_r(top), outer), surface);
                var found = Triplet(NONE, top, 0.0);
                for (var inward = search.links.first; inward < search.links.first_outwards; inward++) {
                    if (starts_at(inward, search.along)) { find_off_beam_bottom(outer_hits, given.links[inward], &found); }
                }
                found.odds *= given.links[outward].chance / f32(tops);
                if (found.bottom != NONE && passes_min_seed_score(found)) { offer(found); }
            }
        }
    }
    end_search(hit);
}
