//! Following seeds through the detector with a Kalman filter, and the final fit.

pub mod follow;
pub mod kalman_fit;

use helixa_core::schedule::Plugin;

/// Lists the stages of this family.
pub(crate) fn plugins() -> Vec<Plugin> {
    vec![Plugin::built_in::<follow::Follower>(), Plugin::built_in::<kalman_fit::KalmanFit>()]
}
