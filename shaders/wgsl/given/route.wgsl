fn plan_route(row: u32) {
    let own = given_tracks_row(row);
    let event = given_tracks_event(row);
    let tracks = u32(admits(own, event));
    set_routes(row, Route(given_hits_begin(event) + own.first, tracks, 0u, tracks * own.n_hits, 0u));
}
