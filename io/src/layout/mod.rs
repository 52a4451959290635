//! Which program wrote an input, told by the names and the headers of its files.

pub(crate) mod acts;
pub(crate) mod foreign_truth;
pub(crate) mod module_keys;
pub(crate) mod trackml;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::dataset::Dataset;
use crate::folder::{find_table, folder_of, is_table};
use crate::format::SUFFIXES;
use crate::format::frame::header_of;

pub const MEASUREMENTS: &[&str] = &["measurements"];
pub const SPACE_POINTS: &[&str] = &["spacepoint", "spacepoints", "spacepoint_pixel", "spacepoints_pixel"];
pub const SIMULATED_HITS: &[&str] = &["hits", "simhits"];
pub const PARTICLES: &[&str] = &["particles_simulated", "particles", "particles_initial"];
/// Files that only ACTS writes.
const OTHERS_OF_ACTS: &[&str] = &["measurement-simhit-map", "particles_simulated"];
const KNOWN: [&[&str]; 6] =
    [MEASUREMENTS, SPACE_POINTS, SIMULATED_HITS, PARTICLES, OTHERS_OF_ACTS, &["truth", "labels"]];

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

/// The Parquet files in a table's folder, with `part-9` before `part-10`.
pub fn parquet_parts(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_part = |path: &PathBuf| path.extension().is_some_and(|suffix| suffix == "parquet");
    let mut parts: Vec<_> = list(folder)?.into_iter().filter(is_part).collect();
    parts.sort_by_key(|part| part.as_os_str().len());
    if parts.is_empty() { Err(Error::input("there is no Parquet file here").at(folder.display())) } else { Ok(parts) }
}

impl Layout {
    /// Tables in memory always have helixa's layout.
    pub fn of<'a>(input: impl Into<Dataset<'a>>) -> Result<Self> {
        input.into().path().map_or(Ok(Self::Own), Self::of_path)
    }

    /// A file stands for its own event. Its other files are looked for beside it.
    fn of_path(input: &Path) -> Result<Self> {
        let (folder, only) = (folder_of(input), Some(input).filter(|input| is_table(input)));
        if !input.exists() {
            return Err(Error::input("no such file or folder").at(input.display()));
        }
        let (wanted, own_table) = (only.map(parse_name), find_table(folder, "hits"));
        if let Some(file) = only
            && wanted.flatten().is_none_or(|(.., stem)| !KNOWN.concat().contains(&stem) || stem == "hits")
        {
            let by_header = Self::by_header(file)?;
            // One of several files of an event is known by its name, whatever its header.
            if wanted.flatten().is_none_or(|(.., stem)| stem != "hits")
                || matches!(by_header, Self::Own) && !header_of(file)?.contains(&"tx".to_owned())
            {
                return Ok(by_header);
            }
        }
        let mut events = group(folder, wanted.flatten().map(|(prefix, ..)| prefix))?;
        let any_has = |events: &[EventFiles], stems: &[&str]| events.iter().any(|event| event.find(stems).is_some());
        if let Some(Some((_, _, stem))) = wanted
            && SPACE_POINTS.contains(&stem)
        {
            events.iter_mut().for_each(|event| _ = event.by_stem.remove(MEASUREMENTS[0]));
        }
        let stems = [MEASUREMENTS, SPACE_POINTS].map(|stems| any_has(&events, stems).then_some(stems));
        let is_acts = stems.iter().any(Option::is_some) || any_has(&events, OTHERS_OF_ACTS);
        let own_table = if only.is_none() { own_table? } else { None };
        if is_acts || any_has(&events, &["hits"]) {
            if let Some(path) = own_table {
                return Err(Error::input("files of single events are beside this table: give one file, or part them")
                    .at(path.display()));
            }
            let needed = if is_acts { stems.into_iter().flatten().next().unwrap_or(MEASUREMENTS) } else { &["hits"] };
            events.iter().try_for_each(|event| event.require(needed).map(drop))?;
            Ok(if is_acts { Self::ActsCsv(events) } else { Self::TrackMl(events) })
        } else if let Some(path) = own_table {
            Self::by_header(&path)
        } else if folder.join("hits").is_dir() {
            Ok(Self::ActsParquet(folder.to_owned(), parquet_parts(&folder.join("hits"))?))
        } else if folder.canonicalize().is_ok_and(|folder| folder.ends_with("hits"))
            && let Ok(parts) = parquet_parts(folder)
        {
            Ok(Self::ActsParquet(folder.join(".."), parts))
        } else {
            Ok(Self::Own)
        }
    }

    /// A file whose name says nothing. Unless it has events of its own, it is event 0.
    fn by_header(file: &Path) -> Result<Self> {
        let header = header_of(file)?;
        let has = |name: &str| header.iter().any(|own| own == name);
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
            Self::Own
        })
    }
}

/// The events of a folder, or the one with a prefix.
fn group(folder: &Path, only: Option<&str>) -> Result<Vec<EventFiles>> {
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
