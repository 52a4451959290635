// Finds each track's leading particle, and each particle's first track.
// The CPU twin is analysis/src/evaluate/leading.rs.

#import evaluate/matching.rs

// A track's rows of `track_hits`, and where the labels of its event's hits begin.
struct HitList { first: u32, end: u32, first_label: u32 }

// A particle, and the number of a track's hits that it made: in all, and on its first leg.
struct Contributor { particle_id: u32, hits: u32, first_leg_hits: u32 }

// Returns the event's first row of `track_hits` whose track is not before this one.
fn first_hit_of(event: u32, track_id: u32) -> u32 {
    var low = track_hits_begin(event);
    var high = track_hits_end(event);
    while (low < high) {
        let middle = (low + high) >> 1u;
        if (track_hits_track_id(middle) < track_id) { low = middle + 1u; } else { high = middle; }
    }
    return low;
}

// Counts a hit once, even if the particle crossed its cluster twice.
fn contribution(hits: HitList, particle_id: u32) -> Contributor {
    var contributor = Contributor(particle_id, 0u, 0u);
    for (var row = hits.first; row < hits.end; row++) {
        let labels = hit_labels_row(hits.first_label + track_hits_hit(row));
        var has_made = false;
        var is_on_first_leg = false;
        for (var label = labels.first; label < labels.after; label++) {
            if (truth_particle_id(label) == particle_id) {
                has_made = true;
                is_on_first_leg = is_on_first_leg || truth_leg(label) == 0u;
            }
        }
        contributor.hits += u32(has_made);
        contributor.first_leg_hits += u32(is_on_first_leg);
    }
    return contributor;
}

// Of two particles with as many hits, the one with the lower id leads. With none, the id is that of noise.
//
// Each particle is counted from the hit where it turns up to the track's end. That gives too little the second time,
// which does no harm. The search ends when too few hits are left for a new leader, so a pure track takes one count.
fn leading_contributor(hits: HitList) -> Contributor {
    var leader = Contributor();
    var latest_id = 0u;
    for (var row = hits.first; row + max(leader.hits, 1u) <= hits.end; row++) {
        let labels = hit_labels_row(hits.first_label + track_hits_hit(row));
        for (var label = labels.first; label < labels.after; label++) {
            let id = truth_particle_id(label);
            if (id != 0u && id != leader.particle_id && id != latest_id) {
                latest_id = id;
                let rival = contribution(HitList(row, hits.end, hits.first_label), id);
                if (rival.hits > leader.hits || (rival.hits == leader.hits && id < leader.particle_id)) {
                    leader = rival;
                }
            }
        }
    }
    return leader;
}

// Offers the track as its particle's first finder and first track on the path, which are at these two words.
// Returns the outcome as `track_marks` keeps it.
fn claim_particle(track: u32, outcome: MatchOutcome, finder_at: u32, on_path_at: u32) -> u32 {
    if (outcome.finds) { atomicMin(&particle_marks_words[finder_at], track); }
    if (outcome.is_on_path) { atomicMin(&particle_marks_words[on_path_at], track); }
    return u32(outcome.is_match) + u32(outcome.is_on_path);
}

#kernel MATCH_TRACKS
fn match_track(track: u32) {
    let event = tracks_event(track);
    let track_id = tracks_track_id(track);
    let hits = HitList(first_hit_of(event, track_id), first_hit_of(event, track_id + 1u), truth_begin(event));
    let n_hits = hits.end - hits.first;
    let leader = leading_contributor(hits);
    var mark = TrackMark(n_hits, NONE, 0u, 0u, 0u, NONE, NONE, 0u);
    if (leader.hits > 0u && n_hits >= MIN_MATCHED_HITS) {
        let particle = particles_begin(event) + leader.particle_id - 1u;
        let first_leg_hits = particle_marks_first_leg_hits(particle);
        let particle_hits = particles_n_hits(particle);
        let overlap = HitOverlap(n_hits, leader.hits, particle_hits, leader.first_leg_hits, first_leg_hits);
        mark.leading = particle;
        mark.standard = claim_particle(track, match_by(given.standard, overlap),
            particle_marks_standard_finder_at(particle), particle_marks_standard_on_path_at(particle));
        mark.acts = claim_particle(track, match_by(given.acts, overlap),
            particle_marks_acts_finder_at(particle), particle_marks_acts_on_path_at(particle));
        mark.chosen = claim_particle(track, match_by(given.chosen, overlap),
            particle_marks_chosen_finder_at(particle), particle_marks_chosen_on_path_at(particle));
        if (mark.standard != 0u) { mark.collision = particles_vertex_id(particle); }
    }
    set_track_marks(track, mark);
}
