fn sort_tops(row: u32) {
    let middle = tops_middle(row);
    let first = middles_first_top(middle);
    let key = tops_key(row);
    let point = tops_unsorted_point(row);
    var place = first;
    for (var other = first; other < first + middles_tops(middle); other++) {
        let other_key = tops_key(other);
        place += u32(other_key < key);
        if (other_key == key) { place += u32(tops_unsorted_point(other) < point); }
    }
    set_tops_point(place, point);
    set_tops_cot(place, bitcast<f32>(select(~key, key & 0x7fffffffu, (key >> 31u) != 0u)));
}
