//! The Monte Carlo truth of an event.

use helixa_core::table;
pub use helixa_shaders::simulation::history::{CONVERSION, DECAY, NUCLEAR, PROMPT};

/// The `particle_id` of a noise hit.
pub const NOISE: u64 = 0;
/// The `parent_id` of a particle that has none.
pub const NO_PARENT: u64 = 0;

table! {
    /// Which particle made which hit, and where it truly was, in the global frame. The rows are in
    /// ascending order of hit id, and a merged hit has several.
    pub struct Truth("truth") of TruthRow {
        hit_id: u64,
        particle_id: u64,
        /// The hit's number along the trajectory, from 0.
        index: u32,
        tx: f32,
        ty: f32,
        tz: f32,
        tpx: f32,
        tpy: f32,
        tpz: f32,
        /// 0 until the particle first turns back towards the beam, then 1 until it turns away again, and so on.
        leg: u32,
    }
}

table! {
    /// For each row of [`Truth`], the time in ns from the particle's collision to its arrival. It is 0 for noise.
    pub struct ArrivalTimes("arrival_times") of ArrivalTime { time: f32 }
}

table! {
    /// Every charged particle, at its production. An event's ids count from 1.
    pub struct Particles("particles") of Particle {
        particle_id: u64,
        /// The collision that it descends from.
        vertex_id: u64,
        origin: u32,
        pdg: i32,
        charge: i32,
        pt: f32,
        eta: f32,
        phi: f32,
        vx: f32,
        vy: f32,
        vz: f32,
        n_hits: u32,
        /// The number of different layers, or pad rows, on which it has hits.
        n_layers: u32,
        d0: f32,
        z0: f32,
        /// The `particle_id` of its parent, in this table or in [`Ancestors`], or [`NO_PARENT`].
        parent_id: u64,
    }
}

table! {
    /// The neutral and the short-lived particles that [`Particles`] descend from. The two tables share one
    /// numbering, in which these come last.
    pub struct Ancestors("ancestors") of Ancestor {
        particle_id: u64,
        vertex_id: u64,
        origin: u32,
        pdg: i32,
        charge: i32,
        pt: f32,
        eta: f32,
        phi: f32,
        vx: f32,
        vy: f32,
        vz: f32,
        parent_id: u64,
    }
}

table! {
    /// The collisions, with their times in ns. The first is the signal's.
    pub struct Collisions("collisions") of Collision { vertex_id: u64, x: f32, y: f32, z: f32, t: f32 }
}

table! {
    /// The columns of the file `hits` that reconstruction does not read.
    pub struct HitExtras("hit_extras") of HitExtra { size_u: i16 }
}
