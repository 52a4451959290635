//! The parts that every SVG figure has. All styles are attributes, so a saved figure needs no style sheet.

use super::plot::Style;
use super::scale::Scale;
use super::text::escape;

pub const WIDTH: f64 = 520.0;
pub const RIGHT: f64 = WIDTH - 18.0;
/// Room under a frame for its labels.
pub const FOOT: f64 = 50.0;
pub const LABEL_SIZE: f64 = 14.0;
pub const AXIS_TITLE_SIZE: f64 = 16.0;
const NOTE_SIZE: f64 = 12.5;
const LINE_HEIGHT: f64 = 17.0;
/// The mean width of a character, as a share of the font's size.
const CHARACTER_WIDTH: f64 = 0.52;
const TICK_LENGTHS: [f64; 2] = [4.0, 8.0];
pub const INK: &str = "#000";
pub const GREY: &str = "#555";
/// After Okabe and Ito's palette, which the colour-blind can tell apart.
const COLOURS: [&str; 7] = ["#0b62a4", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
/// Paths from a marker's middle: a circle, a square, a triangle and a diamond.
const MARKERS: [&str; 4] = [
    "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0z",
    "m-3.4-3.4h6.8v6.8h-6.8z",
    "m0-4.2l4 7h-8z",
    "m0-4.4l4.4 4.4l-4.4 4.4l-4.4-4.4z",
];

pub fn colour(series: usize) -> &'static str {
    COLOURS[series % COLOURS.len()]
}

pub fn text_width(text: &str, size: f64) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH * size
}

/// Drops the middle of a text that is wider than `width`, since paths differ at either end.
pub fn shortened(text: &str, size: f64, width: f64) -> String {
    let (characters, room) = (text.chars().collect::<Vec<_>>(), (width / (CHARACTER_WIDTH * size)).max(3.0) as usize);
    if characters.len() <= room {
        return text.to_owned();
    }
    let kept = (room - 1) / 2;
    characters[..kept].iter().chain(&['…']).chain(&characters[characters.len() - kept..]).collect()
}

/// Escapes text, and gives pT, d0 and z0 their subscripts.
fn typeset(text: &str, size: f64) -> String {
    let is_in_word = |character: char| character.is_alphanumeric() || "_.".contains(character);
    let drop = 0.25 * size;
    let mut markup = String::new();
    // Each piece is a word and the character after it.
    for piece in text.split_inclusive(|character| !is_in_word(character)) {
        let word = piece.trim_end_matches(|character| !is_in_word(character));
        if !["pT", "d0", "z0"].contains(&word) {
            markup += &escape(piece);
            continue;
        }
        let (symbol, subscript) = word.split_at(1);
        markup += &format!("{symbol}<tspan dy=\"{drop}\" font-size=\"{}\">{subscript}</tspan>", 0.75 * size);
        let separator = piece[word.len()..].replace(' ', "\u{a0}");
        if !separator.is_empty() {
            markup += &format!("<tspan dy=\"-{drop}\">{}</tspan>", escape(&separator));
        }
    }
    markup
}

#[derive(Default)]
pub struct Canvas(String);

