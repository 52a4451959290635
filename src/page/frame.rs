//! The HTML around every page, and writing it.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use helixa_core::{Error, Result};
use serde_json::Value;

use super::text::{escape, json_in_script};
use crate::io::cannot_write;

pub(super) const GENERATOR: &str = "helixa";
/// A page and its JSON name their generator within so many bytes.
const SIGNED_BYTES: u64 = 160;
/// The browser itself then refuses every request.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data: blob:";

/// `style`, `body` and `scripts` are trusted. The scripts find `data` in the constant `DATA`, and may call `save`.
pub struct Frame<'a> {
    pub title: &'a str,
    pub style: &'a str,
    pub body: &'a str,
    pub data: &'a Value,
    pub scripts: &'a [&'a str],
}

impl Frame<'_> {
    pub fn html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
            <meta name=\"generator\" content=\"{GENERATOR}\">\n\
            <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
            <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
            <link rel=\"icon\" href=\"data:,\">\n<title>{}</title>\n<style>\n{}{}</style>\n</head>\n<body>\n{}\n\
            <script id=\"data\" type=\"application/json\">{}</script>\n<script>\n{}\n{}</script>\n</body>\n</html>\n",
            escape(self.title),
            include_str!("frame.css"),
            self.style,
            self.body,
            json_in_script(self.data),
            include_str!("frame.js"),
            self.scripts.join("\n")
        )
    }
}

/// Fails if writing to `path` would replace anything but an earlier page or its numbers.
pub(super) fn check_is_own(path: &Path) -> Result<()> {
    let mut head = Vec::new();
    if path.is_file() {
        let read = File::open(path).and_then(|file| file.take(SIGNED_BYTES).read_to_end(&mut head));
        read.map_err(|error| Error::input(error).at(path.display()))?;
    }
    let head = String::from_utf8_lossy(&head);
    let signatures = [format!("\"generator\" content=\"{GENERATOR}\""), format!("\"generator\": \"{GENERATOR}\"")];
    if path.is_dir() || !head.is_empty() && !signatures.iter().any(|signature| head.contains(signature)) {
        return Err(Error::input("this is here already, and is not from an earlier page; choose another name")
            .at(path.display()));
    }
    Ok(())
}

/// Writes a page or its numbers, with the folders that lead to it.
pub fn write_own_file(path: &Path, text: &str) -> Result<()> {
    check_is_own(path)?;
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| cannot_write(path, error))
}
