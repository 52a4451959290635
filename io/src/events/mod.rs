//! From the rows of tables to events: hits, modules, truth and stored results.

pub(crate) mod cluster_maker;
pub mod given;
pub(crate) mod hit_maker;
mod hit_table;
mod hits_in_memory;
pub mod input;
pub mod labels;
pub mod modules;
pub mod results;
pub mod simulated;
pub mod truth;
pub mod unit;
