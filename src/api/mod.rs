//! The commands as functions, on tables in memory.

mod figures;
mod input;
mod options;
mod reconstructor;
mod simulate;
mod tables;

pub use self::figures::{Figures, check_criteria, evaluate};
pub use self::input::Input;
pub use self::options::Options;
pub use self::reconstructor::Reconstructor;
pub use self::simulate::simulate;
pub use self::tables::Tables;
pub use helixa_io::format::memory::Column;
