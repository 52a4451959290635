//! The chain that is left when a user brings their own seeds or track candidates.

use helixa_core::imported::Given;
use std::sync::Arc;

use helixa_core::detector::Detector;
use helixa_core::settings::merge;
use helixa_core::{Error, Result};
use toml::Table;

use helixa_core::schedule::Chain;
use helixa_core::schedule::Plugin;

/// The stages that lead from hits to fitted tracks. A user's table takes the place of them all, or of the first.
const TRACKING: [&str; 15] = [
    "hit_index",
    "doublets",
    "links",
    "fishbone",
    "walk",
    "early_duplicates",
    "fit",
    "quality",
    "duplicates",
    "selection",
    "tracks",
    "seeds",
    "track_seeds",
    "follow",
    "kalman_fit",
];
const FROM_SEEDS: &[&str] = &["given_seeds", "follow", "kalman_fit"];
const BY_BROKEN_LINE: &[&str] = &["hit_index", "given_candidates", "fit", "quality", "given_selection", "tracks"];
const BY_KALMAN: &[&str] = &["given_kalman_fit"];

/// Unless the chain says otherwise, a user's seed is trusted: it becomes a track if that is likelier than chance.
const FOLLOWING: &str = "follow.given = { min_layers = 3, min_inner_score = -10, min_score = 0 }";

/// The user's table that it starts from, if any.
pub fn imported_table(chain: &Chain) -> Option<Given> {
    let reads_tracks = chain.has_stage("given_candidates") || chain.has_stage("given_kalman_fit");
    chain.has_stage("given_seeds").then_some(Given::Seeds).or(reads_tracks.then_some(Given::TrackHits))
}

/// The chain that follows a user's seeds or fits their candidates, and then goes on as this one does.
pub fn starting_from(chain: &Chain, given: Given, detector: &Arc<Detector>, known: &[Plugin]) -> Result<Chain> {
    let refusal = |cause: &str| Err(Error::input(format!("cannot start from `{}`: {cause}", given.name())));
    match imported_table(chain) {
        Some(own) if own == given => return Ok(chain.clone()),
        Some(own) => return refusal(&format!("this chain starts from `{}`", own.name())),
        None if detector.description.tpc.is_some() => {
            return refusal("a TPC's fit takes only its own tracklets; `evaluate` takes any file of track_hits");
        }
        None if !chain.has_stage("fit") && !chain.has_stage("kalman_fit") => {
            return refusal("this chain fits no tracks; take one that does, such as `ca` or `triplet`");
        }
        None => (),
    }
    let first = match given {
        Given::Seeds => FROM_SEEDS,
        Given::TrackHits if chain.has_stage("kalman_fit") => BY_KALMAN,
        Given::TrackHits => BY_BROKEN_LINE,
    };
    let rest = chain.plugins.iter().filter(|plugin| !TRACKING.contains(&plugin.name)).cloned().map(Ok);
    let plugin_named = |name: &str| {
        known
            .iter()
            .find(|plugin| plugin.name == name)
            .cloned()
            .ok_or_else(|| Error::failure(format!("there is no stage `{name}`")))
    };
    let plugins = first.iter().copied().map(plugin_named).chain(rest).collect::<Result<_>>()?;
    let mut chain = Chain { plugins, ..chain.clone() }.without_settings_of(&chain.plugins, detector);
    if given == Given::Seeds {
        let mut settings: Table = FOLLOWING.parse().expect("this is valid TOML");
        merge(&mut settings, chain.settings);
        // The follower's own passes would add tracks that are not the user's.
        settings["follow"].as_table_mut().map(|follow| follow.remove("passes"));
        chain.settings = settings;
    }
    Ok(chain)
}
