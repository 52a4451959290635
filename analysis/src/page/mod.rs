//! Self-contained HTML pages that work offline, with their numbers as JSON.
//!
//! Callers give plain text and data. Only this module makes markup, and it escapes everything that it is given.

mod bars;
mod canvas;
mod draw;
mod frame;
mod plot;
mod scale;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;

use helixa_core::{Error, Result};
use helixa_io::store::{Document, Target};
use serde::Serialize;
use serde_json::{Map, Value, json};

pub use self::bars::Bars;
pub use self::draw::ASPECT_RATIO;
pub use self::frame::Frame;
pub use self::plot::{Axis, Plot, Point, Series, Style};
pub use self::table::{Cell, Table};
pub use self::text::{bytes, count_of, escape, number, significant};

const FORMAT_VERSION: u32 = 1;
/// A plot has colours for this number of things that are compared, and one to spare.
pub const MAX_OVERLAID: usize = 6;

/// A headline figure.
pub struct Card {
    pub label: String,
    pub value: String,
    pub detail: String,
}

/// A document of sections, filled from top to bottom.
pub struct Page {
    title: String,
    subtitle: String,
    sections: Vec<String>,
    body: String,
    numbers: Map<String, Value>,
}

impl Page {
    pub fn new(title: impl Into<String>, subtitle: impl Into<String>) -> Self {
        let (title, subtitle): (String, String) = (title.into(), subtitle.into());
        let (sections, body, numbers) = Default::default();
        let mut page = Self { title: title.clone(), subtitle: subtitle.clone(), sections, body, numbers };
        page.data("generator", frame::GENERATOR).data("format_version", FORMAT_VERSION);
        page.data("program_version", env!("CARGO_PKG_VERSION"));
        page.data("title", title).data("subtitle", subtitle);
        page
    }

    /// Adds a heading, which the page's menu links to.
    pub fn section(&mut self, title: &str) -> &mut Self {
        self.sections.push(title.to_owned());
        self.push(format!("<h2 id=\"section-{}\">{}</h2>", self.sections.len(), escape(title)))
    }

    pub fn paragraph(&mut self, text: &str) -> &mut Self {
        self.push(format!("<p>{}</p>", escape(text)))
    }

    pub fn warning(&mut self, text: &str) -> &mut Self {
        self.push(format!("<p class=\"warning\">{}</p>", escape(text)))
    }

    pub fn cards(&mut self, cards: &[Card]) -> &mut Self {
        let card = |Card { label, value, detail }: &Card| {
            format!(
                "<div><span>{}</span><b>{}</b><small>{}</small></div>",
                escape(label),
                escape(value),
                escape(detail)
            )
        };
        self.push(format!("<div class=\"cards\">{}</div>", cards.iter().map(card).collect::<String>()))
    }

    /// Adds text in a fixed-width font, folded away under its title.
    pub fn listing(&mut self, title: &str, text: &str) -> &mut Self {
        self.push(format!("<details><summary>{}</summary><pre>{}</pre></details>", escape(title), escape(text)))
    }

    /// Adds a plot, whose numbers go into the JSON as `plots.NAME`. Consecutive plots stand side by side.
    pub fn plot(&mut self, plot: &Plot) -> &mut Self {
        self.add_to_json("plots", &plot.name, json!(plot)).figure(&plot.name, &plot.svg())
    }

    /// Adds a plot whose many points are of no use as numbers.
    pub fn drawing(&mut self, plot: &Plot) -> &mut Self {
        self.figure(&plot.name, &plot.svg())
    }

    /// Adds a bar chart, whose numbers go into the JSON as `bars.NAME`.
    pub fn bars(&mut self, bars: &Bars) -> &mut Self {
        self.add_to_json("bars", &bars.name, json!(bars)).figure(&bars.name, &bars.svg())
    }

    /// Adds a table, whose cells go into the JSON as `tables.NAME`.
    pub fn table(&mut self, table: &Table) -> &mut Self {
        self.add_to_json("tables", &table.name, table.json()).push(table.html())
    }

    /// Adds a key to the JSON alone.
    pub fn data(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.numbers.insert(key.to_owned(), json!(value));
        self
    }

    fn add_to_json(&mut self, kind: &str, name: &str, value: Value) -> &mut Self {
        self.numbers.entry(kind).or_insert_with(|| json!({}))[name] = value;
        self
    }

    fn figure(&mut self, name: &str, svg: &str) -> &mut Self {
        self.push(format!(
            "<figure data-name=\"{}\">{svg}<button class=\"save-svg\">Save SVG</button></figure>",
            escape(name)
        ))
    }

    fn push(&mut self, markup: String) -> &mut Self {
        self.body += &markup;
        self.body.push('\n');
        self
    }

    pub fn json(&self) -> Value {
        self.numbers.clone().into()
    }

    pub fn html(&self) -> String {
        let link = |(title, number): (&String, usize)| format!("<a href=\"#section-{number}\">{}</a>", escape(title));
        let body = format!(
            "<header><h1>{}</h1><p>{}</p></header>\n<nav>{}<button id=\"save-json\">Save JSON</button></nav>\n\
            <main>\n{}</main>",
            escape(&self.title),
            escape(&self.subtitle),
            self.sections.iter().zip(1..).map(link).collect::<String>(),
            self.body
        );
        let (style, scripts) = (include_str!("page.css"), &[include_str!("page.js")]);
        Frame { title: &self.title, style, body: &body, data: &self.json(), scripts }.html()
    }

    /// Returns the page's file, and the file beside it that has its numbers and the suffix `.json`.
    pub fn targets(path: &Path) -> Result<[Target; 2]> {
        let numbers = path.with_extension("json");
        if numbers == path {
            let cause = "the page is HTML, and its JSON goes beside it; give a name such as page.html";
            return Err(Error::input(cause).at(path.display()));
        }
        Ok([Frame::target(path), Target::new(numbers, format!("{{\n  \"generator\": \"{}\"", frame::GENERATOR))])
    }

    pub fn documents(&self, path: &Path) -> Result<Vec<Document>> {
        Ok(Self::targets(path)?.into_iter().zip([self.html(), format!("{:#}\n", self.json())]).collect())
    }
}
