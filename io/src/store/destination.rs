//! The folders that a run's tables go to: what is in the way there, and how the new files take its place.

use std::path::{Path, PathBuf};

use helixa_core::context::Context;
use helixa_core::{Error, Result};

use super::checkpoint::{Unfinished, is_plain_name};
use super::guard::{Guard, NOT_OURS, is_table_in_parts};
use super::lock::Lock;
use super::swap::{self, Swap};
use super::table_files::{Storage, names_parts};
use super::writers::Writers;
use crate::disk::{self, is_there, partial};
use crate::folder::{has_only_parts, has_parts, is_without_tables};
use crate::format::SUFFIXES;
use crate::format::batch::NamedBatch;
use crate::run_json::{self, Contents, RunInfo};
use crate::swap_plan::{HOLDING, Plan};

/// A folder with a `run.json`.
pub struct Folder {
    /// Empty for the destination itself.
    pub name: &'static str,
    pub contents: Contents,
    /// They give the columns of each table, and all rows of one without events.
    pub examples: Vec<NamedBatch>,
}

/// No other run writes tables here while this exists.
pub struct Destination {
    pub root: PathBuf,
    pub(super) folders: Vec<Folder>,
    pub storage: Storage,
    pub guard: Guard,
    pub writers: Writers,
    /// From the inside out.
    _locks: Vec<Lock>,
}

impl Destination {
    /// Refuses now, before any work, what it would refuse to replace in the end.
    pub fn claim(root: &Path, folders: Vec<Folder>, storage: Storage, guard: Guard, context: &Context) -> Result<Self> {
        let inner = folders.iter().filter(|folder| !folder.name.is_empty()).map(|folder| root.join(folder.name));
        let mut locks = Vec::new();
        for path in [root.to_owned()].into_iter().chain(inner) {
            if path.is_file() || is_table_in_parts(&path) {
                let what = if path.is_file() { "a file" } else { "a table in parts" };
                return Err(Error::input(format!("this is {what}; choose another folder with -o")).at(path.display()));
            }
            locks.insert(0, Lock::take(&path, "tables")?);
            swap::recover(&path)?;
        }
        let writers = Writers::new(context.threads.clone());
        let destination = Self { root: root.to_owned(), folders, storage, guard, writers, _locks: locks };
        destination.folders.iter().try_for_each(|folder| destination.in_the_way(folder).map(drop))?;
        Ok(destination)
    }

    /// Whether any folder gets more than its `run.json`.
    pub fn has_tables(&self) -> bool {
        self.folders.iter().any(|folder| !folder.examples.is_empty())
    }

    pub(super) fn path_of(&self, folder: &Folder) -> PathBuf {
        if folder.name.is_empty() { self.root.clone() } else { self.root.join(folder.name) }
    }

    /// The names of its tables' files and folders.
    pub(super) fn files_of(&self, folder: &Folder) -> Vec<String> {
        folder.examples.iter().map(|example| self.storage.file_name(example)).collect()
    }

