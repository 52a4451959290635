//! Chains and settings that follow the detector.

mod barrels;
mod choosing;
mod deriving;
mod drawn;
