//! Tracking in a time projection chamber, after the cellular-automaton tracker of ALICE (Gorbunov,
//! Kisel, Kretz and Rohr).

mod chamber;
pub mod cleaner;
pub mod grid;
pub mod links;
pub mod loopers;
pub mod merge;
mod ray;
pub mod tracklets;
pub mod tracks;
pub mod vertex;
