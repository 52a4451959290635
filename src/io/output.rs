//! An output folder. Its files get their names only when all of them are complete.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::run_json::{self, Contents, RunInfo};
use super::sheets::{SUBMISSION, Sheet};
use super::{Format, SUFFIXES, csv_file, parquet_file};

enum Writer {
    Csv(csv_file::Writer),
    Parquet(Box<parquet_file::Writer>),
}

pub struct Output {
    folder: PathBuf,
    format: Format,
    tables: Vec<&'static str>,
    writers: Vec<Writer>,
    /// What an earlier run wrote here. This run replaces it.
    earlier: Vec<String>,
}

fn cannot_write(path: &Path, cause: impl Display) -> Error {
    Error::failure(format!("cannot write {}: {cause}", path.display()))
}

impl Output {
    /// Opens a file for each of `examples`, which give the columns. It replaces only the files of
    /// an earlier run with the same `contents`, and refuses to touch any others.
    pub fn create(folder: &Path, format: Format, contents: Contents, examples: &[Sheet]) -> Result<Self> {
        let refuse =
            |what: String| Err(Error::input(format!("{what}; choose another folder with -o")).at(folder.display()));
        if folder.is_file() {
            return refuse("this is a file".to_owned());
        }
        let earlier = match RunInfo::read(folder)? {
            Some(info) if info.contents != contents => return refuse(format!("this folder holds a {}", info.contents)),
            info => info.map_or(Vec::new(), |info| info.files),
        };
        let rivals = examples.iter().flat_map(|sheet| SUFFIXES.map(|suffix| format!("{}.{suffix}", sheet.name)));
        if let Some(name) = rivals.into_iter().find(|name| folder.join(name).exists() && !earlier.contains(name)) {
            return refuse(format!("{name} is here already, and no earlier run wrote it"));
        }
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
        let tables = examples.iter().map(|sheet| sheet.name).collect();
        let mut output = Self { folder: folder.to_owned(), format, tables, writers: Vec::new(), earlier };
        for example in examples {
            let path = output.partial(example.name);
            let file = File::create(&path).map_err(|error| cannot_write(&path, error))?;
            output.writers.push(match output.format_of(example.name) {
                Format::Csv => {
                    Writer::Csv(csv_file::Writer::create(file, example).map_err(|error| cannot_write(&path, error))?)
                }
                Format::Parquet => Writer::Parquet(Box::new(
                    parquet_file::Writer::create(file, example).map_err(|error| cannot_write(&path, error))?,
                )),
            });
        }
        Ok(output)
    }

    pub fn has(&self, table: &str) -> bool {
        self.tables.contains(&table)
    }

    fn format_of(&self, table: &str) -> Format {
        if table == SUBMISSION { Format::Csv } else { self.format }
    }

    fn file_name(&self, table: &str) -> String {
        format!("{table}.{}", self.format_of(table).suffix())
    }

    fn partial(&self, table: &str) -> PathBuf {
        self.folder.join(self.file_name(table) + ".partial")
    }

    pub fn write(&mut self, sheets: Vec<Sheet>) -> Result<()> {
        for sheet in sheets {
            let path = self.partial(sheet.name);
            let index = self.tables.iter().position(|table| *table == sheet.name).expect("every sheet had an example");
            match &mut self.writers[index] {
                Writer::Csv(writer) => writer.write(&sheet).map_err(|error| cannot_write(&path, error))?,
                Writer::Parquet(writer) => writer.write(sheet).map_err(|error| cannot_write(&path, error))?,
            }
        }
        Ok(())
    }

    pub fn finish(mut self, mut info: RunInfo) -> Result<()> {
        for (writer, table) in std::mem::take(&mut self.writers).into_iter().zip(&self.tables) {
            match writer {
                Writer::Csv(writer) => writer.finish().map_err(|error| cannot_write(&self.partial(table), error))?,
                Writer::Parquet(writer) => {
                    writer.finish().map_err(|error| cannot_write(&self.partial(table), error))?
                }
            }
        }
        info.files = self.tables.iter().map(|table| self.file_name(table)).collect();
        // Only plain names are removed, whatever an edited run.json lists.
        let is_stale = |name: &&String| {
            !info.files.contains(name) && Path::new(name).file_name().is_some_and(|own| own == name.as_str())
        };
        for name in self.earlier.iter().filter(is_stale).filter(|name| self.folder.join(name).exists()) {
            fs::remove_file(self.folder.join(name)).map_err(|error| cannot_write(&self.folder.join(name), error))?;
        }
        for (table, name) in self.tables.iter().zip(&info.files) {
            fs::rename(self.partial(table), self.folder.join(name))
                .map_err(|error| cannot_write(&self.folder.join(name), error))?;
        }
        let path = self.folder.join(run_json::FILE_NAME);
        let text = serde_json::to_string_pretty(&info).map_err(|error| cannot_write(&path, error))?;
        fs::write(&path, text + "\n").map_err(|error| cannot_write(&path, error))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // After `finish` there is none left, and after a failure they are of no use.
        self.tables.iter().for_each(|table| drop(fs::remove_file(self.partial(table))));
    }
}
