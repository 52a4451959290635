use bytemuck::{Pod, Zeroable};

/// The cuts on secondary vertices. Those on significances are squared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct DecayCuts {
    pub max_chi2: f32,
    pub min_flight_chi2: f32,
    pub min_pair_chi2: f32,
    pub min_track_chi2: f32,
    pub min_pt: f32,
    pub min_vertex_pt: f32,
    pub min_mass: f32,
    pub max_mass: f32,
    pub max_proper_length: f32,
    pub min_v0_score: f32,
    pub max_tracks: u32,
    /// The note for an event with more tracks than that.
    pub too_many_tracks: u32,
    /// The number of boxes of material, in which no inclusive vertex may lie.
    pub boxes: u32,
}

/// The space that a layer or a passive part takes up, in mm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct MaterialBox {
    pub min_r: f32,
    pub max_r: f32,
    pub min_z: f32,
    pub max_z: f32,
}
