//! Puts several new files in the place of old ones, as one step.
//!
//! That takes many renames, so a plan of them is stored first. All old files then move into a
//! holding folder, and only then do the new ones get their names: the two are never side by side.
//! Whoever finds a plan completes it if every rename was done, and undoes it otherwise.

use std::fs;
use std::path::{Path, PathBuf};

use helixa_core::Result;

use super::lock::Lock;
use crate::disk::{self, folder_above, is_there, partial, rename};
use crate::format::cannot_write;
use crate::swap_plan::{HOLDING, PLAN, Plan, seals_and_others, unfinished};

/// Its numbered folders hold the results that were moved aside.
const EARLIER: &str = "earlier";

/// From one name to another.
type Move = [PathBuf; 2];

/// Completes or undoes a swap of the tables in `folder` that was stopped.
pub fn recover(folder: &Path) -> Result<()> {
    unfinished(folder).map_or(Ok(()), |root| Swap::begin(&root).map(drop))
}

/// Locks a folder for a command that looks at its earlier files there, and settles a swap that was stopped.
pub fn lock_for_documents(folder: &Path, purpose: &str) -> Result<Lock> {
    let lock = Lock::take(folder, purpose)?;
    Swap::begin(folder).map(|_| lock)
}

pub(super) struct Swap {
    root: PathBuf,
    holding: PathBuf,
    _lock: Lock,
}

impl Swap {
    /// Waits for any other swap in the folder, and settles one that was stopped.
    pub fn begin(root: &Path) -> Result<Self> {
        let swap = Self { root: root.to_owned(), holding: root.join(HOLDING), _lock: Lock::wait_for(root, "swap")? };
        match Plan::stored_in(root) {
            Some(plan) if swap.is_done(&plan) => swap.close(plan.keeps_old).map(drop)?,
            Some(plan) => swap.undo(&plan)?,
            None if is_there(&swap.holding.join(PLAN)) => swap.close(true).map(drop)?,
            None if is_there(&swap.holding) => swap.close(false).map(drop)?,
            None => {}
        }
        Ok(swap)
    }

    /// Returns where the old files are kept. After an error, all files have the names that they had.
    pub fn perform(&self, plan: &Plan) -> Result<Option<PathBuf>> {
        self.carry_out(plan).or_else(|error| self.undo(plan).and(Err(error)))
    }

    fn carry_out(&self, plan: &Plan) -> Result<Option<PathBuf>> {
        self.store(plan)?;
        self.steps(plan).into_iter().try_for_each(|moves| rename_all(moves.into_iter()))?;
        self.close(plan.keeps_old)
    }

    fn store(&self, plan: &Plan) -> Result<()> {
        let folders = plan.old.iter().map(|name| folder_above(&self.holding.join(name)).to_owned());
        for folder in folders.chain([self.holding.clone()]) {
            fs::create_dir_all(&folder).map_err(|error| cannot_write(&folder, error))?;
        }
        disk::write_json(&self.holding.join(PLAN), plan).map(|()| disk::sync_folder(&self.root))
    }

    /// The renames in four steps: two take the old files away, and two bring the new ones.
    fn steps(&self, plan: &Plan) -> [Vec<Move>; 4] {
        let away = |name: &PathBuf| [self.root.join(name), self.holding.join(name)];
        let bring = |name: &PathBuf| [partial(&self.root.join(name)), self.root.join(name)];
        let [old_seals, old] = seals_and_others(&plan.old).map(|names| names.into_iter().map(away).collect());
        let [new_seals, new] = seals_and_others(&plan.new).map(|names| names.into_iter().map(bring).collect());
        [old_seals, old, new, new_seals]
    }

    fn holds_all(&self, plan: &Plan) -> bool {
        plan.old.iter().all(|name| is_there(&self.holding.join(name)))
    }

    fn is_done(&self, plan: &Plan) -> bool {
        self.holds_all(plan) && plan.new.iter().all(|name| is_there(&self.root.join(name)))
    }

