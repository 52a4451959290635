//! The detector, the particle data and the settings, as the simulator reads them on either backend.
//!
//! Lengths are in mm, and a switch is 1 if it is on. A field that is called `..._at` is a position in the list of
//! [`Apparatus::word`].

use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

/// The field is the same everywhere, and along z.
pub const UNIFORM_FIELD: u32 = 0;
pub const SOLENOID_FIELD: u32 = 1;
pub const MAPPED_FIELD: u32 = 2;
/// The field is given on a grid in x, y and z, and is zero outside it.
pub const GRID_FIELD: u32 = 3;
pub const DIPOLE_FIELD: u32 = 4;

/// The kinds of [`Shell`]: the two passive ones, and then the two kinds of layer.
pub const TUBE: u32 = 0;
pub const PLATE: u32 = 1;
pub const BARREL: u32 = 2;
pub const DISK: u32 = 3;

/// The number of bins in r, and in z, of the index that finds the shells near a step.
pub const SHELL_BINS: u32 = 256;

/// The effects that are simulated. The scenario's section `physics` explains them.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Effects {
    pub scattering: u32,
    pub scattering_tails: u32,
    pub energy_loss: u32,
    pub bremsstrahlung: u32,
    pub conversions: u32,
    pub nuclear_interactions: u32,
    pub loopers: u32,
    pub smearing: u32,
    pub cluster_sizes: u32,
    pub merging: u32,
    /// The angle in rad after which a looper is dropped.
    pub max_angle: f32,
    pub min_momentum: f32,
    pub min_pt: f32,
    pub hit_efficiency: f32,
    pub noise: f32,
}

/// The cylinder in which particles are followed, and how many surfaces it holds.
///
/// Surfaces are numbered through: the modules, then the passive parts, then the pad rows.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Volume {
    pub radius: f32,
    pub half_length: f32,
    pub modules: u32,
    /// The passive parts are the first shells, and the layers follow.
    pub passives: u32,
    pub shells: u32,
    /// The modules, or the pad rows of all sectors.
    pub readout_elements: u32,
    /// For each 32 shells there are four lists of [`SHELL_BINS`] words, with a bit for each shell. They mark the shells
    /// that begin below the end of a bin in r, that end above its start, and the same in z.
    pub shell_masks_at: u32,
    pub bins_per_r: f32,
    pub bins_per_z: f32,
    pub beam_x: f32,
    pub beam_y: f32,
    /// The clockwise curvature in 1/mm of a positive unit charge with a pT of 1 GeV, at the origin.
    pub central_bending: f32,
}

/// The magnetic field. Its strength is in GeV/mm, so that it is the curvature of a unit charge at 1 GeV.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Magnet {
    /// The uniform field, or the factor of a solenoid's terms.
    pub strength: f32,
    pub coil_rear: f32,
    pub coil_front: f32,
    pub coil_radius2: f32,
    pub r_nodes: u32,
    pub z_nodes: u32,
    pub r_nodes_at: u32,
    pub z_nodes_at: u32,
    /// The radial and the axial component at each node, for one radius after another. A grid has x in place of r, and
    /// three components.
    pub values_at: u32,
    pub y_nodes: u32,
    pub y_nodes_at: u32,
    /// A dipole's field. It reaches from `coil_rear` to `coil_front`, and so does a grid.
    pub dipole_x: f32,
    pub dipole_y: f32,
}

/// The rectangle that holds a module, in any position and orientation.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Plane {
    pub center: Vec3,
    pub layer: u32,
    pub normal: Vec3,
    pub is_dead: u32,
    pub u: Vec3,
    pub half_u: f32,
    pub v: Vec3,
    pub half_v: f32,
}

/// The part of a module's rectangle that is sensitive: what lies between two straight sides, and between two circles.
///
/// Points are given by u and v from the module's centre.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Outline {
    /// The sides mirror each other in the line along v through this point. Radial strips point at it.
    pub focus: Vec2,
    /// The outward unit normal of the side at higher u.
    pub side_normal: Vec2,
    pub arc_center: Vec2,
    pub radii: Vec2,
    /// That side's distance from the point of the mirroring line at which v is 0.
    pub side_distance: f32,
    pub has_radial_strips: u32,
}

