//! The note from which a run that was stopped goes on.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use helixa_core::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::guard::Guard;
use crate::disk::{self, is_there, partial};
use crate::format::cannot_write;

/// A hash for each of the things that a run's results depend on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, u64>);

impl Fingerprint {
    /// Starts with the version of helixa, and the input that `guard` knows.
    pub fn new(guard: &Guard) -> Self {
        Self(BTreeMap::new()).with("program version", env!("CARGO_PKG_VERSION")).with("input", guard.stamps())
    }

    /// A message names the `aspect` in which two runs differ. One aspect may get several values.
    pub fn with(mut self, aspect: &str, value: impl Debug) -> Self {
        let (hash, mut hasher) = (self.0.entry(aspect.to_owned()).or_default(), DefaultHasher::new());
        (*hash, format!("{value:?}")).hash(&mut hasher);
        *hash = hasher.finish();
        self
    }
}

/// What a run finds in its folder.
pub enum Found<T> {
    Nothing,
    Usable(T),
    /// The text gives the reason, and completes a sentence whose subject is the earlier run.
    Unusable(String),
}

pub struct Checkpoint {
    pub path: PathBuf,
    pub fingerprint: Fingerprint,
}

impl Checkpoint {
    pub fn read<T: DeserializeOwned>(&self) -> Found<T> {
        self.read_with_rows().0
    }

    /// Also returns the rows that were [written](Self::write_with_rows) with the state.
    pub(super) fn read_with_rows<T: DeserializeOwned>(&self) -> (Found<T>, Vec<u8>) {
        if !is_there(&self.path) {
            return (Found::Nothing, Vec::new());
        }
        let mut bytes = std::fs::read(&self.path).unwrap_or_default();
        let end_of_line = bytes.iter().position(|&byte| byte == b'\n');
        let rows = end_of_line.map_or(Vec::new(), |end| bytes.split_off(end + 1));
        (self.parse(&bytes), rows)
    }

    fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Found<T> {
        let unreadable = || Found::Unusable("left a checkpoint that cannot be read".to_owned());
        let Ok((Fingerprint(theirs), serde::de::IgnoredAny)) = serde_json::from_slice(json) else {
            return unreadable();
        };
        let ours = &self.fingerprint.0;
        if let Some(aspect) = ours.keys().chain(theirs.keys()).find(|&aspect| ours.get(aspect) != theirs.get(aspect)) {
            return Found::Unusable(format!("differs in its {aspect}"));
        }
        serde_json::from_slice::<(Fingerprint, T)>(json)
            .map_or_else(|_| unreadable(), |(_, state)| Found::Usable(state))
    }

    /// All that `state` refers to must be on the disk already.
    pub fn write(&self, state: &impl Serialize) -> Result<()> {
        self.write_with_rows(state, &[])
    }

    /// The state takes one line of JSON. The rows follow as they are, since the run halts while they are written.
    pub(super) fn write_with_rows(&self, state: &impl Serialize, rows: &[u8]) -> Result<()> {
        let json = serde_json::to_vec(&(&self.fingerprint, state)).map_err(|error| cannot_write(&self.path, error))?;
        disk::replace(&self.path, &[&json, b"\n", rows])
    }

    pub fn remove(&self) -> Result<()> {
        disk::remove_file(&partial(&self.path)).and(disk::remove_file(&self.path))
    }
}

/// Whose partial files a folder holds. The checkpoint of `run` is a folder above, and so cannot tell.
#[derive(Serialize, Deserialize)]
pub(super) struct Unfinished {
    pub fingerprint: Fingerprint,
    pub files: Vec<String>,
}

impl Unfinished {
    pub const FILE_NAME: &str = "tables.json.partial";

    pub fn read(folder: &Path) -> Option<Self> {
        disk::read_json(&folder.join(Self::FILE_NAME))
            .filter(|unfinished: &Self| unfinished.files.iter().all(|name| is_plain_name(name)))
    }
}

/// Whether this is the name of a file, and not a path.
pub(super) fn is_plain_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|last| last == name)
}
