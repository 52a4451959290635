//! Which program wrote an input, told by the names of its files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::{SUFFIXES, find_table, folder_of};

pub const MEASUREMENTS: &[&str] = &["measurements"];
pub const SPACE_POINTS: &[&str] = &["spacepoint", "spacepoints", "spacepoint_pixel", "spacepoints_pixel"];
/// Files that only ACTS writes.
const OTHERS_OF_ACTS: &[&str] = &["measurement-simhit-map", "particles_simulated"];

pub enum Layout {
    /// One table `hits` for all events.
    Own,
    TrackMl(Vec<EventFiles>),
    ActsCsv(Vec<EventFiles>),
    /// The folder that holds `hits/` and `particles/`, and the files of the hits.
    ActsParquet(PathBuf, Vec<PathBuf>),
}

/// The files of one event, such as `event000021069-hits.csv.gz`.
pub struct EventFiles {
    pub number: u64,
    /// Their common path, up to the dash.
    prefix: PathBuf,
    by_stem: BTreeMap<String, PathBuf>,
}

impl EventFiles {
    /// The file with the first of these stems that has one.
    pub fn find(&self, stems: &[&str]) -> Option<&Path> {
        stems.iter().find_map(|stem| self.by_stem.get(*stem)).map(PathBuf::as_path)
    }

    pub fn require(&self, stems: &[&str]) -> Result<&Path> {
        let missing = || Error::input("this file is missing").at(format!("{}-{}.csv", self.prefix.display(), stems[0]));
        self.find(stems).ok_or_else(missing)
    }
}

/// The prefix, the event number and the stem of a file's name.
fn parse_name(path: &Path) -> Option<(&str, u64, &str)> {
    let name = path.file_name()?.to_str()?;
    let name = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)?.strip_suffix('.'))?;
    name.match_indices('-').find_map(|(dash, _)| {
        let (prefix, stem) = (&name[..dash], &name[dash + 1..]);
        let number = prefix[prefix.trim_end_matches(|letter: char| letter.is_ascii_digit()).len()..].parse().ok()?;
        stem.starts_with(char::is_alphabetic).then_some((prefix, number, stem))
    })
}

fn list(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| Error::input(error).at(folder.display()))
}

/// The Parquet files in one of ACTS's table folders.
pub fn parquet_parts(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_part = |path: &PathBuf| path.extension().is_some_and(|suffix| suffix == "parquet");
    let parts: Vec<_> = list(folder)?.into_iter().filter(is_part).collect();
    if parts.is_empty() { Err(Error::input("there is no Parquet file here").at(folder.display())) } else { Ok(parts) }
}

impl Layout {
    /// A file stands for its own event. Its other files are looked for beside it.
    pub fn of(input: &Path) -> Result<Self> {
        let (folder, only) = (folder_of(input), Some(input).filter(|input| input.is_file()));
        if !input.exists() {
            return Err(Error::input("no such file or folder").at(input.display()));
        }
        if folder.canonicalize().is_ok_and(|folder| folder.ends_with("hits")) {
            let is_part =
                |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("hits_0"));
            let parts = only.map_or_else(|| list(folder), |file| Ok([file.to_owned()].into()))?;
            if !parts.is_empty() && parts.iter().all(is_part) {
                return Ok(Self::ActsParquet(folder.join(".."), parts.into_iter().collect()));
            }
        }
        let wanted = only.map(parse_name);
        if wanted == Some(None) {
            return Ok(Self::Own);
        }
        let mut events = group(folder, wanted.flatten().map(|(prefix, ..)| prefix))?;
        let any_has = |events: &[EventFiles], stems: &[&str]| events.iter().any(|event| event.find(stems).is_some());
        if let Some(Some((_, _, stem))) = wanted
            && SPACE_POINTS.contains(&stem)
        {
            events.iter_mut().for_each(|event| _ = event.by_stem.remove(MEASUREMENTS[0]));
        }
        let stems = [MEASUREMENTS, SPACE_POINTS].map(|stems| any_has(&events, stems).then_some(stems));
        if stems.iter().any(Option::is_some) || any_has(&events, OTHERS_OF_ACTS) {
            let needed = stems.into_iter().flatten().next().unwrap_or(MEASUREMENTS);
            events.iter().try_for_each(|event| event.require(needed).map(drop))?;
            Ok(Self::ActsCsv(events))
        } else if any_has(&events, &["hits"]) {
            events.iter().try_for_each(|event| event.require(&["hits"]).map(drop))?;
            Ok(Self::TrackMl(events))
        } else if only.is_none() && folder.join("hits").is_dir() && find_table(folder, "hits")?.is_none() {
            Ok(Self::ActsParquet(folder.to_owned(), parquet_parts(&folder.join("hits"))?))
        } else {
            Ok(Self::Own)
        }
    }
}

/// The events of a folder, or the one with a prefix.
fn group(folder: &Path, only: Option<&str>) -> Result<Vec<EventFiles>> {
    const KNOWN: [&[&str]; 4] = [MEASUREMENTS, SPACE_POINTS, OTHERS_OF_ACTS, &["hits", "truth", "labels", "particles"]];
    let mut events = BTreeMap::new();
    for path in list(folder)? {
        let is_wanted = |&(prefix, _, stem): &(&str, u64, &str)| {
            only.is_none_or(|only| only == prefix) && KNOWN.concat().contains(&stem)
        };
        let Some((prefix, number, stem)) = parse_name(&path).filter(is_wanted) else { continue };
        let event = events.entry(number).or_insert_with(|| EventFiles {
            number,
            prefix: folder.join(prefix),
            by_stem: BTreeMap::new(),
        });
        if let Some(other) = event.by_stem.insert(stem.to_owned(), path.clone()) {
            return Err(Error::input(format!(
                "{} and {} are both event {number}: keep one",
                other.display(),
                path.display()
            )));
        }
    }
    Ok(events.into_values().collect())
}
