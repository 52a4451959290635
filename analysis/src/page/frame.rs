//! The HTML around every page.

use std::path::Path;

use helixa_io::store::Target;
use serde_json::Value;

use super::text::{escape, json_in_script};

pub(super) const GENERATOR: &str = "helixa";
/// With this policy, the browser itself refuses every network request.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data: blob:";

/// The parts of an HTML file, of which `style`, `body` and `scripts` go in unescaped.
///
/// The scripts find `data` in the constant `DATA`, and may call `save`.
pub struct Frame<'a> {
    pub title: &'a str,
    pub style: &'a str,
    pub body: &'a str,
    pub data: &'a Value,
    pub scripts: &'a [&'a str],
}

impl Frame<'_> {
    pub fn target(path: &Path) -> Target {
        Target::new(path, opening())
    }

    pub fn html(&self) -> String {
        format!(
            "{}\n\
            <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
            <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
            <link rel=\"icon\" href=\"data:,\">\n<title>{}</title>\n<style>\n{}{}</style>\n</head>\n<body>\n{}\n\
            <script id=\"data\" type=\"application/json\">{}</script>\n<script>\n{}\n{}</script>\n</body>\n</html>\n",
            opening(),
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

/// How every page begins.
fn opening() -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
        <meta name=\"generator\" content=\"{GENERATOR}\">"
    )
}
