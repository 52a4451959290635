//! Numbers of the track follower that both backends use.

use glam::Vec3A;

use crate::ca::hit_index::constants::TURN;
use crate::physics::constants::TAU;

// The grid of hits.

/// A sector of the grid spans 2^9 integer units of azimuth, or 49 mrad.
pub const SECTOR_SHIFT: u32 = 9;
/// The number of sectors around the beam.
pub const SECTORS: u32 = (TURN >> SECTOR_SHIFT) as u32;
/// Converts an angle to the integer azimuth of the hits.
pub const UNITS_PER_RADIAN: f32 = TURN as f32 / TAU;
/// No search window reaches further to either side, so that none can wrap around and hold a hit twice.
pub const MAX_HALF_WIDTH_RAD: f32 = 1.5;
/// A window is widened by this number of units of azimuth, which covers the error of the integer azimuth.
pub const WINDOW_MARGIN_UNITS: i32 = 2;
/// This number of hits is added to every row of the grid, so that no density is zero and no odds are infinite.
pub const PRIOR_HITS_PER_ROW: f32 = 2.0;

// Likelihoods.

/// The degrees of freedom of the Student's t distribution that residuals are taken to follow. Its tails allow for hard
/// scatters and poorly measured hits. The powers in `likelihood.rs` are written out for this value.
pub const STUDENT_DOF: f32 = 6.0;
/// The least area across a track that a unit of a layer's area is taken to cover. It bounds the search windows and the
/// hit density for a track that grazes a layer.
pub const MIN_EXPOSURE: f32 = 0.1;

// Seeds.

/// Highland's (13.6 MeV (1 + 0.038 ln x))^2 in GeV^2, at the x = 1.5 % of a radiation length of a pixel layer. A fixed
/// x keeps the logarithm out of the seeder's innermost loop.
pub const SCATTERING_GEV2: f32 = 1.3e-4;
/// Scattering by an angle a at the radius r moves d0 by a r. The bottom layer and all material inside it are taken to
/// add this multiple of (a r)^2 to the variance of d0, with the middle layer's a and the bottom hit's r.
pub const INNER_SCATTERING_LAYERS: f32 = 1.5;
/// Two hits of a seed are at least this far apart in radius, so that they give a direction.
pub const MIN_GAP_MM: f32 = 1.0;
/// The search for a top hit allows for a d0 of this multiple of `pass.d0`.
pub const D0_SIGMAS: f32 = 2.0;
/// A middle hit is taken to be at least this far in z from the collision, which keeps a window on a disk finite.
pub const MIN_FLIGHT_MM: f32 = 1e-3;
/// A bottom hit may be this number of units of azimuth outside its window: its error and the middle hit's both count.
pub const BOTTOM_MARGIN_UNITS: i32 = 4;
/// A bottom hit may give a stiffer helix than its doublet, with smaller errors and up to about this multiple of the odds.
pub const ODDS_MARGIN: f32 = 1.5;
/// Real tracks are taken to be spread evenly in q/pT up to this size in 1/GeV, which is a pT of 0.17 GeV.
pub const PRIOR_MAX_QOPT: f32 = 6.0;
/// One track's hits on overlapping modules of a layer are at most this far apart in the transverse plane.
pub const OVERLAP_MM: f32 = 4.0;
/// `follow.max_thousand_tries` counts the hits that each search has tried in whole multiples of this number.
pub const TRIES_PER_UNIT: u32 = 1000;

/// A seed off the beam has a |d0| of at most this share of its middle hit's radius.
pub const MAX_D0_PER_RADIUS: f32 = 0.8;
/// Its z0 may be further from the beam spot by this multiple of that |d0|.
pub const Z0_PER_D0: f32 = 1.5;
/// The cosine of its angle to the radius at the bottom hit is taken to be at least this, which bounds the window.
pub const MIN_OFF_BEAM_COSINE: f32 = 0.4;

// Following.

