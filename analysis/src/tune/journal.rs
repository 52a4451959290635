//! The file of trials, from which a search resumes: a line of JSON for its setup, and one for each trial.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};
use helixa_io::format::cannot_write;
use helixa_io::store::{Document, Fingerprint, Guard, Target};
use serde_json::{Value, json};

use super::{CHAIN_FILE, Trial};

const FILE_NAME: &str = "trials.jsonl";
/// A search that replaces another keeps its trials in this file until it ends.
const REPLACING_NAME: &str = "new-trials.jsonl.partial";
const FORMAT_VERSION: u32 = 1;

/// Where a search is kept. The caller holds the folder's lock.
pub struct Store<'a> {
    pub folder: &'a Path,
    pub guard: &'a Guard,
    /// If set, any search with the same setup is continued, whether it has finished or not.
    pub resume: bool,
    /// Without `resume`, only an unfinished search with the same fingerprint goes on.
    pub fingerprint: Fingerprint,
    /// This is called with the number of trials that are taken over.
    pub on_resume: &'a dyn Fn(usize),
}

/// Fails if the folder has a finished search that the next could neither take over nor replace.
pub fn check_journal(folder: &Path, guard: &Guard, resume: bool) -> Result<()> {
    guard.spare_inputs([FILE_NAME, REPLACING_NAME].map(|name| folder.join(name)))?;
    let is_finished = [FILE_NAME, CHAIN_FILE].iter().all(|name| folder.join(name).exists());
    if is_finished && !resume && !guard.force { Err(occupied(folder)) } else { Ok(()) }
}

fn occupied(folder: &Path) -> Error {
    let cause = "an earlier search is here: give `--resume`, `--force` to replace it, or another folder with -o";
    Error::input(cause).at(folder.join(FILE_NAME).display())
}

impl Store<'_> {
    /// Returns the file to write to, and the text that it already holds of this search.
    fn choose(&self, header: &Value) -> Result<(PathBuf, String)> {
        let [usual, replacing] = [FILE_NAME, REPLACING_NAME].map(|name| self.folder.join(name));
        let read = |path: &Path| fs::read_to_string(path).map_err(|error| Error::input(error).at(path.display()));
        let first_line = format!("{header}\n");
        let is_same = |text: &String| text.starts_with(&first_line) || first_line.starts_with(text);
        if !usual.exists() {
            return Ok((usual, String::new()));
        }
        if self.resume {
            return read(&usual).map(|text| (usual, text));
        }
        match read(&usual).ok().filter(|text| is_same(text) && !self.folder.join(CHAIN_FILE).exists()) {
            Some(text) => Ok((usual, text)),
            None if self.guard.force => {
                Ok((replacing.clone(), read(&replacing).ok().filter(is_same).unwrap_or_default()))
            }
            None => Err(occupied(self.folder)),
        }
    }
}

pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Opens the file, and returns the trials that it has. `setup` is an object of all that they depend on.
    pub fn open(store: &Store, setup: &Value, parameter_count: usize) -> Result<(Self, Vec<Trial>)> {
        let header = json!({ "format_version": FORMAT_VERSION, "setup": setup, "fingerprint": store.fingerprint });
        let (path, text) = store.choose(&header)?;
        // An interrupted search may have left half a line.
        let complete_lines = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
        let at = |line: usize| format!("{}:{line}", path.display());
        if complete_lines.is_empty() && !header.to_string().starts_with(&text) {
            let cause = "this file does not hold the trials of this search; choose another folder with -o";
            return Err(Error::input(cause).at(at(1)));
        }
        let mut lines = complete_lines.lines().zip(1..);
        if let Some((line, number)) = lines.next() {
            check_header(line, &header).map_err(|error| error.at(at(number)))?;
        }
        let trials = lines.map(|(line, number)| {
            // The first trial, on line 2, is the unchanged chain and has no values.
            read_trial(line, if number == 2 { 0 } else { parameter_count }).map_err(|error| error.at(at(number)))
        });
        let trials = trials.collect::<Result<Vec<_>>>()?;
        if !trials.is_empty() {
            (store.on_resume)(trials.len());
        }
        // Windows cannot shorten a file that is opened only to append.
        let opened = OpenOptions::new().create(true).write(true).truncate(false).open(&path);
        let shortened = opened.and_then(|file| file.set_len(complete_lines.len() as u64));
        let file = shortened.and_then(|()| OpenOptions::new().append(true).open(&path));
        let mut journal = Self { file: file.map_err(|error| cannot_write(&path, error))?, path };
        if complete_lines.is_empty() {
            journal.add(&header)?;
        }
        Ok((journal, trials))
    }

    pub fn add(&mut self, line: &impl serde::Serialize) -> Result<()> {
        let written = self.file.write_all(format!("{}\n", json!(line)).as_bytes());
        written.and_then(|()| self.file.sync_data()).map_err(|error| cannot_write(&self.path, error))
    }

    /// Returns the trials as a document, if they are to replace those of another search.
    pub fn document(&self) -> Result<Option<Document>> {
        let target = Target::new(self.path.with_file_name(FILE_NAME), r#"{"format_version":"#);
        let text = self.path.ends_with(REPLACING_NAME).then(|| fs::read_to_string(&self.path)).transpose();
        Ok(text.map_err(|error| cannot_write(&target.path, error))?.map(|text| (target, text)))
    }

    pub fn tidy(&self) {
        let _ = fs::remove_file(self.path.with_file_name(REPLACING_NAME));
    }
}

