//! What really happened in an event.

use helixa_core::table;

/// The `particle_id` of a noise hit.
pub const NOISE: u64 = 0;
/// The `origin` of a particle from the collision itself.
pub const PROMPT: u32 = 0;

table! {
    /// Which particle made which hit, and where it truly was.
    pub struct Truth("truth") of TruthRow {
        hit_id: u64,
        particle_id: u64,
        /// The hit's place along the trajectory, from 0.
        index: u32,
        tx: f32,
        ty: f32,
        tz: f32,
        tpx: f32,
        tpy: f32,
        tpz: f32,
    }
}

table! {
    /// Every charged particle, at its production.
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
        n_layers: u32,
        d0: f32,
        z0: f32,
        /// 0 if it has no parent.
        parent_id: u64,
    }
}

table! {
    /// The collisions. The first is the signal's.
    pub struct Collisions("collisions") of Collision { vertex_id: u64, x: f32, y: f32, z: f32 }
}

table! {
    /// What the files hold of a hit and reconstruction does not read.
    pub struct HitExtras("hit_extras") of HitExtra { size_u: i16 }
}
