fn join_if_best(inner: u32, outer: u32, offer: u32) {
    if (offer != NONE && offers_outer_best(inner) == offer && offers_inner_best(outer) == offer) {
        set_joins_outer(inner, outer);
        set_joins_inner(outer, inner);
    }
}

fn join_pieces(piece: u32) {
    let own = offers_row(piece);
    join_if_best(own.inner, piece, own.inner_offer);
    join_if_best(piece, own.outer, own.outer_offer);
}
