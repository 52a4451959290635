//! Chains and settings that follow the detector.

pub mod barrels;
mod choosing;
mod deriving;
mod drawn;