/// A ring about the beam: a passive tube or plate, or the space around a layer's modules.
///
/// A layer's modules are listed in a grid. Its columns divide the azimuth, and its rows z in a barrel or r on a disk.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Shell {
    /// The lowest and the highest radius. A tube has those at its two ends, and is a cone if they differ.
    pub r: Vec2,
    pub z: Vec2,
    pub kind: u32,
    pub columns: u32,
    pub rows: u32,
    /// For each cell, column by column, this list has the position of its first entry. An entry is 4 times a module,
    /// plus 2 in the module's first column, plus 1 in its first row.
    pub cells_at: u32,
    pub first_row_edge: f32,
    pub rows_per_mm: f32,
}

/// A shell as a neutral particle sees it. It leaves no hit, so it is not worth finding the modules that it crosses.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SmoothShell {
    /// The ends of a tube in z, or of a plate in r.
    pub ends: Vec2,
    /// The radius of a tube at its lower z, or the z of a plate.
    pub position: f32,
    /// The growth of a cone's radius with z.
    pub slope: f32,
    pub is_tube: u32,
    /// The mean radiation lengths at normal incidence.
    pub radiation_lengths: f32,
    /// The mean nuclear interaction lengths at normal incidence.
    pub interaction_lengths: f32,
}

/// The material of a shell. The one after the last shell's is a TPC's gas.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Absorber {
    /// The radiation lengths at normal incidence. For the gas, they are those from the first row to the last.
    pub thickness: f32,
    /// Nuclear interaction lengths per radiation length.
    pub nuclear_depth: f32,
    /// Landau's ξ in GeV for a unit charge at the speed of light, per radiation length.
    pub xi: f32,
    /// The mean excitation energy in GeV.
    pub excitation: f32,
    /// The log10(βγ) at which the density effect sets in: Sternheimer's x0.
    pub onset: f32,
    /// The log10(βγ) at which it becomes linear: Sternheimer's x1.
    pub limit: f32,
    pub sternheimer_c: f32,
    pub sternheimer_a: f32,
}

/// The sensor of a layer.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SensorType {
    pub pitch: Vec2,
    /// The width of the smearing.
    pub sigma: Vec2,
    /// The errors with which a hit goes to reconstruction. They include the alignment error.
    pub errors: Vec2,
    pub thickness: f32,
    pub has_strips: u32,
}

/// A TPC's gas and sectors.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct GasVolume {
    pub inner_radius: f32,
    pub outer_radius: f32,
    pub drift_length: f32,
    pub radiation_lengths_per_mm: f32,
    pub sectors_per_side: u32,
    pub rows: u32,
    /// The x axis of each sector of one side, as a cosine and a sine.
    pub axes_at: u32,
    /// The cosine and the sine of half a sector's angle.
    pub edge_cos: f32,
    pub edge_sin: f32,
    /// Two clusters merge if their z differ by less than twice this.
    pub reach_z: f32,
}

/// A pad row. Its clusters' variances are in mm², and follow `ClusterErrors` of the detector's description.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PadLine {
    pub x: f32,
    /// Clusters are recorded up to this |y|.
    pub half_width: f32,
    /// Two clusters merge if their y differ by less than twice this.
    pub reach_y: f32,
    pub base_variance: f32,
    pub angular_variance: f32,
    /// The variances in y and z from diffusion over the whole drift length.
    pub diffusion_variances: Vec2,
}

/// A kind of particle. Its antiparticle follows or precedes it, so that their indices differ in the lowest bit.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Kind {
    pub pdg: i32,
    pub charge: i32,
    pub mass: f32,
    /// The mean proper decay length.
    pub ctau: f32,
    pub first_mode: u32,
    /// It is 0 for a particle that does not decay in this scenario.
    pub modes: u32,
}

/// One of several choices: a way to decay, or a species that a collision makes.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Mode {
    /// The probability of this choice and all earlier ones together.
    pub cumulative: f32,
    pub products: u32,
    /// The index of each product's [`Kind`].
    pub kinds_at: u32,
}

