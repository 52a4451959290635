// What the shared code asks of the cells.

#import cells/neighbours.rs

fn FiredCells_module_of(row: u32) -> u32 { return fired_cells_module(row); }
fn FiredCells_key_of(row: u32) -> u32 { return (fired_cells_channel_v(row) << CHANNEL_BITS) | fired_cells_channel_u(row); }
fn FiredCells_time_of(row: u32) -> f32 { return cell_times_t(row); }
