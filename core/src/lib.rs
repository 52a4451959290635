//! The machinery under helixa: column tables, detectors, schedules and the GPU runtime.
//!
//! This crate knows no tracking algorithm. It is internal: only what the `helixa` crate
//! re-exports is stable. Units are mm, GeV, T and rad throughout.

pub mod audit;
pub mod cells;
pub mod context;
pub mod detector;
pub mod engine;
mod error;
pub mod export;
pub mod gpu;
pub mod hits;
mod host;
pub mod imported;
pub mod lanes;
mod notes;
pub mod primitives;
pub mod reading;
pub mod results;
pub mod schedule;
pub mod settings;
pub mod stage;
pub mod table;
pub mod testing;
mod timing;

pub use error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use {bevy_ecs, bytemuck, serde};

/// Transverse momentum in GeV of a unit charge on a circle of 1 mm radius in a field of 1 T.
pub const GEV_PER_TESLA_MM: f64 = 0.299_792_458e-3;

/// The row number that refers to no row. The kernels know it under the same name.
pub const NONE: u32 = u32::MAX;