/// The indices of the kinds that the generators and reactions make.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Catalogue {
    pub electron: u32,
    pub pion: u32,
    pub neutral_pion: u32,
    pub proton: u32,
    pub b_meson: u32,
    pub gun: u32,
    pub long_lived: u32,
    /// The first modes are the abundances of the hadrons, and this is their number.
    pub hadron_modes: u32,
}

/// The beam spot and the generators' settings. Azimuths are in whole turns.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Generators {
    pub first_seed_key: u32,
    pub second_seed_key: u32,
    /// The kind of emitter that the signal has, and their number.
    pub signal: u32,
    pub signal_emitters: u32,
    /// The signal has one more emitter if this is 1.
    pub has_underlying_event: u32,
    pub is_pileup_recorded: u32,
    /// Whether collisions from a file are shifted by a point of the beam spot.
    pub shifts_records: u32,
    pub pileup: f32,
    pub beam_z: f32,
    pub beam_sigma_xy: f32,
    pub beam_sigma_z: f32,
    pub beam_dxdz: f32,
    pub beam_dydz: f32,
    /// The spread of the collisions' times, and the mean delay of noise, in ns.
    pub beam_sigma_t: f32,
    pub noise_delay: f32,
    /// The first of the words that hold each layer's resolution in time, in ns.
    pub time_errors_at: u32,
    /// The number of particles of the gun, or of long-lived ones.
    pub count: u32,
    /// The ranges of the gun, the jets or the long-lived particles.
    pub pt_min: f32,
    pub pt_max: f32,
    /// The number of values that the gun's pT takes, or 0 for any.
    pub pt_steps: f32,
    pub eta_min: f32,
    pub eta_max: f32,
    pub turns_min: f32,
    pub turns_max: f32,
    pub b_fraction: f32,
    /// The mean number of all hadrons in a soft collision.
    pub soft_hadrons: f32,
    pub soft_eta_max: f32,
    pub ion_hadrons: f32,
    pub ion_eta_max: f32,
    pub flow: f32,
    /// If this is 1, the gun's range of pT is one of the whole momentum.
    pub is_in_momentum: u32,
    /// The share of the gun's particles that are the antiparticle of its kind.
    pub anti_share: f32,
    /// If this is 1, the gun's particles are those of a parallel beam, which start at `start_z`.
    pub is_parallel: u32,
    pub divergence: f32,
    pub start_z: f32,
    /// This is beta gamma of the frame in which a beam and its target collide.
    pub boost: f32,
}

/// All that is the same in every event.
pub trait Apparatus {
    fn effects(&self) -> &Effects;
    fn volume(&self) -> &Volume;
    fn magnet(&self) -> &Magnet;
    fn gas(&self) -> &GasVolume;
    fn catalogue(&self) -> &Catalogue;
    fn generators(&self) -> &Generators;
    /// A kernel knows this when it is compiled, and so leaves out the code for the other kinds.
    fn field_kind(&self) -> u32;
    /// A kernel knows this when it is compiled too.
    fn has_chamber(&self) -> bool;
    /// Whether any module is not a rectangle. Rectangles alone pay nothing for outlines.
    fn has_outlines(&self) -> bool;
    /// Only a detector that [has outlines](Self::has_outlines) has one for each module.
    fn outline(&self, index: u32) -> &Outline;
    /// A module where it truly is, after misalignment.
    fn plane(&self, index: u32) -> &Plane;
    /// A module where the description puts it, which is all that reconstruction knows.
    fn nominal_plane(&self, index: u32) -> &Plane;
    fn shell(&self, index: u32) -> &Shell;
    fn smooth_shell(&self, index: u32) -> &SmoothShell;
    fn absorber(&self, index: u32) -> &Absorber;
    fn sensor(&self, layer: u32) -> &SensorType;
    fn pad_line(&self, row: u32) -> &PadLine;
    fn kind(&self, index: u32) -> &Kind;
    fn mode(&self, index: u32) -> &Mode;
    fn word(&self, position: u32) -> u32;
}

/// Two consecutive words that hold numbers.
#[inline(always)]
pub fn pair_at(apparatus: &impl Apparatus, position: u32) -> Vec2 {
    Vec2::new(f32::from_bits(apparatus.word(position)), f32::from_bits(apparatus.word(position + 1)))
}
