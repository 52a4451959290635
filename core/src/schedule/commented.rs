//! Settings as TOML with their explanations.

use std::fmt::Write;

use toml::Value;

use super::Schedule;
use crate::settings::Resolved;

/// Writes a whole chain file, with every setting's description as a comment.
pub fn commented_chain(schedule: &Schedule) -> String {
    let stages = Value::from(schedule.stages().map(|(name, _)| name).collect::<Vec<_>>());
    format!("stages = {stages}\n\n{}", commented(schedule.settings()))
}

/// Writes sections of settings as TOML, each setting below its description.
pub fn commented(sections: &[Resolved]) -> String {
    let mut text = String::new();
    for Resolved { section, values, docs } in sections {
        let _ = writeln!(text, "[{section}]");
        for (key, lines) in *docs {
            lines.iter().for_each(|line| _ = writeln!(text, "#{line}"));
            let _ = match values.get(*key) {
                Some(Value::Array(items)) if items.iter().any(Value::is_table) => {
                    writeln!(
                        text,
                        "{key} = [\n{}]",
                        items.iter().map(|item| format!("    {item},\n")).collect::<String>()
                    )
                }
                Some(value) => writeln!(text, "{key} = {value}"),
                None => writeln!(text, "# {key} is not set"),
            };
        }
        text.push('\n');
    }
    text
}
