//! The faults of docs/faults.md, for every chain that the program lists and on both backends.

mod capacities;
mod devices;
mod edges;
pub mod events;
mod explosions;
mod order;
mod outcome;
mod regions;
mod settings;
pub mod subject;
pub mod twins;
