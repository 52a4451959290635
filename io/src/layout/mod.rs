//! Which program wrote an input, told by the names and the headers of its files.

pub(crate) mod module_keys;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::dataset::Dataset;
use crate::event_range::EventRange;
use crate::folder::{find_table, folder_of, is_table, parquet_parts};
use crate::format::SUFFIXES;
use crate::format::pieces::header_of;

pub const CELLS: &str = "cells";
pub const MEASUREMENTS: &[&str] = &["measurements"];
pub const SPACE_POINTS: &[&str] = &["spacepoint", "spacepoints", "spacepoint_pixel", "spacepoints_pixel"];
pub const SIMULATED_HITS: &[&str] = &["hits", "simhits"];
pub const PARTICLES: &[&str] = &["particles_simulated", "particles", "particles_initial"];
/// The folders in which ACTS puts the Parquet files of its hits.
const ACTS_HIT_FOLDERS: [&str; 2] = ["hits", "simhits"];
/// Files that only ACTS writes.
const OTHERS_OF_ACTS: &[&str] = &["measurement-simhit-map", "particles_simulated"];
const KNOWN: [&[&str]; 6] =
    [MEASUREMENTS, SPACE_POINTS, SIMULATED_HITS, PARTICLES, OTHERS_OF_ACTS, &["truth", "labels"]];

pub enum Layout {
    /// helixa's layout, with one table `hits` for all events.
    Native,
    TrackMl(Vec<EventFiles>),
    ActsCsv(Vec<EventFiles>),
    /// The folder that holds `hits/` or `simhits/`, and `particles/`, and the files of the hits.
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
    pub(crate) fn range(&self) -> EventRange {
        EventRange::only(self.number)
    }

    /// The file with the first of these stems that has one.
    pub fn find(&self, stems: &[&str]) -> Option<&Path> {
        self.find_all(stems).next()
    }

    /// The files with any of these stems, in their order.
    pub fn find_all<'a>(&'a self, stems: &[&str]) -> impl Iterator<Item = &'a Path> {
        stems.iter().filter_map(|stem| self.by_stem.get(*stem)).map(PathBuf::as_path)
    }

    pub fn require(&self, stems: &[&str]) -> Result<&Path> {
        let missing = || Error::input("this file is missing").at(format!("{}-{}.csv", self.prefix.display(), stems[0]));
        self.find(stems).ok_or_else(missing)
    }
}

/// The parts of a name such as `event000021069-hits.csv.gz`.
#[derive(Clone, Copy)]
struct EventFileName<'a> {
    /// `event000021069` in the example.
    prefix: &'a str,
    number: u64,
    /// `hits` in the example.
    stem: &'a str,
}

impl<'a> EventFileName<'a> {
    /// `None` unless the name has this form, and a stem that helixa reads.
    fn of(path: &'a Path) -> Option<Self> {
        Self::of_any_stem(path).filter(|parsed| KNOWN.iter().any(|stems| stems.contains(&parsed.stem)))
    }

    fn of_any_stem(path: &'a Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let name = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)?.strip_suffix('.'))?;
        name.match_indices('-').find_map(|(dash, _)| Self::split(&name[..dash], &name[dash + 1..]))
    }

    fn split(prefix: &'a str, stem: &'a str) -> Option<Self> {
        let letters = prefix.trim_end_matches(|character: char| character.is_ascii_digit());
        let number = prefix[letters.len()..].parse().ok()?;
        stem.starts_with(char::is_alphabetic).then_some(Self { prefix, number, stem })
    }
}

fn list(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| Error::input(error).at(folder.display()))
}

