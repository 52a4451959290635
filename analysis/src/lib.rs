//! All that needs truth or draws: evaluation, explanations of losses, comparisons, tuning, profiles and pages.
//!
//! This crate is internal: only what the `helixa` crate re-exports is stable.

pub mod align;
pub mod bench;
pub mod compare;
pub mod design;
pub mod display;
pub mod evaluate;
pub mod explain;
pub mod layers;
pub mod page;
pub mod profile;
pub mod report;
pub mod settings_text;
pub mod tune;
