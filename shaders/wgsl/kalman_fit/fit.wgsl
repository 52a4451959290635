// A place on a strand is its hit.

fn hit_at(place: u32) -> u32 {
    return place;
}

fn place_after(place: u32) -> u32 {
    return strands_next(place);
}

fn place_before(place: u32) -> u32 {
    return strands_previous(place);
}

fn fit_strand(row: u32) {
    if (filling() && heads_tracks(row) == 0u) { return; }
    let strand = strands_row(heads_source(row));
    let chi2 = filter_both_ways(heads_source(row));
    if (filling()) {
        write_state(heads_track(row), heads_track(row) - tracks_begin(heads_event(row)), strand.n_hits, chi2, strand.n_hits);
        return;
    }
    if (!is_sound(chi2)) { add_note(heads_event(row), given.fitting.failed_note); }
    set_heads_tracks(row, u32(is_sound(chi2)));
    set_heads_hits(row, u32(is_sound(chi2)) * strand.n_hits);
}
