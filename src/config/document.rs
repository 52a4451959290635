//! A TOML file as people save it.

use std::path::Path;

use helixa_core::reading::read_text;
use helixa_core::{Error, Result};
use toml::{Table, Value};

use super::hints;
use super::lines::{find_key, line_at};

/// Room for a detector with a field map of 300,000 nodes written out.
const MAX_MIB: u64 = 16;
/// The settings that name a file, relative to the folder of the TOML file.
pub const PATHS: [[&str; 2]; 4] = [["field", "map"], ["clusters", "masked"], ["hepmc", "signal"], ["hepmc", "pileup"]];

/// Returns the text too.
pub fn read(path: &Path) -> Result<(Table, String)> {
    let text = read_text(path, MAX_MIB)?;
    let blame =
        |byte: usize, cause: &str| Error::input(cause).at(format!("{}:{}", path.display(), line_at(&text, byte)));
    let mut document: Table = text.parse().map_err(|error: toml::de::Error| {
        let byte = error.span().map_or(0, |span| span.start);
        match text.split('\n').nth(line_at(&text, byte) - 1).and_then(hints::for_line) {
            Some(hint) => blame(byte, &format!("{}; {hint}", error.message())),
            None => blame(byte, error.message()),
        }
    })?;
    let portable = |key: &str, name: &str| {
        // What "maps\new.csv" has become.
        if name.contains(char::is_control) {
            let byte = find_key(&text, key).map_or(0, |(_, byte)| byte);
            return Err(blame(byte, &format!("`{key}` is {name:?}, but {}", hints::WINDOWS_PATH)));
        }
        if key == "extends" && name.is_empty() {
            let byte = find_key(&text, key).map_or(0, |(_, byte)| byte);
            return Err(blame(byte, &format!("`{key}` is empty; give a name, or delete this line")));
        }
        Ok(if cfg!(windows) { name.to_owned() } else { name.replace('\\', "/") })
    };
    if let Some(Value::String(name)) = document.get_mut("extends") {
        *name = portable("extends", name)?;
    }
    for [section, key] in PATHS {
        if let Some(Value::String(name)) = document.get_mut(section).and_then(|section| section.get_mut(key)) {
            let relative = portable(&format!("{section}.{key}"), name)?;
            *name = path.with_file_name("").join(relative).to_string_lossy().into_owned();
        }
    }
    Ok((document, text))
}
