// Asks each track about its hits and about the planes. The CPU twin is in systems/src/planar/residuals.rs.

#import planar/detector.wgsl
#import planar/geometry.rs
#import planar/hits.wgsl
#import planar/residuals.rs
#import planar/track.wgsl

var<private> end_of_hits: u32;

fn EventHits_first_event_hit() -> u32 { return first_hit_of_event; }
fn EventHits_end_of_event_hits() -> u32 { return end_of_hits; }
fn EventHits_module_of_hit(row: u32) -> u32 { return hits_module(row); }

#kernel COUNT_PROBES
fn count_probes(row: u32) {
    let event = tracks_event(row);
    // The hits are listed track by track.
    var low = track_hits_begin(event);
    var high = track_hits_end(event);
    while (low < high) {
        let middle = (low + high) >> 1u;
        if (track_hits_track_id(middle) < row - tracks_begin(event)) { low = middle + 1u; } else { high = middle; }
    }
    set_probed_tracks_first_hit(row, low);
    set_probed_tracks_count(row, select(0u, tracks_n_hits(row) + given.cuts.planes, tracks_pt(row) > 0.0));
}

#kernel PROBE_LINES
fn probe_lines(row: u32) {
    let event = probes_event(row);
    var track = tracks_begin(event);
    var after = tracks_end(event);
    while (after - track > 1u) {
        let middle = (track + after) >> 1u;
        if (probed_tracks_first(middle) <= row) { track = middle; } else { after = middle; }
    }
    first_track_hit = probed_tracks_first_hit(track);
    first_hit_of_event = hits_begin(event);
    end_of_hits = hits_end(event);
    let inverse_momentum = 1.0 / (tracks_pt(track) * cosh(tracks_eta(track)));
    let line = FittedLine(tracks_n_hits(track), f32(tracks_charge(track)) * inverse_momentum, inverse_momentum);
    let probe = probe_line(given.cuts, line, row - probed_tracks_first(track));
    let variances = probe.residual.variances + probe.hit_variances;
    set_probes(row, Probe(
        track - tracks_begin(event), select(probe.hit - first_hit_of_event, NONE, probe.hit == NO_INDEX), probe.layer, probe.of_module,
        probe.residual.offset.x, probe.residual.offset.y, variances.x, variances.y,
        probe.residual.variances.x, probe.residual.variances.y, probe.local.x, probe.local.y,
        u32(probe.has_residual), 0u, u32(probe.is_crossing), 0u,
    ));
}
