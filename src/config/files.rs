//! Which files the settings came from.

use std::path::PathBuf;

use toml::Table;

use super::document::PATHS;
use super::{Change, Config};

impl Config {
    /// The TOML files that were read so far, and the files that they or the changes name.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (path, text) in &self.files {
            let document: Table = text.parse().unwrap_or_default();
            let named = PATHS.iter().filter_map(|[section, key]| document.get(*section)?.get(key)?.as_str());
            paths.extend(named.map(|name| path.with_file_name("").join(name)).chain([path.clone()]));
        }
        for (key, Change::Set(value) | Change::Merge(value)) in &self.changes {
            let named = PATHS.iter().filter_map(|path| match key.split_once('.') {
                Some(parts) => Some(value).filter(|_| parts == (*path).into()),
                None => value.get(path[1]).filter(|_| key == path[0]),
            });
            paths.extend(named.filter_map(|name| name.as_str()).map(PathBuf::from));
        }
        paths
    }
}
