//! The work of each command.

pub mod reconstructed;
