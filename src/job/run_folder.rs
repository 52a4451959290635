//! The layout of the folder that `run` writes.

use std::path::{Path, PathBuf};

use helixa_analysis::page::Page;

pub const SIMULATION: &str = "sim";
pub const RECONSTRUCTION: &str = "reco";
pub const REPORT: &str = "report.html";
pub const LAYERS_PAGE: &str = "residuals.html";

/// The simulation and the reconstruction in a folder, if `run` wrote it.
pub fn parts_of_run(folder: &Path) -> Option<[PathBuf; 2]> {
    let parts = [SIMULATION, RECONSTRUCTION].map(|part| folder.join(part));
    parts.iter().all(|part| part.is_dir()).then_some(parts)
}

/// The reports that new tables in this folder would outdate. The folder may be a part of a run.
pub fn reports_on(folder: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(run) = folder.parent()
        && parts_of_run(run).is_some_and(|parts| parts.iter().any(|part| part == folder))
    {
        folders.extend([run.to_owned(), run.join(RECONSTRUCTION)].into_iter().filter(|other| other != folder));
    }
    folders.push(folder.to_owned());
    let targets = folders.iter().flat_map(|folder| [REPORT, LAYERS_PAGE].map(|page| folder.join(page)));
    let targets = targets.flat_map(|page| Page::targets(&page)).flatten();
    targets.filter(|target| target.holds_ours()).map(|target| target.path).collect()
}