    /// The names of the files that the new ones replace. Fails if one of them must stay.
    fn in_the_way(&self, folder: &Folder) -> Result<Vec<String>> {
        let (path, new) = (self.path_of(folder), self.files_of(folder));
        let earlier = RunInfo::read(&path);
        // Only plain names count, whatever an edited run.json lists.
        let listed = earlier.iter().flatten().flat_map(|info| &info.files).filter(|name| is_plain_name(name));
        let ours: Vec<_> = listed.cloned().chain([run_json::FILE_NAME.to_owned()]).collect();
        // A reader would not know which of two forms of a table to take.
        let rivals = folder.examples.iter().flat_map(|NamedBatch { name, .. }| {
            let parts = has_parts(&path.join(name)).then(|| (*name).to_owned());
            SUFFIXES.map(|suffix| format!("{name}.{suffix}")).into_iter().chain(parts)
        });
        let mut old: Vec<_> = rivals.chain(ours.clone()).chain(new.clone()).collect();
        old.sort();
        old.dedup();
        old.retain(|name| is_there(&path.join(name)));

        let left = Unfinished::read(&path).map_or(Vec::new(), |left| left.files);
        let partials = new.iter().chain(&left).map(|name| partial(&path.join(name)));
        let targets = old.iter().map(|name| path.join(name)).chain(partials).chain([self.root.join(HOLDING)]);
        let other_kind = earlier.iter().flatten().find(|info| info.contents != folder.contents);
        let other_kind = other_kind.map(|info| format!("this folder holds a {}", info.contents));
        if let Err(error) = self.guard.spare_inputs(targets) {
            let whole = |what| {
                Error::input(format!("{what}, and the input of this run; choose another folder with -o"))
                    .at(path.display())
            };
            return Err(other_kind.map_or(error, whole));
        }
        let is_mixed = |old: &PathBuf| old.is_dir() && !old.is_symlink() && !has_only_parts(old);
        let removed = old.iter().filter(|name| self.guard.force || !ours.contains(name));
        if let Some(mixed) = removed.map(|name| path.join(name)).find(is_mixed) {
            let cause = "this folder holds more than parts of a table, so it is never replaced; choose another with -o";
            return Err(Error::input(cause).at(mixed.display()));
        }
        other_kind.into_iter().try_for_each(|what| self.guard.allow_foreign(&path, &what))?;
        if let Err(error) = earlier {
            self.guard.allow_foreign(&path, &format!("its run.json cannot be read ({error})"))?;
        }
        // The parts of another program's unfinished run.
        let unknown = new.iter().filter(|name| !left.contains(name) && names_parts(name));
        let unknown = unknown.map(|name| partial(&path.join(name))).filter(|parts| is_there(parts));
        let mut foreign = old.iter().filter(|name| !ours.contains(name)).map(|name| path.join(name)).chain(unknown);
        foreign.try_for_each(|path| self.guard.allow_foreign(&path, NOT_OURS)).map(|()| old)
    }

    /// Gives the partial files their names. `views` show the old tables, and go where those go.
    /// Returns the folders in which earlier results are kept.
    pub(super) fn commit(&self, views: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let all: Vec<_> = self.folders.iter().map(|folder| (folder, folder.name)).collect();
        if all.iter().all(|(folder, name)| name.is_empty() || disk::is_plain_folder(&self.path_of(folder))) {
            return self.swap_in(&self.root, &all, views).map(Vec::from_iter);
        }
        let alone = |folder| self.swap_in(&self.path_of(folder), &[(folder, "")], views).transpose();
        self.folders.iter().filter_map(alone).collect()
    }

    /// Each folder comes with its name under `root`.
    fn swap_in(&self, root: &Path, folders: &[(&Folder, &str)], views: &[PathBuf]) -> Result<Option<PathBuf>> {
        let (mut plan, mut is_changed) = (Plan::default(), false);
        for &(folder, name) in folders {
            let (old, new) = (self.in_the_way(folder)?, self.files_of(folder));
            let differs = |file: &String| {
                let path = self.path_of(folder).join(file);
                file != run_json::FILE_NAME && !(new.contains(file) && disk::are_equal(&path, &partial(&path)))
            };
            // The report of a run without tables cannot be drawn again, and nothing tells that the new one equals it.
            let had_no_tables = || is_without_tables(&self.path_of(folder));
            is_changed = is_changed || !self.guard.force && (had_no_tables() || old.iter().any(differs));
            plan.old.extend(old.iter().map(|file| Path::new(name).join(file)));
            let new = new.iter().map(String::as_str).chain([run_json::FILE_NAME]);
            plan.new.extend(new.map(|file| Path::new(name).join(file)));
        }
        plan.keeps_old = is_changed;
        let swap = Swap::begin(root)?;
        for view in views.iter().filter(|view| is_there(view)) {
            match view.strip_prefix(root) {
                Ok(name)
                    if folders.iter().any(|(_, inner)| name.parent() == Some(Path::new(inner)))
                        || name.iter().count() == 1 =>
                {
                    plan.old.push(name.to_owned());
                }
                _ => disk::remove_file(view)?,
            }
        }
        swap.perform(&plan)
    }
}
