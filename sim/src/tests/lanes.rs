//! The vectorised twin against the shared code, called for one particle at a time as a kernel calls it.

use bytemuck::cast;
use helixa_core::detector::{Description, Detector};
use helixa_shaders::simulation::digitise::Deposit;
use helixa_shaders::simulation::digitise::digitise;
use helixa_shaders::simulation::follow::{follow_particle, not_yet_begun};
use helixa_shaders::simulation::history::{Birth, Crossing};

use super::navigation::DETECTOR;
use crate::Scenario;
use crate::history::{EventHistory, Lists, Records};
use crate::model::Model;
use crate::readout::{DepositList, Readout};
use crate::transport::Transport;
use crate::twin::emitters;

/// More particles than are in flight at once, with every effect and with much noise.
const SCENARIO: &str = "collisions.pileup = 12\nphysics.noise = 0.5";
const FIELD_MAP: &str =
    "field.map = { r = [0, 400], z = [-450, 450], br = [[0, 0], [-0.3, 0.3]], bz = [[2, 3], [1, 2]] }";
const SOLENOID: &str = "field.solenoid = { strength = 3, half_length = 250, radius = 200 }";

/// The test detector with material, in each kind of field.
fn models() -> [Model; 3] {
    let scenario = Scenario::from_toml(&SCENARIO.parse().unwrap()).unwrap();
    [SOLENOID, FIELD_MAP, "field.uniform = 3"].map(|field| {
        let text = DETECTOR.replace("material = 0", "material = 0.03").replace(SOLENOID, field);
        Model::new(&Detector::new(Description::from_toml(text.parse().unwrap()).unwrap()).unwrap(), &scenario, 5)
    })
}

fn followed(model: &Model, follow_all: impl FnOnce(&mut EventHistory)) -> Lists {
    let mut lists = Lists::default();
    let records = Records { collisions: &Default::default(), particles: &Default::default() };
    let mut history = EventHistory::new(&mut lists, records);
    emitters(model, records, 0, 0).for_each(|emitter| history.generate(model, &emitter, 0, 1));
    follow_all(&mut history);
    lists
}

fn sorted<T: Ord>(rows: impl Iterator<Item = T>) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}

/// The bits of all births and crossings, but for the links between them, which depend on the order of the work.
fn contents(lists: &Lists) -> (Vec<[u32; 24]>, Vec<[u32; 16]>) {
    let unlinked = |birth: &Birth| cast(Birth { parent: 0, sibling: 0, first_product: 0, last_crossing: 0, ..*birth });
    let crossings = lists.crossings.iter().map(|crossing| cast(Crossing { particle: 0, earlier: 0, ..*crossing }));
    (sorted(lists.births.iter().map(unlinked)), sorted(crossings))
}

#[test]
fn lanes_give_the_very_births_crossings_and_deposits_of_single_particles() {
    for model in &models() {
        let in_lanes = followed(model, |history| Transport::default().follow_all(model, history));
        let one_by_one = followed(model, |history| {
            let mut row = 0;
            while row < history.lists.births.len() {
                assert!(follow_particle(model, history, &mut not_yet_begun(row as u32), true, u32::MAX));
                row += 1;
            }
        });
        assert!(in_lanes.crossings.len() > 1000, "{}", in_lanes.crossings.len());
        assert!(contents(&in_lanes) == contents(&one_by_one), "field {}", model.field_kind);

        let (mut readout, mut expected) = (Readout::default(), DepositList::default());
        readout.digitise_modules(model, &in_lanes.crossings);
        in_lanes.crossings.iter().zip(0..).for_each(|(crossing, row)| digitise(model, &mut expected, crossing, row));
        let bits =
            |deposits: &DepositList| sorted(deposits.0.iter().map(|&deposit| cast::<Deposit, [u32; 14]>(deposit)));
        assert!(bits(&readout.deposits) == bits(&expected));
    }
}