    /// It may itself be stopped, and begin again.
    fn undo(&self, plan: &Plan) -> Result<()> {
        // While an old file has its name, no new one has.
        let begun = if self.holds_all(plan) { 4 } else { 2 };
        for moves in self.steps(plan).into_iter().take(begun).rev() {
            let back = moves.into_iter().map(|[from, to]| [to, from]);
            rename_all(back.filter(|[from, to]| is_there(from) && !is_there(to)))?;
        }
        // Somebody may have given an old file's name to another file since.
        self.close(plan.old.iter().any(|name| is_there(&self.holding.join(name)))).map(drop)
    }

    /// Turns the holding folder into the next of the earlier ones, or removes it.
    fn close(&self, keeps_old: bool) -> Result<Option<PathBuf>> {
        if !keeps_old {
            disk::remove_file(&self.holding.join(PLAN))?;
            disk::sync_folder(&self.holding);
            // The swap is over, and the next one tries again to remove what is left.
            let _ = fs::remove_dir_all(&self.holding);
            return Ok(None);
        }
        let earlier = self.root.join(EARLIER);
        fs::create_dir_all(&earlier).map_err(|error| cannot_write(&earlier, error))?;
        let number = |path: &PathBuf| path.file_name()?.to_str()?.parse::<u32>().ok().map(u64::from);
        let kept = earlier.join((disk::entries(&earlier).iter().filter_map(number).max().unwrap_or(0) + 1).to_string());
        rename_all([[self.holding.clone(), kept.clone()]].into_iter())?;
        let _ = fs::remove_file(kept.join(PLAN));
        Ok(Some(kept))
    }
}

/// They are on the disk before the next step begins.
fn rename_all(moves: impl Iterator<Item = Move>) -> Result<()> {
    let mut folders = std::collections::BTreeSet::new();
    for [from, to] in moves {
        rename(&from, &to)?;
        folders.extend([&from, &to].map(|path| folder_above(path).to_owned()));
    }
    folders.iter().for_each(|folder| disk::sync_folder(folder));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::swap_plan::refuse_half_swapped;

    #[test]
    fn a_swap_that_stops_after_any_rename_shows_no_mixture_and_is_settled() {
        let paths = |names: [&str; 4]| names.map(PathBuf::from).to_vec();
        let plan = Plan {
            old: paths(["sim/hits.csv", "sim/run.json", "reco/seeds.csv", "reco/run.json"]),
            new: paths(["sim/hits.csv", "sim/run.json", "reco/tracks.csv", "reco/run.json"]),
            keeps_old: true,
        };
        for done in 0..=8 {
            let scratch = tempfile::tempdir().unwrap();
            let (root, [sim, reco]) = (scratch.path(), ["sim", "reco"].map(|name| scratch.path().join(name)));
            [&sim, &reco].iter().for_each(|folder| fs::create_dir(folder).unwrap());
            plan.old.iter().for_each(|name| fs::write(root.join(name), "old").unwrap());
            plan.new.iter().for_each(|name| fs::write(partial(&root.join(name)), "new").unwrap());
            let swap = Swap::begin(root).unwrap();
            swap.store(&plan).unwrap();
            rename_all(swap.steps(&plan).concat().into_iter().take(done)).unwrap();
            drop(swap);

            let reads = |path: PathBuf, text| fs::read_to_string(path).is_ok_and(|found| found == text);
            let has = |names: &[PathBuf], text| names.iter().all(|name| reads(root.join(name), text));
            let shown = [(&sim, 0..2), (&reco, 2..4)].map(|(folder, files)| {
                let versions = [has(&plan.old[files.clone()], "old"), has(&plan.new[files], "new")];
                assert_eq!(refuse_half_swapped(folder).is_ok(), versions.contains(&true), "{done}");
                versions.iter().position(|&is_whole| is_whole)
            });
            assert!(shown.contains(&None) || shown[0] == shown[1], "{done}");

            recover(&reco).unwrap();
            if done == 8 {
                assert!(
                    has(&plan.new, "new")
                        && plan.old.iter().all(|name| reads(root.join("earlier/1").join(name), "old"))
                );
            } else {
                assert!(
                    has(&plan.old, "old") && plan.new.iter().all(|name| reads(partial(&root.join(name)), "new")),
                    "{done}"
                );
            }
            assert!(!root.join(HOLDING).exists() && root.join(EARLIER).exists() == (done == 8), "{done}");
        }
    }
}
