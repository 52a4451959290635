//! Keeping text as text in HTML, SVG, scripts and CSV, and writing numbers.

use serde_json::Value;

const SIGNIFICANT_DIGITS: i32 = 4;
/// Numbers outside these powers of ten are written with an exponent.
const PLAIN_EXPONENTS: std::ops::Range<i32> = -5..12;

/// Escapes text for the contents and quoted attributes of HTML and XML. Characters that XML forbids become U+FFFD.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            '\'' => escaped += "&#39;",
            '\n' | '\t' => escaped.push(character),
            '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Writes JSON without any `<`, so that no string in it can end the script or open a comment.
pub(super) fn json_in_script(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
pub(super) fn csv_text(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    format!("\"{}{}\"", if is_formula { "'" } else { "" }, text.replace('"', "\"\""))
}

/// Writes a count with its noun, such as `1 event` or `2 events`.
pub fn count_of(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes a size in B, kB, MB or GB.
pub fn bytes(count: f64) -> String {
    match [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| count >= *unit) {
        Some((unit, name)) => format!("{} {name}", number(count / unit)),
        None => format!("{count:.0} B"),
    }
}

/// Writes three significant digits, with trailing zeros. A larger number keeps its whole integer part.
pub fn significant(value: f64) -> String {
    let exponent = if value.is_normal() { value.abs().log10().floor() as i32 } else { 0 };
    format!("{value:.*}", (2 - exponent).clamp(0, 12) as usize)
}

/// Writes four significant digits without trailing zeros. A larger number keeps its whole integer part.
pub fn number(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return if value == 0.0 { "0" } else { "-" }.to_owned();
    }
    let exponent = value.abs().log10().floor() as i32;
    if !PLAIN_EXPONENTS.contains(&exponent) {
        return format!("{value:.*e}", SIGNIFICANT_DIGITS as usize - 1);
    }
    let text = format!("{value:.*}", (SIGNIFICANT_DIGITS - 1 - exponent).max(0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}