/// The number of hits in a seed.
pub const SEED_HITS: usize = 3;
/// The errors with which a seed's filter starts: of the azimuth in rad, of q/pT in 1/GeV, and of theta over its sine.
/// They are wide, because the seed's hits are filtered again and must not count twice.
pub const SEED_ERRORS: Vec3A = Vec3A::new(0.02, 0.3, 0.02);
/// A seed that is longer than this across the beam, in mm, starts inwards with smaller errors.
pub const LONG_SEED_MM: f32 = 500.0;
/// Those errors are never below these multiples of q/pT in 1/GeV, which are far above the effects of scattering.
pub const LEAST_SEED_ERRORS_PER_QOPT: Vec3A = Vec3A::new(0.01, 0.1, 0.01);
/// The constant term of every score. It stands for the prior odds of a track at the first hit, so that a score of 0
/// means about even odds.
pub const PRIOR_SCORE: f32 = -2.0;
/// That holds from this number of free hits on. Fewer hits hide fewer tracks.
pub const HITS_AT_FULL_PRIOR: f32 = 20_000.0;
/// The score of a path that cannot become a track. It stands for minus infinity, which WGSL lacks.
pub const NO_SCORE: f32 = -1e30;
/// The most hits that a track takes from the overlapping modules of one layer.
pub const MAX_HITS_PER_LAYER: usize = 4;
/// The probability that a track with a hit on one side of a stereo module has none on the other. The sides are turned
/// against each other, so their corners do not overlap.
pub const MISSING_SIDE_CHANCE: f32 = 0.06;
/// Without module numbers, two hits of a layer are on different modules if they are this far apart along the track.
pub const MIN_OVERLAP_ARC_MM: f32 = 0.05;
/// The probability of no hit for a track at a layer's edge. Such a layer does not count as a hole.
pub const EDGE_CHANCE: f32 = 0.6;
/// The same at a module that is known to be dead, which a neighbour may overlap. Such a layer counts as one with a hit.
pub const DEAD_CHANCE: f32 = 0.9;
/// A track is at a layer's edge if it is within this distance plus half of its search window's half length.
pub const EDGE_MARGIN_MM: f32 = 2.0;
/// The probability that a displaced particle was made outside the inner layers on which it has no hit.
pub const LATE_START_CHANCE: f32 = 0.4;
/// The half width of the Cauchy distribution that the d0 of displaced particles is taken to follow.
pub const DISPLACED_D0_MM: f32 = 2.0;
/// Of the tracks that are left for a pass off the beam, this share is displaced, by this share of the pass's `d0`.
pub const OFF_BEAM_SHARE: f32 = 0.5;
pub const OFF_BEAM_D0_SHARE: f32 = 0.3;
/// After a hit whose chi2 is above this, the track's covariance is inflated.
pub const INFLATION_CHI2: f32 = 4.0;
/// A window allows for this multiple of a surface's `skew_error`.
pub const SKEW_SIGMAS: f32 = 3.0;
/// At most this number of branches of a seed wait to be followed.
pub const WAITING_BRANCHES: usize = 6;
/// In a choice, this stands in place of a hit for a kink before the layer.
pub const KINK: u32 = u32::MAX - 1;
/// A charged pion flies this far on average for each GeV of its momentum. It is c tau / m.
pub const PION_FLIGHT_MM_PER_GEV: f32 = 55_900.0;
/// No kink is sought at a larger |q/pT| in 1/GeV. It would turn the track too far for the filter, and cost a wide search.
pub const MAX_QOPT_FOR_KINK: f32 = 2.5;
/// Nor is one sought among more free hits than this, where its wide window is slow and holds chance hits.
pub const MAX_HITS_FOR_KINK: u32 = 15_000;
/// Only a path with this score is sure enough to be sought beyond a kink.
pub const MIN_SCORE_FOR_KINK: f32 = 10.0;
/// A kink leaves the direction free, so that any hit fits the first layer after it. A path needs this number of layers.
pub const LAYERS_AFTER_KINK: u32 = 3;
/// On those layers a hit must pass this chi2, which tells the same particle from a product with another momentum.
pub const MAX_CHI2_AFTER_KINK: f32 = 14.0;

// The cores of jets.

/// The role of a hit outside the cores.
pub const ORDINARY: u32 = 0;
/// The role of a free hit in a core.
pub const IN_CORE: u32 = 1;
/// The role of a hit that is on a track, for all other tracks.
pub const BORROWED: u32 = 2;
/// The mark of a hit that is on several tracks.
pub const SHARED: u32 = 2;
/// Hits whose planes are closer than this, and whose axes are parallel within that angle, are on one sensor.
pub const SAME_PLANE_MM: f32 = 0.05;
pub const PARALLEL_RAD: f32 = 0.005;
/// A hit's neighbours are counted up to this multiple of `follow.core_width`.
pub const CROWD_SIGMAS: f32 = 3.0;
/// A hit is crowded if its neighbours are this much denser than its ring. Chance does that to a few percent of hits.
pub const CROWDED_RATIO: f32 = 10.0;
/// A candidate with this number of crowded hits lies in a core.
pub const CROWDED_HITS: u32 = 2;
/// A hit without neighbours adds about as much to a score as a candidate loses by this.
pub const LOST_HIT_SCORE: f32 = -12.0;
/// A track has at most this number of hits for each that it owns.
pub const ENTRIES_PER_HIT: usize = 3;

// Competition.

/// The lower bits of a claim hold the candidate's number. This limits the seeds of one pass in one event.
pub const CANDIDATE_BITS: u32 = 20;
/// The upper bits hold the score above `pass.min_score`, in this number of steps for each unit.
pub const STEPS_PER_SCORE: f32 = 16.0;
/// The most steps that fit into the upper bits, once 1 is added to keep a claim above 0.
pub const MAX_SCORE_STEPS: u32 = (u32::MAX >> CANDIDATE_BITS) - 1;
