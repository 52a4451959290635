// Walks a track's list of hits in `linked_hits`. A place is `PLACES_PER_ROW` times a row, plus the number of an entry.

#import following/follow/constants.rs

const PLACES_PER_ROW: u32 = 4u;

fn hit_at(place: u32) -> u32 {
    let row = place / PLACES_PER_ROW;
    if (place % PLACES_PER_ROW == 0u) { return linked_hits_first_entry(row); }
    if (place % PLACES_PER_ROW == 1u) { return linked_hits_second_entry(row); }
    return linked_hits_third_entry(row);
}

fn place_after(place: u32) -> u32 {
    var next = place + 1u;
    if (next % PLACES_PER_ROW == ENTRIES_PER_HIT) {
        let row = linked_hits_next(place / PLACES_PER_ROW);
        if (row == NONE) { return NONE; }
        next = row * PLACES_PER_ROW;
    }
    return select(next, NONE, hit_at(next) == NONE);
}

fn place_before(place: u32) -> u32 {
    if (place % PLACES_PER_ROW != 0u) { return place - 1u; }
    let row = linked_hits_previous(place / PLACES_PER_ROW);
    return select(row * PLACES_PER_ROW + ENTRIES_PER_HIT - 1u, NONE, row == NONE);
}
