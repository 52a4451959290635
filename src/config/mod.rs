//! From presets, files and changes to a detector, a scenario and a chain.

mod auto;
mod chain;
mod changed_keys;
mod changes;
mod definition;
mod document;
mod field_map;
mod hints;
mod lines;
mod presets;
mod registry;
mod resolver;
mod start;
mod tracking;

pub use self::auto::{AUTO, scenario_for};
pub use self::changed_keys::{ChangedKeys, leaves};
pub use self::changes::{Changes, owner_of};
pub use self::definition::Definition;
pub use self::presets::{DEFAULT_DETECTOR, DEFAULT_SCENARIO, DEFAULT_TPC, Kind};
pub use self::registry::Registry;
pub use self::resolver::Config;

/// What each key of a detector means, as TOML comments.
pub const DETECTOR_KEYS: &str = include_str!("detector_keys.txt");
