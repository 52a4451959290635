//! The declarations that a stage needs, with the documentation that its author needs.

/// Declares a table, its name in kernels and files, and the type of one of its rows.
///
/// Columns are `u32`, `i32` or `f32`, and each becomes a public `Vec`. The table implements
/// [`Table`](crate::stage::Table), and has `push(row)`, `row(index)` and `set(index, row)`.
///
/// `reconstruct --keep NAME` writes it as a file, with the column `event` in front. A `u32` column named `hit` or
/// `track_id` must hold rows of the hits or tracks, from 0 in each event. The file has their ids, as `hit_id` and
/// `track_id`.
///
/// ```
/// use helixa::stage::{Table, table};
///
/// table! {
///     /// What a network makes of some hits.
///     pub struct Scores("scores") of Score { hit: u32, score: f32 }
/// }
/// let mut scores = Scores::default();
/// scores.push(Score { hit: 7, score: 0.5 });
/// scores.end_event();
/// assert_eq!(scores.score[scores.event(0)], [0.5]);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __table {
    ($($declaration:tt)*) => { $crate::stage::__inner::table! { $($declaration)* } };
}

/// Declares a struct of `u32`, `i32` and `f32` for Rust and for WGSL at once. See
/// [`Launch::constant`](crate::stage::Launch::constant).
///
/// ```
/// helixa::stage::constants! {
///     struct Cuts { min_pt: f32, min_hits: u32 }
/// }
/// assert_eq!(Cuts::default().min_hits, 0);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __constants {
    ($($declaration:tt)*) => { $crate::stage::__inner::constants! { $($declaration)* } };
}

/// Declares a section of settings, each as `name: type = default;` or `name: type = default, rule;`.
///
/// A type is a number, `bool`, `String`, or an `Option` or `Vec` of those. The rules are for `f64`, `Option<f64>` and
/// `u32`: `positive`, `non_negative`, `fraction` and `between(low, high)`. `helixa config` prints the doc comments.
/// The macro needs this crate under its own name, `helixa`.
///
/// ```
/// helixa::stage::settings! {
///     pub struct CutSettings("cuts") {
///         /// Lowest pT in GeV.
///         min_pt: f64 = 0.9, positive;
///         is_strict: bool = false;
///     }
/// }
/// assert_eq!(CutSettings::default().min_pt, 0.9);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __settings {
    ($($declaration:tt)*) => {
        $crate::stage::__inner::settings! { #[serde(crate = "::helixa::stage::__inner::serde")] $($declaration)* }
    };
}

/// Declares a stage's cuts, so that `explain` can count what each removes and name the one that lost a particle.
///
/// After the stage's name come its steps. A [`Step`](crate::stage::Step) is one kind of candidate, with its cuts in the
/// order in which they apply. Each [`Cut`](crate::stage::Cut) has the key of its setting, and the quantity that is held
/// against that setting. All become statics, and `STEPS` lists the steps for [`Stage::cuts`](crate::stage::Stage::cuts).
///
/// ```
/// use helixa::stage::{Audit, Verdict, steps};
///
/// steps! { "hard_seeds":
///     SEEDS "seeds" {
///         MIN_PT "hard_seeds.min_pt" "pT in GeV";
///     }
/// }
///
/// /// `audit` comes from `Setup::audit`, and `hits` are the seed's rows of the hits.
/// fn keeps(audit: Option<&Audit>, hits: [u32; 3], pt: f32, min_pt: f32) -> bool {
///     let passes = pt >= min_pt;
///     if let Some(audit) = audit {
///         audit.judge(&SEEDS, &hits, &Verdict::default().test(&MIN_PT, passes, pt, min_pt));
///     }
///     passes
/// }
/// assert!(STEPS.len() == 1 && !keeps(None, [0, 1, 2], 0.5, 0.9));
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __steps {
    ($($declaration:tt)*) => { $crate::stage::__inner::steps! { $($declaration)* } };
}
