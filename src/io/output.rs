//! An output folder. Its files get their names only when all of them are complete.

use std::fs;
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use super::run_json::{self, Contents, RunInfo};
use super::sheets::{SUBMISSION, Sheet};
use super::table_writer::TableWriter;
use super::{Format, SUFFIXES, cannot_write};

/// The suffix of a file until the run is complete.
const PARTIAL: &str = ".partial";

pub struct Output {
    folder: PathBuf,
    format: Format,
    tables: Vec<&'static str>,
    writers: Vec<TableWriter>,
    /// What an earlier run wrote here. This run replaces it.
    earlier: Vec<String>,
    /// The folders that this run has made, from the inside out.
    made: Vec<PathBuf>,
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
        let made = folder.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
        let tables = examples.iter().map(|sheet| sheet.name).collect();
        let mut output = Self { folder: folder.to_owned(), format, tables, writers: Vec::new(), earlier, made };
        for example in examples {
            let (path, format) = (output.partial(example.name), output.format_of(example.name));
            output.writers.push(TableWriter::create(path, format, example)?);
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
        self.folder.join(self.file_name(table) + PARTIAL)
    }

    fn partial_info(&self) -> PathBuf {
        self.folder.join(run_json::FILE_NAME.to_owned() + PARTIAL)
    }

    /// The sheets hold whole events. They are encoded on other threads, so an error may show later.
    pub fn write(&mut self, sheets: Vec<Sheet>) -> Result<()> {
        sheets.into_iter().try_for_each(|sheet| {
            let index = self.tables.iter().position(|table| *table == sheet.name).expect("every sheet had an example");
            self.writers[index].write(sheet)
        })
    }

    pub fn finish(mut self, mut info: RunInfo) -> Result<()> {
        self.writers.iter_mut().try_for_each(TableWriter::end_rows)?;
        self.writers.drain(..).try_for_each(TableWriter::finish)?;
        info.files = self.tables.iter().map(|table| self.file_name(table)).collect();
        // A full disk must show before anything of an earlier run is touched.
        let path = self.folder.join(run_json::FILE_NAME);
        let text = serde_json::to_string_pretty(&info).map_err(|error| cannot_write(&path, error))?;
        fs::write(self.partial_info(), text + "\n").map_err(|error| cannot_write(&self.partial_info(), error))?;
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
        fs::rename(self.partial_info(), &path).map_err(|error| cannot_write(&path, error))
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.writers.clear();
        // After `finish` there is no partial file and no empty folder. After a failure they are of no use.
        let partials = self.tables.iter().map(|table| self.partial(table)).chain([self.partial_info()]);
        partials.for_each(|path| drop(fs::remove_file(path)));
        self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
