// Adds to the sums of a batch. The CPU twin is analysis/src/evaluate/collector.rs.

#import evaluate/bins.rs
#import evaluate/sums.rs

// Nearly every row adds to the same few shares and bins. A workgroup sums those by itself first, which spares the
// device's memory most of its atomics. The histograms of residuals are too large for that, and their bins rarely clash.
var<workgroup> group_sums: array<atomic<u32>, FIRST_SPREAD_WORD>;
// The event of the row that this invocation is counting.
var<private> counted_event: u32;

// Every lane must call this before it adds anything.
fn open_sums(lane: u32) {
    for (var word = lane; word < FIRST_SPREAD_WORD; word += GROUP_SIZE) { atomicStore(&group_sums[word], 0u); }
    workgroupBarrier();
}

// Every lane must call this when it has added all.
fn close_sums(lane: u32) {
    close_sums_into(lane, FIRST_PLOT_WORD);
}

// A workgroup has no room for the cells of both the plots and the details, so a kernel counts only one kind.
fn close_details(lane: u32) {
    close_sums_into(lane, FIRST_DETAIL_WORD);
}

fn close_sums_into(lane: u32, word_of_first_cell: u32) {
    workgroupBarrier();
    for (var word = lane; word < FIRST_SPREAD_WORD; word += GROUP_SIZE) {
        let sum = atomicLoad(&group_sums[word]);
        let shift = select(word_of_first_cell - FIRST_PLOT_WORD, 0u, word < FIRST_PLOT_WORD);
        if (sum != 0u) { atomicAdd(&batch_sums_words[word + shift], sum); }
    }
}

// Returns the first of some new rows of the list that goes to the host.
fn reserve_entries(count: u32) -> u32 {
    return atomicAdd(&state_words[given.batch.target_at + given.batch.events], count);
}

// An entry that does not fit is not lost: `check_entries` then has the batch run again with a longer list.
fn write_entry(row: u32, key: u32, value: u32) {
    if (row < given.batch.target_capacity) { set_sum_entries(row, SumEntry(key, value)); }
}

fn Accumulator_judge(share: u32, holds: bool) {
    atomicAdd(&group_sums[share * CELLS_PER_RATE + u32(holds)], 1u);
}

fn Accumulator_count(cell: u32) {
    atomicAdd(&group_sums[FIRST_PLOT_WORD + cell], 1u);
}

fn Accumulator_measure(mean: u32, amount: u32) {
    atomicAdd(&group_sums[mean * CELLS_PER_RATE], 1u);
    atomicAdd(&group_sums[mean * CELLS_PER_RATE + 1u], amount);
}

fn Accumulator_add_detail(cell: u32, amount: u32) {
    atomicAdd(&group_sums[FIRST_PLOT_WORD + cell], amount);
}

fn Accumulator_add_to_event(count: u32, amount: u32) {
    if (amount != 0u) { atomicAdd(&event_sums_words[counted_event * WORDS_PER_EVENT + count], amount); }
}

// The first million values of a spread go to the host as they are, so that a small sample has exact quantiles.
fn Accumulator_add_to_spread(spread: u32, value: f32) {
    let binned_spreads = event_sums_count(counted_event * WORDS_PER_EVENT + EVENT_BINNED_SPREADS);
    if (((binned_spreads >> spread) & 1u) != 0u) {
        atomicAdd(&batch_sums_words[FIRST_SPREAD_WORD + spread * FINE_BINS + residual_bin(value, FINE_BITS)], 1u);
    } else {
        write_entry(reserve_entries(1u), SUM_WORDS + spread, bitcast<u32>(value));
    }
}

fn Accumulator_add_to_distribution(distribution: u32, value: f32) {
    let word = FIRST_DISTRIBUTION_WORD + distribution * FINE_BINS + residual_bin(value, FINE_BITS);
    if (is_finite(value)) { atomicAdd(&batch_sums_words[word], 1u); }
}

fn Accumulator_add_to_slice(slice: u32, value: f32) {
    let word = FIRST_SLICE_WORD + slice * COARSE_BINS + residual_bin(value, COARSE_BITS);
    if (is_finite(value)) { atomicAdd(&batch_sums_words[word], 1u); }
}

// Most words stay zero, so only the others go to the host.
#kernel LIST_SUMS
fn list_sums(block: u32) {
    let first = block * WORDS_PER_BLOCK;
    let end = min(first + WORDS_PER_BLOCK, SUM_WORDS);
    var filled = 0u;
    for (var word = first; word < end; word++) { filled += u32(batch_sums_count(word) != 0u); }
    if (filled == 0u) { return; }
    var row = reserve_entries(filled);
    for (var word = first; word < end; word++) {
        let sum = batch_sums_count(word);
        if (sum != 0u) {
            write_entry(row, word, sum);
            row++;
        }
    }
}

#kernel CHECK_ENTRIES
fn check_entries(row: u32) {
    if (sum_entries_rows() > given.batch.target_capacity) { state_store(STATE_OVERFLOW, 1u); }
}
