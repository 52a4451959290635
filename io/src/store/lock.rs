//! Keeps two runs from writing the same files. The system frees the lock of a process that is killed.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use helixa_core::{Error, Result};

use crate::disk::{is_there, sync_folder};
use crate::format::cannot_write;

/// A folder that this run writes in. If it was made for that and stays empty, it goes with the lock.
pub struct Lock {
    path: PathBuf,
    file: Option<File>,
    /// From the inside out.
    made: Vec<PathBuf>,
}

impl Lock {
    /// Fails if another run holds the folder for the same `purpose`.
    pub fn take(folder: &Path, purpose: &str) -> Result<Self> {
        Self::acquire(folder, purpose, File::try_lock)
    }

    /// For a lock that nobody holds for long.
    pub(super) fn wait_for(folder: &Path, purpose: &str) -> Result<Self> {
        Self::acquire(folder, purpose, |file| file.lock().map_err(TryLockError::Error))
    }

    fn acquire(folder: &Path, purpose: &str, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        let path = folder.join(format!(".helixa-{purpose}.lock"));
        let made: Vec<_> = folder.ancestors().take_while(|folder| !is_there(folder)).map(Path::to_owned).collect();
        let mut taken = Self { path, file: None, made };
        fs::create_dir_all(folder).map_err(|error| cannot_write(folder, error))?;
        taken.made.iter().for_each(|made| sync_folder(&made.join("..")));
        while taken.file.is_none() {
            // Windows cannot lock a file that is opened only to append.
            let file = File::options().create(true).write(true).truncate(false).open(&taken.path);
            let file = file.map_err(|error| cannot_write(folder, error))?;
            // Any other error means a file system without locks, which must stay usable.
            if let Err(TryLockError::WouldBlock) = lock(&file) {
                let cause = "another run is writing here; wait for it, or choose another folder with -o";
                return Err(Error::input(cause).at(folder.display()));
            }
            // Its last holder may have removed the file since it was opened.
            taken.file = Some(file).filter(|file| has_name(file, &taken.path));
        }
        Ok(taken)
    }
}

#[cfg(unix)]
fn has_name(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().ok().is_none_or(|open| Some((open.dev(), open.ino())) == crate::disk::identity(path))
}

#[cfg(not(unix))]
fn has_name(_: &File, path: &Path) -> bool {
    path.exists()
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(_held) = self.file.take() {
            let _ = fs::remove_file(&self.path);
        }
        self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
