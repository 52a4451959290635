//! The file of trials, from which a search resumes: a line of JSON for its setup, and one for each trial.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};
use serde_json::{Value, json};

use super::Trial;
use crate::io::cannot_write;

const FILE_NAME: &str = "trials.jsonl";
const FORMAT_VERSION: u32 = 1;

pub struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// With the trials that it has. `setup` is an object of all that they depend on.
    pub fn open(folder: &Path, setup: &Value, resume: bool, knobs: usize) -> Result<(Self, Vec<Trial>)> {
        let (path, header) = (folder.join(FILE_NAME), json!({ "format_version": FORMAT_VERSION, "setup": setup }));
        let text = match (path.exists(), resume) {
            (false, _) => String::new(),
            (true, true) => fs::read_to_string(&path).map_err(|error| Error::input(error).at(path.display()))?,
            (true, false) => {
                return Err(Error::input("an earlier search is here: give `--resume`, or another folder with -o")
                    .at(path.display()));
            }
        };
        // An interrupted search may have left half a line.
        let whole = &text[..text.rfind('\n').map_or(0, |end| end + 1)];
        let at = |line: usize| format!("{}:{line}", path.display());
        if whole.is_empty() && !header.to_string().starts_with(&text) {
            return Err(Error::input("this is no file of this search's trials; choose another folder").at(at(1)));
        }
        let mut lines = whole.lines().zip(1..);
        if let Some((line, number)) = lines.next() {
            check_header(line, &header).map_err(|error| error.at(at(number)))?;
        }
        let trials = lines.map(|(line, number)| {
            read_trial(line, if number == 2 { 0 } else { knobs }).map_err(|error| error.at(at(number)))
        });
        let trials = trials.collect::<Result<_>>()?;
        let opened = fs::create_dir_all(folder).and_then(|()| OpenOptions::new().create(true).append(true).open(&path));
        let file = opened.and_then(|file| file.set_len(whole.len() as u64).map(|()| file));
        let mut journal = Self { file: file.map_err(|error| cannot_write(&path, error))?, path };
        if whole.is_empty() {
            journal.add(&header)?;
        }
        Ok((journal, trials))
    }

    pub fn add(&mut self, line: &impl serde::Serialize) -> Result<()> {
        self.file.write_all(format!("{}\n", json!(line)).as_bytes()).map_err(|error| cannot_write(&self.path, error))
    }
}

fn check_header(line: &str, expected: &Value) -> Result<()> {
    let header: Value = serde_json::from_str(line).map_err(Error::input)?;
    if header["format_version"] != expected["format_version"] {
        return Err(Error::input(format!("this is no file of trials in format {FORMAT_VERSION}")));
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
    let is_sound =
        trial.values.len() == values && trial.figures.found <= trial.figures.selected && trial.figures.seconds >= 0.0;
    if is_sound { Ok(trial) } else { Err(Error::input("this is no trial of this search")) }
}
