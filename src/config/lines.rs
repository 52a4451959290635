//! Where a key is in the text of a TOML file.

use toml::de::{DeTable, DeValue};

pub fn line_at(text: &str, byte: usize) -> usize {
    1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
}

/// How many parts of a dotted key a TOML text has, and the byte at which the last of them starts.
pub fn find_key(text: &str, key: &str) -> Option<(usize, usize)> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut found) = (&root, None);
    for (depth, part) in key.split(['.', '[', ']']).filter(|part| !part.is_empty()).enumerate() {
        let is_named = |item: &&toml::Spanned<DeValue>| {
            item.get_ref().get("name").and_then(|name| name.get_ref().as_str()) == Some(part)
        };
        let next = match (value, part.parse::<usize>()) {
            (DeValue::Array(items), Ok(index)) => items.get(index),
            (DeValue::Array(items), Err(_)) => items.iter().find(is_named),
            _ => value.get(part),
        };
        let Some(next) = next else { break };
        (value, found) = (next.get_ref(), Some((depth, next.span().start)));
    }
    found
}
