// What the shared code asks of one track's hits.

// The track's first row of `track_hits`, and its event's first row of the hits.
var<private> first_track_hit: u32;
var<private> first_hit_of_event: u32;

fn LineTrack_row_of_hit(place: u32) -> u32 {
    return first_hit_of_event + track_hits_hit(first_track_hit + place);
}
