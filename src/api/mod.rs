//! The public Rust API. Each function builds a job, and runs it on tables in memory.

mod column;
mod documents;
mod figures;
mod input;
mod options;
mod reconstructor;
mod rows;
mod setting;
mod simulator;
mod tables;

pub use helixa_analysis::report::Histogram;
pub use helixa_io::unit::Unit;

pub use self::column::Column;
pub use self::documents::{Chain, Detector, Scenario};
pub use self::figures::{Criteria, Figures, Measurement, evaluate};
pub use self::input::Input;
pub use self::options::Options;
pub use self::reconstructor::{Reconstructor, ReconstructorBuilder};
pub use self::rows::{Element, Event, Rows};
pub use self::setting::Setting;
pub use self::simulator::{Simulator, simulate};
pub use self::tables::Tables;
