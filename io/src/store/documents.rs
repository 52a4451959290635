//! Files that are written in one piece: pages, their numbers, small tables and traces.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::guard::{Guard, NOT_OURS};
use super::swap::Swap;
use crate::disk::{self, folder_above, is_there, partial};
use crate::format::cannot_write;
use crate::swap_plan::{HOLDING, Plan};

/// Where a file goes, and how an earlier one of its kind is known.
#[derive(Clone)]
pub struct Target {
    pub path: PathBuf,
    /// How every such file begins.
    opening: String,
}

/// A target with the text for it.
pub type Document = (Target, String);

impl Target {
    pub fn new(path: impl Into<PathBuf>, opening: impl Into<String>) -> Self {
        Self { path: path.into(), opening: opening.into() }
    }

    /// Whether an earlier file of this kind is here.
    pub fn holds_ours(&self) -> bool {
        let mut head = Vec::new();
        let read = |file: File| file.take(self.opening.len() as u64).read_to_end(&mut head);
        self.path.is_file() && File::open(&self.path).and_then(read).is_ok() && head == self.opening.as_bytes()
    }

    fn holds_anything(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.len() > 0)
    }

    /// Such as a pipe or `/dev/stdout`, which must be written to and not replaced.
    fn is_stream(&self) -> bool {
        let is_special = self.path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        is_special || self.path.is_symlink() && ["/dev", "/dev/fd"].map(Path::new).contains(&folder_above(&self.path))
    }

    /// A link stays, and the file behind it is replaced.
    fn behind_link(self) -> Self {
        let behind = self.path.is_symlink().then(|| self.path.canonicalize().ok()).flatten();
        Self { path: behind.unwrap_or(self.path), ..self }
    }
}

impl Guard {
    /// Fails if [`write`](Self::write) would refuse, so that a command can ask before its work.
    pub fn check<'a>(&self, targets: impl IntoIterator<Item = &'a Target>) -> Result<()> {
        for target in targets.into_iter().filter(|target| !target.is_stream()) {
            let Target { path, .. } = target;
            if path.is_dir() || path.file_name().is_none() {
                return Err(Error::input("this is a folder; give the name of a file").at(path.display()));
            }
            self.spare_inputs([path.clone(), partial(path), folder_above(path).join(HOLDING)])?;
            if target.holds_anything() && !target.holds_ours() {
                self.allow_foreign(path, NOT_OURS)?;
            }
        }
        Ok(())
    }

    /// Writes all or none of those in a folder. Returns the folders in which earlier files are kept.
    pub fn write(&self, documents: Vec<Document>) -> Result<Vec<PathBuf>> {
        self.put(documents, !self.force)
    }

    /// For a view that can be drawn again at any time, so that the earlier one need not be kept.
    pub fn redraw(&self, documents: Vec<Document>) -> Result<()> {
        self.put(documents, false).map(drop)
    }

    fn put(&self, documents: Vec<Document>, keeps: bool) -> Result<Vec<PathBuf>> {
        self.check(documents.iter().map(|(target, _)| target))?;
        let (streams, files): (Vec<_>, Vec<_>) = documents.into_iter().partition(|(target, _)| target.is_stream());
        for (Target { path, .. }, text) in streams {
            fs::write(&path, text).map_err(|error| cannot_write(&path, error))?;
        }
        let files: Vec<_> = files.into_iter().map(|(target, text)| (target.behind_link(), text)).collect();
        let groups = files.chunk_by(|(first, _), (second, _)| folder_above(&first.path) == folder_above(&second.path));
        groups.filter_map(|group| self.put_in_one_folder(group, keeps).transpose()).collect()
    }

    fn put_in_one_folder(&self, documents: &[Document], keeps: bool) -> Result<Option<PathBuf>> {
        let targets = || documents.iter().map(|(target, _)| target);
        let swap = Swap::begin(folder_above(&documents[0].0.path))?;
        // Only now do all folders on the way exist, and no other command can interfere.
        self.check(targets())?;
        let is_changed =
            |target: &Target| target.holds_anything() && !disk::are_equal(&target.path, &partial(&target.path));
        let name = |target: &Target| PathBuf::from(target.path.file_name().unwrap_or_default());
        let written =
            documents.iter().try_for_each(|(target, text)| disk::write_partial(&target.path, text.as_bytes()));
        let outcome = written.and_then(|()| {
            swap.perform(&Plan {
                old: targets().filter(|target| is_there(&target.path)).map(name).collect(),
                new: targets().map(name).collect(),
                keeps_old: keeps && targets().any(is_changed),
            })
        });
        targets().for_each(|target| drop(fs::remove_file(partial(&target.path))));
        outcome
    }
}
