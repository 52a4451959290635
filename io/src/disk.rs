//! The steps of writing that must outlast a loss of power.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use helixa_core::Result;

use crate::format::cannot_write;

const COMPARED_BYTES: u64 = 1 << 20;

/// The name of a file or folder until it is complete.
pub fn partial(path: &Path) -> PathBuf {
    path.with_added_extension("partial")
}

/// Whether anything has this name, even a broken link.
pub fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The folder of a file, also of a bare name.
pub fn folder_above(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Equal for all paths that lead to one file or folder.
#[cfg(unix)]
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
pub fn identity(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// Whether a rename can take a file out of `folder` into the one above it.
pub fn is_plain_folder(folder: &Path) -> bool {
    #[cfg(unix)]
    if identity(folder).map(|(device, _)| device) != identity(folder_above(folder)).map(|(device, _)| device) {
        return false;
    }
    !folder.is_symlink()
}

/// Removes a file, if it exists.
pub fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot_write(path, error)),
        _ => Ok(()),
    }
}

/// A new file. It never writes through a link that has its name.
pub fn create(path: &Path) -> Result<File> {
    remove_file(path)?;
    File::create_new(path).map_err(|error| cannot_write(path, error))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|error| cannot_write(to, error))
}

/// Flushes a folder's entries to the disk. An error is ignored, because not every file system can do that.
pub fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

pub fn sync_file(path: &Path) -> Result<()> {
    File::options().write(true).open(path).and_then(|file| file.sync_all()).map_err(|error| cannot_write(path, error))
}

/// Writes a file under its partial name, all the way to the disk.
pub fn write_partial(path: &Path, bytes: &[u8]) -> Result<()> {
    write_pieces_to_partial(path, &[bytes])
}

fn write_pieces_to_partial(path: &Path, pieces: &[&[u8]]) -> Result<()> {
    let mut file = create(&partial(path))?;
    pieces.iter().try_for_each(|piece| file.write_all(piece)).and_then(|()| file.sync_all()).map_err(|error| {
        let _ = fs::remove_file(partial(path));
        cannot_write(path, error)
    })
}

/// Replaces one of helixa's notes, such as a checkpoint, in one step.
pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    replace(path, &[&serde_json::to_vec(value).map_err(|error| cannot_write(path, error))?])
}

/// Replaces a file by these pieces, one after the other, in one step.
pub fn replace(path: &Path, pieces: &[&[u8]]) -> Result<()> {
    write_pieces_to_partial(path, pieces)?;
    rename(&partial(path), path).map(|()| sync_folder(folder_above(path)))
}

pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// A folder's entries in order of their names, or none if it cannot be listed.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether two files, or two folders of files, are the same byte for byte.
pub fn are_equal(first: &Path, second: &Path) -> bool {
    if first.is_dir() && second.is_dir() {
        let (ours, theirs) = (entries(first), entries(second));
        return ours.len() == theirs.len()
            && ours
                .iter()
                .zip(&theirs)
                .all(|(ours, theirs)| ours.file_name() == theirs.file_name() && are_equal(ours, theirs));
    }
    let compare = || -> std::io::Result<bool> {
        let (files, mut blocks) = ([File::open(first)?, File::open(second)?], [Vec::new(), Vec::new()]);
        if files[0].metadata()?.len() != files[1].metadata()?.len() {
            return Ok(false);
        }
        loop {
            for (file, block) in files.iter().zip(&mut blocks) {
                block.clear();
                file.take(COMPARED_BYTES).read_to_end(block)?;
            }
            if blocks[0] != blocks[1] || blocks[0].is_empty() {
                return Ok(blocks[0] == blocks[1]);
            }
        }
    };
    first.is_file() && compare().unwrap_or(false)
}
