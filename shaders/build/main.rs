//! Finds the files under `wgsl/`, links every kernel, and writes the crate's modules. `src/lib.rs` gives the rules.

mod link;
mod modules;
mod source;
mod translate;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use source::Fault;

/// The runtime itself puts the files of this folder into every kernel.
const PRELUDE: &str = "prelude";

/// A file's path below `wgsl/`, with forward slashes, and its text.
type Text = (String, String);

fn main() -> io::Result<ExitCode> {
    println!("cargo::rerun-if-changed=wgsl");
    let root = folder_from_cargo("CARGO_MANIFEST_DIR").join("wgsl");
    let mut texts = Vec::new();
    read_folder(&root, "", &mut texts)?;
    texts.sort();
    match generate(&root, &texts) {
        Ok(code) => fs::write(folder_from_cargo("OUT_DIR").join("modules.rs"), code).map(|()| ExitCode::SUCCESS),
        Err(fault) => {
            println!("cargo::error=shaders/wgsl/{fault}");
            Ok(ExitCode::FAILURE)
        }
    }
}

fn folder_from_cargo(variable: &str) -> PathBuf {
    env::var_os(variable).expect("cargo sets this variable for build scripts").into()
}

fn read_folder(folder: &Path, prefix: &str, texts: &mut Vec<Text>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{prefix}{name}");
        // Editors keep their locks and backups in hidden files.
        if name.starts_with('.') || path == PRELUDE {
            continue;
        }
        if entry.path().is_dir() {
            read_folder(&entry.path(), &format!("{path}/"), texts)?;
        } else if name.ends_with(".wgsl") || name.ends_with(".rs") {
            texts.push((path, fs::read_to_string(entry.path())?));
        }
    }
    Ok(())
}

fn generate(root: &Path, texts: &[Text]) -> Result<String, Fault> {
    let (rust, wgsl): (Vec<&Text>, Vec<&Text>) = texts.iter().partition(|(path, _)| path.ends_with(".rs"));
    let translation = translate::translate(&rust)?;
    let mut files = translation.files;
    for (path, text) in wgsl {
        files.push(source::File::parse(path, text)?);
    }
    let kernels = link::link(&files)?;
    Ok(modules::write(root, &files, &kernels, &translation.launch_structs))
}
