fn sort_tops(row: u32) {
    let middle = tops_middle(row);
    let first = middles_first_top(middle);
    let key = tops_key(row);
    let end = first + middles_tops(middle);
    var place = first;
    // Equal slopes keep their order.
    for (var other = first; other < end; other++) { place += u32(tops_key(other) < key + u32(other < row)); }
    set_tops_point(place, tops_unsorted_point(row));
    set_tops_cot(place, from_ordered_bits(key));
}
