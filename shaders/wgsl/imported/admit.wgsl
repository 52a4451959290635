// Whether a fit can take a candidate. The others are counted.
fn admits(own: GivenTrack, event: u32) -> bool {
    let rules = given.admission;
    let is_too_short = own.n_layers < rules.min_layers;
    if (!is_too_short && own.n_hits <= rules.max_hits) { return true; }
    add_note(event, select(rules.too_long_note, rules.too_short_note, is_too_short));
    return false;
}
