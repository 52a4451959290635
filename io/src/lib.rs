//! Reading and writing tables: formats, the layouts of other programs, streaming, and atomic output.
//!
//! This crate knows no reconstruction stage. It is internal: only what the `helixa` crate re-exports is stable.

pub mod as_base64;
pub mod dataset;
mod disk;
pub mod event_range;
pub mod events;
pub mod folder;
pub mod format;
pub mod hit_usage;
pub mod layout;
pub mod pool;
pub mod run_json;
pub mod store;
pub mod stream;
mod swap_plan;
pub mod unit;
