// The passes of the search. Its CPU twin is systems/src/planar/search/cpu.rs.
//
// In each pass, every free hit of a seeding station proposes its best candidate, which claims its hits. A candidate that
// wins enough of them becomes a track, and stays in the row of its seed.

#import planar/cuts.rs
#import planar/detector.wgsl
#import planar/geometry.rs
#import planar/hits.wgsl
#import planar/index.rs
#import planar/seed.rs
#import primitives/scan_group.wgsl
#import schedule/allowance.wgsl

// A lane indexes this number of hits in each round of its workgroup.
const INDEXED_PER_LANE: u32 = 4u;

#kernel KEY_HITS
fn key_hit(row: u32) {
    let station = station_of_layer(hits_layer(row));
    let azimuth = diamond_angle(off_beam(position_of_hit(row)));
    let bin = line_bins_begin(hits_event(row)) + sector_of(station, azimuth);
    set_line_keys_bin(row, select(NONE, bin, Planes_station(station).is_searched != 0u));
    set_line_keys_key(row, bitcast<u32>(azimuth));
    set_line_seeds_is_taken(row, 0u);
    set_line_seeds_is_track(row, 0u);
    set_line_seeds_n_hits(row, 0u);
    set_line_seeds_proposed(row, 0u);
}

// Lists an event's hits that are still free, in their sorted order, from the start of its rows.
#kernel INDEX_FREE_HITS
fn index_free_hits(event: u32, lane: u32) {
    let sorted_rows = agreed(lane, vec2(sorted_hits_begin(event), sorted_hits_end(event)));
    let begin = sorted_rows.x;
    let end = sorted_rows.y;
    var placed = hits_begin(event);
    for (var round = begin; round < end; round += GROUP_SIZE * INDEXED_PER_LANE) {
        let first = round + lane * INDEXED_PER_LANE;
        var rows = vec4(NONE);
        var count = 0u;
        for (var next = 0u; next < INDEXED_PER_LANE; next++) {
            if (first + next < end) {
                let row = sorted_hits_source(first + next);
                if (line_seeds_is_taken(row) == 0u) {
                    rows[next] = row;
                    count += 1u;
                }
            }
        }
        let scanned = scan_group(lane, count);
        var entry = placed + scanned.before;
        for (var next = 0u; next < INDEXED_PER_LANE; next++) {
            if (first + next < end) { set_sorted_hits_entry(first + next, entry); }
            if (rows[next] != NONE) {
                let at = position_of_hit(rows[next]);
                set_free_hits(entry, FreeEntry(at.x, at.y, at.z, rows[next]));
                set_line_seeds_azimuth(entry, bitcast<f32>(line_keys_key(rows[next])));
                set_line_seeds_claim(rows[next], 0u);
                entry += 1u;
            }
        }
        placed += scanned.total;
    }
    storageBarrier();
    // An event has one more bin than its stations need, in which the last sector ends.
    for (var bin = line_bins_begin(event) + lane; bin < line_bins_end(event); bin += GROUP_SIZE) {
        var entry = placed;
        if (line_bins_first(bin) < end) { entry = sorted_hits_entry(max(line_bins_first(bin), begin)); }
        set_line_bins_first_free(bin, entry);
    }
}

// The first of the event's bins.
var<private> first_bin: u32;

fn FreeHits_first_free(sector: u32) -> u32 { return line_bins_first_free(first_bin + sector); }
fn FreeHits_free_azimuth(entry: u32) -> f32 { return line_seeds_azimuth(entry); }

fn FreeHits_free_hit(entry: u32) -> FreeHit {
    let row = free_hits_row(entry);
    return FreeHit(vec3(row.x, row.y, row.z), row.hit);
}

fn is_free_entry(event: u32, entry: u32) -> bool {
    return entry < line_bins_first_free(line_bins_end(event) - 1u) && !has_stopped(event);
}

#kernel PROPOSE_LINES
fn propose_lines(entry: u32) {
    let event = hits_event(entry);
    if (!is_free_entry(event, entry)) { return; }
    first_bin = line_bins_begin(event);
    let seed = FreeHits_free_hit(entry).hit;
    let station = station_of_layer(hits_layer(seed));
    if (is_seeding(given.cuts, station)) { propose_from(event, station, entry, seed); }
}

// A function's variables are zeroed as it begins, and the trail is large. So only the seeds get that far.
fn propose_from(event: u32, station: u32, entry: u32, seed: u32) {
    var trail: Trail;
    let proposal = propose_line(&trail, given.cuts, station, entry);
    if (is_costly(proposal.tests) && !spend(event, select(proposal.tests, 0x7fffffffu, proposal.tests >= MAX_SEED_TESTS))) { return; }
    if (proposal.hits == 0u) { return; }
    let first = append_line_trails(proposal.hits);
    let rank = rank_of_line(proposal.score, seed - hits_begin(event));
    for (var place = 0u; place < proposal.hits; place++) {
        let hit = proposed_hit(&trail, place);
        set_line_trails(first + place, TrailHit(hit, dot(position_of_hit(hit), proposal.flight)));
        atomicMax(&line_seeds_words[line_seeds_claim_at(hit)], rank);
    }
    set_line_seeds_proposed(seed, proposal.hits);
    set_line_seeds_first(seed, first);
    set_line_seeds_score(seed, proposal.score);
    set_line_seeds_qop(seed, proposal.qop);
}

#kernel TAKE_LINES
fn take_lines(seed: u32) {
    check_line_trails();
    let count = line_seeds_proposed(seed);
    let first = line_seeds_first(seed);
    if (count == 0u || line_seeds_is_track(seed) != 0u || !line_trails_holds(first + count - 1u)) { return; }
    let score = line_seeds_score(seed);
    let rank = rank_of_line(score, seed - line_seeds_begin(line_seeds_event(seed)));
    var own = 0u;
    for (var place = first; place < first + count; place++) { own += u32(line_seeds_claim(line_trails_row(place).hit) == rank); }
    set_line_seeds_proposed(seed, 0u);
    if (line_seeds_claim(seed) != rank || !wins_enough(given.cuts, score, count, own)) { return; }
    var kept = first;
    for (var place = first; place < first + count; place++) {
        let row = line_trails_row(place);
        if (line_seeds_claim(row.hit) == rank) {
            set_line_seeds_is_taken(row.hit, 1u);
            set_line_trails(kept, row);
            kept += 1u;
        }
    }
    if (own < given.cuts.min_hits) { return; }
    set_line_seeds_is_track(seed, 1u);
    set_line_seeds_n_hits(seed, own);
}

#kernel WRITE_LINES
fn write_line(seed: u32) {
    if (line_seeds_is_track(seed) == 0u) { return; }
    let event = line_seeds_event(seed);
    let track = line_seeds_track(seed);
    let count = line_seeds_n_hits(seed);
    let first = line_seeds_first(seed);
    set_lines(track, Line(line_seeds_first_hit(seed), count, line_seeds_qop(seed), line_seeds_score(seed)));
    for (var place = first; place < first + count; place++) {
        let row = line_trails_row(place);
        var earlier = 0u;
        for (var other_place = first; other_place < first + count; other_place++) {
            let other = line_trails_row(other_place);
            earlier += u32(other.along < row.along || (other.along == row.along && other.hit < row.hit));
        }
        set_track_hits(line_seeds_first_hit(seed) + earlier, TrackHit(track - lines_begin(event), row.hit - line_seeds_begin(event)));
    }
}