impl Canvas {
    /// Draws text. `attributes` go into the markup unescaped.
    pub fn text(&mut self, [x, y]: [f64; 2], size: f64, attributes: &str, text: &str) {
        self.0 += &format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size}\" {attributes}>{}</text>",
            typeset(text, size)
        );
    }

    pub fn stroke(&mut self, path: &str, colour: &str, width: f64, attributes: &str) {
        self.0 +=
            &format!("<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\" {attributes}/>");
    }

    pub fn fill(&mut self, path: &str, colour: &str, opacity: f64) {
        self.0 += &format!("<path d=\"{path}\" fill=\"{colour}\" fill-opacity=\"{opacity}\"/>");
    }

    /// The first series' markers are filled, and the others open, so that equal points both show.
    pub fn marker(&mut self, [x, y]: [f64; 2], series: usize, scale: f64, tooltip: &str) {
        let (shape, colour) = (MARKERS[series % MARKERS.len()], colour(series));
        self.0 += &format!(
            "<path d=\"M0 0{shape}\" transform=\"translate({x:.1} {y:.1}) scale({scale})\" fill=\"{colour}\" \
            fill-opacity=\"{}\" stroke=\"{colour}\" stroke-width=\"1.3\"><title>{}</title></path>",
            u8::from(series == 0),
            escape(tooltip)
        );
    }

    /// Draws the line of a series in its style.
    pub fn line(&mut self, path: &str, series: usize, style: Style) {
        match style {
            Style::Curve => self.stroke(path, GREY, 1.3, "stroke-dasharray=\"5 3\""),
            _ => self.stroke(path, colour(series), 1.4, ""),
        }
    }

    /// Draws the title, the notes and the legend from `left`, and returns the y under them.
    pub fn heading(&mut self, left: f64, title: &str, notes: &[String], legend: &[(&str, Style)]) -> f64 {
        let mut y = 22.0;
        self.text([left, y], AXIS_TITLE_SIZE, "font-weight=\"bold\"", &shortened(title, AXIS_TITLE_SIZE, RIGHT - left));
        for note in notes {
            y += LINE_HEIGHT;
            // Notes are mostly narrow digits and spaces.
            let note = shortened(note, NOTE_SIZE, 1.12 * (RIGHT - left));
            self.text([left, y], NOTE_SIZE, &format!("fill=\"{GREY}\""), &note);
        }
        let mut x = f64::INFINITY;
        for (series, &(label, style)) in legend.iter().enumerate().filter(|(_, (label, _))| !label.is_empty()) {
            const KEY_WIDTH: f64 = 26.0;
            let label = shortened(label, LABEL_SIZE, RIGHT - left - KEY_WIDTH);
            let width = KEY_WIDTH + text_width(&label, LABEL_SIZE);
            if x + width > RIGHT {
                (x, y) = (left, y + LINE_HEIGHT + 2.0);
            }
            self.line(&format!("M{x:.1} {:.1}h20", y - 5.0), series, style);
            if matches!(style, Style::Markers | Style::Line) {
                self.marker([x + 10.0, y - 5.0], series, 1.0, &label);
            }
            self.text([x + KEY_WIDTH, y], LABEL_SIZE, "", &label);
            x += width + 16.0;
        }
        y + 9.0
    }

    pub fn frame(&mut self, [left, right]: [f64; 2], [bottom, top]: [f64; 2]) {
        self.stroke(&format!("M{left:.1} {top:.1}H{right:.1}V{bottom:.1}H{left:.1}z"), INK, 1.1, "");
    }

    /// Ticks point inwards from both edges.
    pub fn x_axis(&mut self, scale: &Scale, [bottom, top]: [f64; 2], is_labelled: bool) {
        let (ticks, mut path) = (scale.ticks(55.0), String::new());
        let room = (scale.pixels[1] - scale.pixels[0]) / scale.axis.categories.len().max(1) as f64;
        for tick in ticks {
            let (x, length) = (scale.place(tick.value), TICK_LENGTHS[usize::from(tick.label.is_some())]);
            path += &format!("M{x:.1} {bottom:.1}v-{length}M{x:.1} {top:.1}v{length}");
            if let Some(label) = tick.label.filter(|_| is_labelled) {
                self.text(
                    [x, bottom + 18.0],
                    LABEL_SIZE,
                    "text-anchor=\"middle\"",
                    &shortened(&label, LABEL_SIZE, room),
                );
            }
        }
        self.stroke(&path, INK, 1.0, "");
        if is_labelled {
            let label = shortened(&scale.axis.label, AXIS_TITLE_SIZE, RIGHT - 80.0);
            self.text([scale.pixels[1], bottom + 40.0], AXIS_TITLE_SIZE, "text-anchor=\"end\"", &label);
        }
    }

    pub fn y_axis(&mut self, scale: &Scale, [left, right]: [f64; 2]) {
        let (mut path, mut grid) = (String::new(), String::new());
        // A low panel needs closer labels to be sure of two.
        for tick in scale.ticks(((scale.pixels[0] - scale.pixels[1]) / 5.0).min(32.0)) {
            let (y, length) = (scale.place(tick.value), TICK_LENGTHS[usize::from(tick.label.is_some())]);
            path += &format!("M{left:.1} {y:.1}h{length}M{right:.1} {y:.1}h-{length}");
            if let Some(label) = tick.label {
                grid += &format!("M{left:.1} {y:.1}H{right:.1}");
                self.text([left - 6.0, y + 5.0], LABEL_SIZE, "text-anchor=\"end\"", &label);
            }
        }
        self.stroke(&grid, "#e4e4e4", 0.8, "");
        self.stroke(&path, INK, 1.0, "");
        let [bottom, top] = scale.pixels;
        let label = shortened(&scale.axis.label, AXIS_TITLE_SIZE, 1.1 * (bottom - top));
        self.text([-top, 15.0], AXIS_TITLE_SIZE, "text-anchor=\"end\" transform=\"rotate(-90)\"", &label);
    }

    pub fn finish(self, title: &str, height: f64) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height:.0}\" \
            width=\"{WIDTH}\" height=\"{height:.0}\" font-family=\"Helvetica, Arial, sans-serif\" \
            role=\"img\" aria-label=\"{}\">\
            <rect width=\"{WIDTH}\" height=\"{height:.0}\" fill=\"#fff\"/>{}</svg>",
            escape(title),
            self.0
        )
    }
}
