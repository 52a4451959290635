//! Column names as people spell them.

/// People add these to a name, or leave them out: kinds of number, units and the plural.
const ENDINGS: [&str; 12] = ["id", "ids", "idx", "index", "number", "num", "nr", "no", "mm", "cm", "m", "s"];
/// What ROOT, uproot and the experiments call an event, with or without one of the [`ENDINGS`].
const NAMES_OF_EVENTS: [&str; 14] = [
    "entry", "ientry", "jentry", "ev", "iev", "nev", "ievt", "nevt", "ievent", "nevent", "eid", "trigger", "crossing",
    "bx",
];
/// A shorter word is too near to many others for a typing error to be told.
const MIN_LETTERS_FOR_A_TYPO: usize = 4;
const MIN_LETTERS_OF_AN_ABBREVIATION: usize = 3;

/// Returns helixa's spelling of a name, in which `Hit ID` is `hit_id`. It drops the `#` that NumPy writes first.
pub fn plain(name: &str) -> String {
    let words = name.trim().trim_start_matches('#').split(|letter: char| letter.is_whitespace() || letter == '"');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").replace('-', "_").to_lowercase()
}

/// A name's letters and digits, whole and without each of its [`ENDINGS`].
fn stems(name: &str) -> Vec<String> {
    let whole: String = name.chars().filter(|letter| letter.is_alphanumeric()).collect();
    let cut = ENDINGS.iter().filter_map(|ending| whole.strip_suffix(ending));
    cut.chain([&whole[..]]).filter(|stem| !stem.is_empty()).map(str::to_owned).collect()
}

fn is_abbreviation(short: &str, long: &str) -> bool {
    let mut letters = long.chars();
    short.len() >= MIN_LETTERS_OF_AN_ABBREVIATION
        && short.chars().next() == long.chars().next()
        && short.chars().all(|letter| letters.any(|next| next == letter))
}

/// Whether `found` was probably meant to be the column `name`. Both are [`plain`].
pub fn resembles(found: &str, name: &str) -> bool {
    let is_typo = |a: &str, b: &str| a.len().min(b.len()) >= MIN_LETTERS_FOR_A_TYPO && strsim::osa_distance(a, b) <= 1;
    if name == "event" && stems(found).iter().any(|stem| NAMES_OF_EVENTS.contains(&stem.as_str())) {
        return true;
    }
    let names = stems(name);
    stems(found)
        .iter()
        .any(|stem| names.iter().any(|name| stem == name || is_typo(stem, name) || is_abbreviation(stem, name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misspellings_are_told_from_other_columns() {
        let meant = [
            ("event", "event_id eventNr evt evnet Events event_number entry Entry$ ev iev evID i_evt trigger_no"),
            ("hit_id", "hitID hit hit_idx hti_id"),
            ("layer", "layer_id lyr lyaer"),
            ("module_id", "module mod_id modul_id"),
            ("sigma_u", "sigma sigmaU sig_u simga_u sigma_x sigma_u_mm"),
            ("x", "x_mm x[cm] X(m)"),
        ];
        let others = "time t r phi eta charge energy index id note particle_id volume_id event_weight layer_name tx \
            size_u subentry level_0 __index_level_0__ unnamed:_0";
        for (name, spellings) in meant {
            spellings.split(' ').for_each(|found| assert!(resembles(&plain(found), name), "{found}"));
            others.split(' ').chain([""]).for_each(|found| assert!(!resembles(found, name), "{found} for {name}"));
        }
    }
}
