//! A particle that circles in the field is one track.

use helixa_core::hits::Hits;

use super::events::{assert_twins_agree, figures, ideal_rig, through_barrels};
use crate::adapting::barrels::Barrels;
use crate::common::{Rig, Shell, assert_within, backends, reference_data};

const SOFT_MUONS: [&str; 6] = [
    "gun.count=20",
    "gun.pt_min=0.08",
    "gun.pt_max=0.2",
    "gun.eta_min=-0.3",
    "gun.eta_max=0.3",
    "tracking.min_pt=0.06",
];

#[test]
fn a_looper_in_alice_3_is_one_track() {
    let Some(detector) = reference_data("detectors/alice3.toml") else { return };
    let gun = "gun={count=5,pt_min=0.05,pt_max=0.5,eta_min=-0.5,eta_max=0.5}";
    let muons = format!(
        "--detector {} --scenario muons --set {gun} --events 100 --criteria min_pt=0.07 --set tracking.min_pt=0.05",
        detector.display()
    );
    assert_within(&figures(&Shell::new(), &muons), &[("criteria_efficiency", 99.0, 100.0), ("duplicate", 0.0, 2.0)]);
}

/// Here d0 is coarse and the beam spot long, so that some further legs look like particles from the beam.
#[test]
fn most_further_legs_are_dropped_and_no_particle_is_lost() {
    let shell = Shell::new();
    let barrels =
        Barrels { beam_sigma_z: 100.0, ..Barrels::at(&[20.0, 40.0, 70.0, 120.0, 200.0, 300.0, 450.0, 600.0]) };
    shell.write("barrels.toml", &barrels.toml());
    let muons = format!(
        "--detector barrels.toml --scenario muons --events 20 --criteria min_pt=0 --set {}",
        SOFT_MUONS.join(" --set ")
    );
    let all_legs = figures(&shell, &format!("{muons} --set loopers.one_track=false"));
    assert_within(&all_legs, &[("duplicate", 50.0, 100.0)]);
    assert_within(&figures(&shell, &muons), &[("criteria_efficiency", 99.0, 100.0), ("duplicate", 0.0, 12.0)]);

    let mut rig = Rig::on("trackml", "triplet", &SOFT_MUONS);
    let events = rig.hits("muons", 0..5);
    assert_twins_agree(&rig, &events, 0.98);
}

/// They lie on one helix, like the two legs of a looper on either side of its perigee.
#[test]
fn two_soft_particles_that_leave_the_beam_back_to_back_stay_two() {
    let rig = ideal_rig(&[]);
    let pair = [through_barrels(&rig, 0.36, 1.0, 0.3), through_barrels(&rig, -0.36, 1.0 - std::f64::consts::PI, -0.3)];
    for placement in backends() {
        assert_eq!(rig.reconstruct(&placement, &[Hits::from_iter(pair.concat())]).tracks.n_hits.len(), 2);
    }
}
