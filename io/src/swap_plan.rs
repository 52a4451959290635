//! The note that a run leaves while it swaps new files for old ones, by which readers know that a folder is incomplete.

use std::path::{Component, Path, PathBuf};

use helixa_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::disk::{self, folder_above};

/// The file that says that a folder is complete.
pub const RUN_JSON: &str = "run.json";
/// The folder that holds the plan and the old files during a swap.
pub(crate) const HOLDING: &str = "earlier.partial";
pub(crate) const PLAN: &str = ".helixa-swap.json";

/// Paths are relative to the swap's folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub old: Vec<PathBuf>,
    /// They are on the disk under their partial names.
    pub new: Vec<PathBuf>,
    pub keeps_old: bool,
}

impl Plan {
    pub fn stored_in(root: &Path) -> Option<Self> {
        let is_inside = |path: &PathBuf| path.components().all(|part| matches!(part, Component::Normal(_)));
        disk::read_json(&root.join(HOLDING).join(PLAN))
            .filter(|plan: &Self| plan.old.iter().chain(&plan.new).all(is_inside))
    }
}

/// A `run.json` says that its folder is complete, so it is the first to go and the last to come.
pub(crate) fn seals_and_others(names: &[PathBuf]) -> [Vec<&PathBuf>; 2] {
    let (seals, others) = names.iter().partition(|name| name.ends_with(RUN_JSON));
    [seals, others]
}

/// The folder of an unfinished swap of the tables in `folder`. That of `run` is the one above.
pub(crate) fn unfinished(folder: &Path) -> Option<PathBuf> {
    let replaces = |root: &PathBuf| {
        let is_ours = |seal: &PathBuf| disk::identity(folder_above(&root.join(seal))) == disk::identity(folder);
        Plan::stored_in(root).is_some_and(|plan| seals_and_others(&plan.new)[0].iter().copied().any(is_ours))
    };
    [folder.to_owned(), folder.join("..")].into_iter().find(replaces)
}

/// Fails if a folder has only a part of its tables, because their swap is under way or was stopped.
pub fn refuse_half_swapped(folder: &Path) -> Result<()> {
    if folder.join(RUN_JSON).exists() || unfinished(folder).is_none() {
        return Ok(());
    }
    let cause = "a run has put only some of its files in place; if it was stopped, give its command again";
    Err(Error::input(cause).at(folder.display()))
}
