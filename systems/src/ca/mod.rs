//! Pixel tracking with a cellular automaton, after CMS Patatrack: from hits to doublets, candidates and fitted tracks.

mod audit;
pub mod doublets;
pub mod duplicates;
pub mod early_duplicates;
pub mod fishbone;
pub mod fit;
pub mod hit_index;
pub mod links;
pub mod quality;
pub mod selection;
pub mod tracks;
pub mod walk;
