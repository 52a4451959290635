//! Compares a reconstruction with truth.
//!
//! Each event adds to a [`Tally`], which has the printed figures with their fixed rules, and to a [`Study`], which has
//! the numbers for plots by the user's [`Criteria`]. Both add up over events in any order.
//!
//! The rules of what is counted where are in `shaders/wgsl/evaluate`, since the kernels share them.

mod beam;
mod binned;
mod collector;
mod consistency;
mod criteria;
mod details;
mod event;
mod figures;
mod headline;
mod histogram;
mod hit_lists;
mod kernels;
mod kind;
mod leading;
mod report;
mod rules;
mod secondary;
mod seeds;
mod spread;
mod stage;
mod stored;
mod streamed;
mod study;
mod tally;
#[cfg(test)]
mod tests;
mod trackml;
mod verdicts;
mod vertices;
mod view;

pub use self::binned::{Binned, Sums, Variable};
pub use self::criteria::Criteria;
pub use self::histogram::{CoarseHistogram, FineHistogram, Histogram};
pub use self::kind::TrackKind;
pub use self::report::{ONE_SIGMA, Report};
pub use self::spread::quantile;
pub use self::stage::plugin_with;
pub use self::stored::{Evaluation, Stored};
pub use self::streamed::{Evaluator, Observer};
pub use self::study::{Placing, Rate, Study, TrackCount};
pub use self::tally::{Share, Tally};
pub use self::verdicts::{TrackVerdict, TruthView, Verdicts};
pub use self::view::{EventView, Finds, beam_line, hit_lists};
