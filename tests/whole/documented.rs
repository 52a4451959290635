//! Every setting of a chain is explained by `helixa config` and in the manual.

use std::collections::BTreeSet;

use crate::cells::rig_of_cells;
use crate::faults::subject::{Subject, planar_subjects, subjects};

const PAGES: [&str; 8] = [
    include_str!("../../docs/planes.md"),
    include_str!("../../docs/cells.md"),
    include_str!("../../docs/reconstruction.md"),
    include_str!("../../docs/following.md"),
    include_str!("../../docs/tpc.md"),
    include_str!("../../docs/vertexing.md"),
    include_str!("../../docs/timing.md"),
    include_str!("../../docs/decays.md"),
];

#[test]
fn every_setting_of_a_chain_is_explained() {
    let first_cells = PAGES.iter().flat_map(|page| page.lines()).filter_map(|line| line.split('|').nth(1));
    let tabulated: BTreeSet<_> = first_cells.flat_map(|cell| cell.split('`')).collect();
    let mut gaps = BTreeSet::new();
    for rig in subjects()
        .iter()
        .chain(planar_subjects())
        .chain([&Subject::with_all_stages("ca")])
        .map(Subject::rig)
        .chain([rig_of_cells(&[])])
    {
        let schedule = rig.chain.schedule(&rig.detector).unwrap();
        assert!(!schedule.settings().is_empty());
        for section in schedule.settings() {
            for (key, description) in section.docs {
                let key = format!("{}.{key}", section.section);
                if !description.last().is_some_and(|line| line.ends_with('.')) {
                    gaps.insert(format!("`{key}` has no description"));
                }
                if !tabulated.contains(key.as_str()) {
                    gaps.insert(format!("the manual does not list `{key}`"));
                }
            }
        }
    }
    assert!(gaps.is_empty(), "{gaps:#?}");
}
