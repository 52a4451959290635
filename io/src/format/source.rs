//! Where the bytes of a table come from, and what kind of file they are.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use helixa_core::{Error, Result, reading};

/// A pipe is held in memory, because a table may have to be read twice.
const MAX_PIPED_GIB: u64 = 1;
const PARQUET_SIGNATURE: &[u8] = b"PAR1";
/// Enough to tell all of [`OTHER_FORMATS`].
const SIGNATURE_BYTES: u64 = 16;

const UNPACK: &str = "unpack it first, since helixa only unpacks CSV from gzip";
const CONVERT: &str = "save the table as Parquet or CSV, for example with pandas";

/// Files that people take for tables: how they start, what they are, and what to do with them.
const OTHER_FORMATS: [(&[u8], &str, &str); 18] = [
    (
        b"root\0",
        "a ROOT file",
        "save its tree as Parquet: `awkward.to_parquet(uproot.open(FILE)[TREE].arrays(), NAME)`",
    ),
    (b"ARROW1", "a Feather (Arrow IPC) file", CONVERT),
    (b"FEA1", "a Feather file", CONVERT),
    (b"\x89HDF", "an HDF5 file", CONVERT),
    (b"\x93NUMPY", "a NumPy array", CONVERT),
    (b"\x80\x04\x95", "a Python pickle", CONVERT),
    (b"\x80\x05\x95", "a Python pickle", CONVERT),
    (b"SQLite format", "an SQLite database", CONVERT),
    (b"<?xml", "an XML file", CONVERT),
    (b"{\"", "a JSON file", CONVERT),
    (b"[{", "a JSON file", CONVERT),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"),
    (b"PK\x03\x04", "a zip archive or a spreadsheet's workbook", "unpack it, or save the sheet as CSV"),
    (b"\xfd7zXZ", "compressed with xz", UNPACK),
    (b"BZh", "compressed with bzip2", UNPACK),
    (b"\x28\xb5\x2f\xfd", "compressed with Zstandard", UNPACK),
    (PARQUET_SIGNATURE, "a gzipped Parquet file", UNPACK),
    (b"HepMC::", "a HepMC event record", "give it to `helixa simulate` as `--set hepmc.signal=FILE`"),
];

/// Whether a path is a pipe, such as `/dev/stdin` or the shell's `<(...)`, which can be read only once.
pub fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    let is_fifo = |kind| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_fifo = |_| false;
    path.metadata().is_ok_and(|metadata| is_fifo(metadata.file_type()))
}

/// A file or a folder of parts, or all that a pipe has delivered.
#[derive(Clone)]
pub struct Source {
    pub(super) path: PathBuf,
    piped: Option<Bytes>,
}

impl Source {
    /// Reads a pipe to its end. A file is opened only when its bytes are needed.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let mut source = Self { path: path.to_owned(), piped: None };
        if is_pipe(path) {
            let (mut bytes, limit) = (Vec::new(), MAX_PIPED_GIB << 30);
            let outcome = File::open(path).and_then(|pipe| pipe.take(limit).read_to_end(&mut bytes));
            if outcome.map_err(|error| source.error(error))? as u64 == limit {
                let cause = format!("this pipe has reached the limit of {MAX_PIPED_GIB} GiB; save its data as a file");
                return Err(source.error(cause));
            }
            source.piped = Some(bytes.into());
        }
        Ok(source)
    }

    pub(super) fn error(&self, cause: impl Display) -> Error {
        Error::input(cause).at(self.path.display())
    }

    pub(super) fn piped(&self) -> Option<&Bytes> {
        self.piped.as_ref()
    }

    /// The size in bytes.
    pub(super) fn size(&self) -> io::Result<u64> {
        match &self.piped {
            Some(bytes) => Ok(bytes.len() as u64),
            None => Ok(self.path.metadata()?.len()),
        }
    }

    /// Up to `length` bytes from `start`, in one read.
    pub(super) fn bytes_at(&self, start: u64, length: u64) -> io::Result<Bytes> {
        let size = self.size()?;
        let range = start.min(size) as usize..start.saturating_add(length).min(size) as usize;
        if let Some(bytes) = &self.piped {
            return Ok(bytes.slice(range));
        }
        let mut file = File::open(&self.path)?;
        let mut bytes = Vec::with_capacity(range.len());
        file.seek(SeekFrom::Start(range.start as u64))?;
        file.take(range.len() as u64).read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    /// All bytes, unpacked if they are gzipped.
    pub(super) fn unpacked(&self) -> Result<Box<dyn BufRead + Send>> {
        match &self.piped {
            Some(bytes) => reading::unpacked(Box::new(Cursor::new(bytes.clone()))).map_err(|error| self.error(error)),
            None => reading::open(&self.path),
        }
    }

    /// Whether this is Parquet, by its first bytes or else by its name. Anything else is read as text.
    pub(super) fn is_parquet(&self) -> Result<bool> {
        if self.path.is_dir() {
            return Ok(true);
        }
        let start = self.bytes_at(0, SIGNATURE_BYTES).map_err(|error| self.error(error))?;
        if start.starts_with(PARQUET_SIGNATURE) {
            return Ok(true);
        }
        self.refuse_other_formats(&start)?;
        Ok(has_parquet_suffix(&self.path))
    }

    /// Says what a file is that starts with these bytes, if it is a well-known kind that helixa does not read.
    pub(super) fn refuse_other_formats(&self, start: &[u8]) -> Result<()> {
        match OTHER_FORMATS.iter().find(|(signature, ..)| start.starts_with(signature)) {
            Some((_, what, cure)) => Err(self.error(format!("this is {what}, which helixa does not read; {cure}"))),
            None => Ok(()),
        }
    }
}

pub fn has_parquet_suffix(path: &Path) -> bool {
    let suffix = path.extension().unwrap_or_default();
    ["parquet", "parq", "pq"].iter().any(|known| suffix.eq_ignore_ascii_case(known))
}
