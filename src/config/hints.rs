//! The usual causes of an error in TOML, which the parser's own messages do not name.

const SMART_QUOTES: [char; 5] = ['\u{2018}', '\u{2019}', '\u{201c}', '\u{201d}', '\u{201e}'];
const PLAIN_QUOTES: &str = "use plain quotes, \" or ', not typographic ones";
const DECIMAL_POINT: &str = "write a decimal point, not a comma";
const SMALL_BOOLEANS: &str = "write `true` and `false` in lower case";
pub const WINDOWS_PATH: &str = "a backslash within \"...\" starts an escape: write a path with / or within '...'";
/// TOML gives a key to the section above it, so these must come before any.
const TOP_KEYS: [&str; 4] = ["chain", "extends", "stages", "more_stages"];

fn is_boolean_in_capitals(word: &str) -> bool {
    ["true", "false"].iter().any(|boolean| word != *boolean && word.eq_ignore_ascii_case(boolean))
}

/// For a line that does not parse.
pub fn for_line(line: &str) -> Option<&'static str> {
    if line.trim_end().contains('\r') {
        return Some("the lines end in CR alone; save the file with LF or CRLF");
    }
    let line = line.split('#').next().unwrap_or_default();
    let has_decimal_comma = line.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']));
    let hints = [
        (line.contains(SMART_QUOTES), PLAIN_QUOTES),
        (line.contains('\u{a0}'), "replace the no-break space by a plain one"),
        (line.contains('\u{2212}'), "write a plain minus, -, not a typographic one"),
        (line.contains('\\'), WINDOWS_PATH),
        (line.starts_with("```"), "delete the lines of backticks"),
        (line.split(|letter: char| !letter.is_alphabetic()).any(is_boolean_in_capitals), SMALL_BOOLEANS),
        (has_decimal_comma, DECIMAL_POINT),
    ];
    hints.into_iter().find_map(|(applies, hint)| applies.then_some(hint))
}

/// For the message on a key or a value that is TOML, but no setting's.
pub fn for_message(message: &str) -> Option<&'static str> {
    let between = |start: &str, end: char| message.split_once(start)?.1.split(end).next();
    let text = between("invalid type: string \"", '"');
    let unknown = message.split_once("unknown ").and_then(|(_, rest)| rest.split('`').nth(1));
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let hints = [
        (message.contains(SMART_QUOTES), PLAIN_QUOTES),
        (text.is_some_and(is_boolean_in_capitals), SMALL_BOOLEANS),
        (text.is_some_and(is_number), "write a number without quotes, and with a digit on each side of its point"),
        (text.is_some_and(|text| is_number(&text.replace(',', "."))), DECIMAL_POINT),
        (unknown.is_some_and(|name| name.contains(char::is_uppercase)), "names are in lower case"),
        (text.is_some() && message.contains("expected f64"), "write a plain number, in mm, GeV, T or rad"),
        (message.contains("map, expected a sequence"), "start each entry of a list with double brackets, [[name]]"),
        (unknown.is_some_and(|name| TOP_KEYS.contains(&name)), "move this key above the first [section] of the file"),
    ];
    hints.into_iter().find_map(|(applies, hint)| applies.then_some(hint))
}
