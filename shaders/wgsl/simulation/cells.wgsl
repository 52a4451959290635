// Fires the cells of each row of the truth, and adds up those on one channel. The CPU twin is sim/src/cells.rs.

#import cells/neighbours.rs
#import simulation/apparatus.wgsl
#import simulation/cells.rs

// The row of the next signal, what all signals of this crossing have in common, and the strongest so far.
var<private> next_signal: u32;
var<private> blank_signal: Signal;
var<private> strongest: u32;
var<private> strongest_charge: f32;

fn FiredSink_add_fired(key: u32, charge: f32) {
    if (filling()) {
        var signal = blank_signal;
        signal.key = key;
        signal.charge = charge;
        set_signals(next_signal, signal);
    }
    if (charge > strongest_charge) {
        strongest = next_signal;
        strongest_charge = charge;
    }
    next_signal += 1u;
}

#kernel FIRE_CELLS
fn fire_crossing(row: u32) {
    let event = truth_event(row);
    let hit = hits_begin(event) + truth_hit_id(row);
    let module_row = hits_module(hit);
    let particle = truth_particle_id(row);
    let number = select(truth_index(row), truth_hit_id(row), particle == 0u);
    let random = cell_stream(event_numbers_event_(event), event_numbers_event__high(event), particle, number);
    next_signal = select(0u, truth_cells_first(row), filling());
    blank_signal = Signal(event * given.volume.modules + module_row, 0u, 0u, 0u, 0.0, row, hit);
    strongest = NONE;
    strongest_charge = 0.0;
    let position = vec3(truth_tx(row), truth_ty(row), truth_tz(row));
    fire_cells(given.response, random, module_row, position, vec3(truth_tpx(row), truth_tpy(row), truth_tpz(row)));
    if (!filling()) { set_truth_cells_count(row, next_signal); }
    set_truth_cells_strongest(row, strongest);
    set_truth_cells_cell(row, NONE);
}

fn are_on_one_channel(first: u32, second: u32) -> bool {
    let rows = vec2(sorted_signals_source(first), sorted_signals_source(second));
    return signals_bin(rows.x) == signals_bin(rows.y) && signals_key(rows.x) == signals_key(rows.y);
}

#kernel MARK_CHANNELS
fn mark_channel(row: u32) {
    set_sorted_signals_is_first(row, u32(row == 0u || !are_on_one_channel(max(row, 1u) - 1u, row)));
}

#kernel WRITE_CELLS
fn write_cell(row: u32) {
    if (sorted_signals_is_first(row) == 0u) { return; }
    let cell = sorted_signals_cell(row);
    let first = signals_row(sorted_signals_source(row));
    var charge = 0.0;
    var time = hit_times_t(first.hit);
    for (var other = row; other == row || (other < sorted_signals_rows() && sorted_signals_is_first(other) == 0u); other++) {
        let source = sorted_signals_source(other);
        let signal = signals_row(source);
        charge += signal.charge;
        time = min(time, hit_times_t(signal.hit));
        if (truth_cells_strongest(signal.truth_row) == source) { set_truth_cells_cell(signal.truth_row, cell); }
    }
    set_fired_cells(cell, Cell(first.bin % given.volume.modules, first.key & LAST_CHANNEL, first.key >> CHANNEL_BITS, charge));
    set_cell_times_t(cell, time);
}