/// A search that an earlier version stored may lack these settings. They act only in very dense events or on times,
/// or correct a bias of slow tracks, and need not stop a resume. Nor does a later key that is not set.
const LATER_SETTINGS: [&str; 9] = [
    "time_sigmas",
    "per_time_chi2",
    "max_million_tests",
    "find_jet_cores",
    "core_angle",
    "core_neighbours",
    "merged_size",
    "core_spread",
    "energy_loss",
];

fn add_later_settings(stored: &mut Value, expected: &Value) {
    if let (Some(stored), Some(expected)) = (stored.as_array_mut(), expected.as_array()) {
        return stored.iter_mut().zip(expected).for_each(|(stored, expected)| add_later_settings(stored, expected));
    }
    let (Some(stored), Some(expected)) = (stored.as_object_mut(), expected.as_object()) else { return };
    for (key, value) in expected {
        match stored.get_mut(key) {
            Some(stored_value) => add_later_settings(stored_value, value),
            None if value.is_null() || LATER_SETTINGS.contains(&key.as_str()) => {
                drop(stored.insert(key.clone(), value.clone()))
            }
            None => {}
        }
    }
}

/// An earlier version had another adaptive vertex finder. Its trials still hold unless the search concerns vertices.
fn adopt_vertex_finder(stored: &mut Value, expected: &Value) {
    let is_earlier =
        stored["settings"]["adaptive"].as_object().is_some_and(|keys| !keys.contains_key("beam_constraint"));
    let mut aims = stored
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["detector", "stages", "settings"].contains(&key.as_str()));
    let concerns_vertices = aims.any(|(_, aim)| ["vert", "adaptive"].iter().any(|word| aim.to_string().contains(word)));
    if is_earlier && !concerns_vertices {
        for section in ["vertex_tracks", "adaptive"] {
            stored["settings"][section] = expected["settings"][section].clone();
        }
    }
}

fn check_header(line: &str, expected: &Value) -> Result<()> {
    let mut header: Value = serde_json::from_str(line).map_err(Error::input)?;
    add_later_settings(&mut header, expected);
    if let Some(setup) = header.get_mut("setup") {
        adopt_vertex_finder(setup, &expected["setup"]);
    }
    if header["format_version"] != expected["format_version"] {
        return Err(Error::input(format!(
            "this is not a file of trials in format {FORMAT_VERSION}; choose another folder with -o"
        )));
    }
    match expected["setup"].as_object().into_iter().flatten().find(|(key, value)| header["setup"][key] != **value) {
        Some((key, _)) => Err(Error::input(format!(
            "this search differs in its {key}, so it cannot resume; choose another folder with -o"
        ))),
        None => Ok(()),
    }
}

fn read_trial(line: &str, values: usize) -> Result<Trial> {
    let trial: Trial = serde_json::from_str(line).map_err(Error::input)?;
    let is_valid =
        trial.values.len() == values && trial.figures.found <= trial.figures.selected && trial.figures.seconds >= 0.0;
    if is_valid {
        Ok(trial)
    } else {
        Err(Error::input("this line is not a trial of this search; remove it, or choose another folder with -o"))
    }
}