impl Layout {
    /// Tables in memory always have helixa's layout.
    pub fn of<'a>(input: impl Into<Dataset<'a>>) -> Result<Self> {
        match input.into().path() {
            None => Ok(Self::Native),
            Some(path) if !path.exists() => Err(Error::input("no such file or folder").at(path.display())),
            Some(path) if is_table(path) => Self::of_file(path),
            Some(path) => Self::of_folder(path),
        }
    }

    /// One of the files of an event stands for that event. The others are looked for beside it.
    fn of_file(file: &Path) -> Result<Self> {
        let Some(name) = EventFileName::of(file) else { return Self::by_header(file) };
        // A table in helixa's layout may have a name such as `run1-hits.csv`. ACTS's simulated hits have a column `tx`.
        if name.stem == "hits"
            && matches!(Self::by_header(file)?, Self::Native)
            && !header_of(file)?.iter().any(|column| column == "tx")
        {
            return Ok(Self::Native);
        }
        let folder = folder_of(file);
        let mut events = group_by_event(folder, Some(name.prefix))?;
        if SPACE_POINTS.contains(&name.stem) {
            events.iter_mut().for_each(|event| _ = event.by_stem.remove(MEASUREMENTS[0]));
        }
        if has_hits(&events) { Self::of_event_files(events) } else { Self::of_table_folders(folder) }
    }

    fn of_folder(folder: &Path) -> Result<Self> {
        let events = group_by_event(folder, None)?;
        match (find_table(folder, "hits")?, has_hits(&events)) {
            (Some(table), true) => {
                let cause = "files of single events are beside this table of hits, so it is not clear which to read; \
                    give one file as the input, or put them in separate folders";
                Err(Error::input(cause).at(table.display()))
            }
            (Some(table), false) => Self::by_header(&table),
            (None, true) => Self::of_event_files(events),
            (None, false) => Self::of_table_folders(folder),
        }
    }

    /// Fails if an event lacks the file of its hits.
    fn of_event_files(events: Vec<EventFiles>) -> Result<Self> {
        let is_acts = is_of_acts(&events);
        let hit_stems = if !is_acts {
            &["hits"]
        } else if any_has(&events, SPACE_POINTS) && !any_has(&events, MEASUREMENTS) {
            SPACE_POINTS
        } else {
            MEASUREMENTS
        };
        events.iter().try_for_each(|event| event.require(hit_stems).map(drop))?;
        Ok(if is_acts { Self::ActsCsv(events) } else { Self::TrackMl(events) })
    }

    /// ACTS's Parquet output has a folder for each table. The input is the folder of the hits, or the one above it.
    fn of_table_folders(folder: &Path) -> Result<Self> {
        if let Some(hits) = ACTS_HIT_FOLDERS.iter().map(|name| folder.join(name)).find(|hits| hits.is_dir()) {
            return Ok(Self::ActsParquet(folder.to_owned(), parquet_parts(&hits)?));
        }
        let is_of_hits =
            folder.canonicalize().is_ok_and(|full| ACTS_HIT_FOLDERS.iter().any(|name| full.ends_with(name)));
        if is_of_hits && let Ok(parts) = parquet_parts(folder) {
            return Ok(Self::ActsParquet(folder.join(".."), parts));
        }
        Ok(Self::Native)
    }

    /// The layout of a file whose name says nothing. Unless it has a column of event numbers, it is event 0.
    fn by_header(file: &Path) -> Result<Self> {
        let header = header_of(file)?;
        let has = |name: &str| header.iter().any(|column| column == name);
        let event = |stem: &str| {
            let prefix = folder_of(file).join(format!("event{:09}", 0));
            vec![EventFiles { number: 0, prefix, by_stem: [(stem.to_owned(), file.to_owned())].into() }]
        };
        Ok(if has("event_id") && header.iter().any(|name| name.starts_with("x.")) {
            if file.is_dir() {
                Self::ActsParquet(file.join(".."), parquet_parts(file)?)
            } else {
                Self::ActsParquet(folder_of(file).join(".."), vec![file.to_owned()])
            }
        } else if has("local0") {
            Self::ActsCsv(event(MEASUREMENTS[0]))
        } else if (has("var_r") || has("sp_covr")) && (has("measurement_id") || has("measurement_id_1")) {
            Self::ActsCsv(event(SPACE_POINTS[0]))
        } else if has("volume_id") && has("layer_id") && has("module_id") && !has("event") {
            Self::TrackMl(event("hits"))
        } else {
            Self::Native
        })
    }
}

fn any_has(events: &[EventFiles], stems: &[&str]) -> bool {
    events.iter().any(|event| event.find(stems).is_some())
}

fn is_of_acts(events: &[EventFiles]) -> bool {
    [MEASUREMENTS, SPACE_POINTS, OTHERS_OF_ACTS].iter().any(|stems| any_has(events, stems))
}

/// Whether these files are meant as the hits of ACTS or of TrackML.
fn has_hits(events: &[EventFiles]) -> bool {
    is_of_acts(events) || any_has(events, &["hits"])
}

/// ACTS's files of cells in a folder, or the one that `input` is. A file whose name has no number is event 0.
pub(crate) fn acts_cell_files(input: &Path) -> Result<Vec<EventFiles>> {
    let event = |number, path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let measurements = path.with_file_name(name.replace(CELLS, MEASUREMENTS[0]));
        let beside =
            (measurements != path && measurements.is_file()).then(|| (MEASUREMENTS[0].to_owned(), measurements));
        let by_stem = [(CELLS.to_owned(), path.to_owned())].into_iter().chain(beside).collect();
        EventFiles { number, prefix: PathBuf::new(), by_stem }
    };
    if is_table(input) {
        return Ok(vec![event(EventFileName::of_any_stem(input).map_or(0, |name| name.number), input)]);
    }
    let mut events = BTreeMap::new();
    for path in list(input)? {
        let Some(name) = EventFileName::of_any_stem(&path).filter(|name| name.stem == CELLS) else { continue };
        if events.insert(name.number, event(name.number, &path)).is_some() {
            return Err(Error::input(format!("another file of cells is event {} too: keep one", name.number))
                .at(path.display()));
        }
    }
    Ok(events.into_values().collect())
}

/// The events of a folder, or the one whose files have a prefix.
fn group_by_event(folder: &Path, prefix: Option<&str>) -> Result<Vec<EventFiles>> {
    let mut events = BTreeMap::new();
    for path in list(folder)? {
        let Some(name) = EventFileName::of(&path) else { continue };
        if prefix.is_some_and(|wanted| wanted != name.prefix) {
            continue;
        }
        let number = name.number;
        let new_event = || EventFiles { number, prefix: folder.join(name.prefix), by_stem: BTreeMap::new() };
        let event = events.entry(number).or_insert_with(new_event);
        if let Some(other) = event.by_stem.insert(name.stem.to_owned(), path.clone()) {
            let cause = format!("{} and {} are both event {number}: keep one", other.display(), path.display());
            return Err(Error::input(cause));
        }
    }
    Ok(events.into_values().collect())
}
