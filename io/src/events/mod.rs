//! From the rows of tables to events: hits, modules, truth and stored results.

mod acts_bounds;
mod acts_grids;
pub mod cells;
mod cluster_maker;
mod event_truth;
mod foreign;
pub mod given;
mod hit_maker;
mod hit_places;
mod hit_table;
mod hits_in_memory;
pub mod ids;
pub mod input;
pub mod labels;
mod module_shapes;
pub mod modules;
mod native_particles;
mod native_truth;
pub mod results;
pub mod simulated;
pub mod times;
pub mod truth;
mod truth_gaps;
