//! Settings that are absurd, hidden or ignored.

use std::collections::BTreeMap;

use helixa_core::ErrorKind;
use toml::Value;

use super::edges::assert_all_found;
use super::events::{Event, PLAIN, Particle, spray};
use super::explosions::is_work_limit;
use super::subject::{
    Product, Subject, for_chains_of_every_kind, for_every_chain, planar_subjects, subject, subjects, timed_planes,
};
use crate::common::{cpu, gpu};

/// Every key of a chain with its value, if it has one, and with the keys of tables in it.
fn keys_of(subject: &Subject) -> Vec<(String, Option<Value>)> {
    let mut keys = Vec::new();
    for section in &subject.settings {
        for (key, _) in section.docs {
            let path = format!("{}.{key}", section.section);
            match section.values.get(*key) {
                Some(Value::Table(table)) => {
                    keys.extend(table.iter().map(|(key, value)| (format!("{path}.{key}"), Some(value.clone()))))
                }
                value => keys.push((path, value.cloned())),
            }
        }
    }
    keys
}

#[test]
fn an_absurd_value_is_refused_by_its_key_or_does_no_harm() {
    let may_be_negative = |key: &str| key.ends_with("_score") || key.ends_with("_evidence");
    for_chains_of_every_kind(|subject| {
        let is_planar = subject.has_stage("plane_search");
        let event =
            [if is_planar { subject.busy[0].filter(|row| row < 200) } else { Event::short(subject, spray(3, 1), 80) }];
        for (key, _) in keys_of(subject) {
            for (key, value) in [(&key, "nan"), (&key, "-1"), (&key, "0"), (&format!("{key}x"), "1")] {
                match subject.with(&[format!("{key}={value}")]).try_slot(&cpu(), &subject.outputs) {
                    Err(error) => assert!(
                        error.kind() == ErrorKind::Input && error.to_string().contains(key.as_str()),
                        "{key}={value}: {error}"
                    ),
                    Ok(mut slot) => {
                        assert!(value == "0" || (value == "-1" && may_be_negative(key)), "{key}={value} is accepted");
                        subject.run(&mut slot, &event);
                    }
                }
            }
        }
    });
}

/// Values that are far from a setting's own.
fn other_values(key: &str, value: Option<&Value>) -> Vec<String> {
    let stated = match key {
        "hit_index.ignore_sizes_on_odd_staves" => "['B1', 'B2']",
        "doublets.pairs" => {
            "[{inner='B1',outer='B2',max_dphi=0.1,z=[-400,400],max_dr=99},{inner='B2',outer='B3',max_dphi=0.1,z=[-400,400],max_dr=99}]"
        }
        "fit.method" => "riemann",
        "fit.material" => "uniform",
        "quality.max_chi2_polynomial" => "[0.5, 0, 0, 0]",
        "follow.passes" => "[{min_pt=2}]",
        "tpc_tracklets.waves" => "[{min_length=70}]",
        "planes.exclude" => "['S9']",
        "planes.passes" => "[{min_score=40}]",
        "vertex.method" => "dbscan",
        _ => "",
    };
    let mut factors = [0.02, 30.0, 0.5, 2.0, 1e-4, 1e4, 1.1, -30.0];
    if stage_of(key) == "plane_search" {
        // The mild ones come first, since far wider windows take more loops than a software driver allows.
        factors.rotate_left(2);
    }
    let scaled = |value: f64| factors.map(|factor| factor * if value == 0.0 { 1.0 } else { value });
    match value {
        None if key == "fit.detailed" => vec!["true".to_owned()],
        None if key == "kalman.particle" => vec!["proton".to_owned()],
        Some(Value::Boolean(flag)) => vec![(!flag).to_string()],
        Some(Value::Integer(number)) => {
            [1.0, 0.0].into_iter().chain(scaled(*number as f64)).map(|value| format!("{value:.0}")).collect()
        }
        Some(Value::Float(_)) | None => {
            scaled(value.and_then(Value::as_float).unwrap_or(1.0)).map(|value| format!("{value:?}")).to_vec()
        }
        Some(_) => vec![stated.to_owned()],
    }
}

fn stage_of(key: &str) -> &str {
    match key.split('.').next().unwrap() {
        "pass" | "kalman" => "follow",
        "loopers" => "kalman_fit",
        "confirmation" => "seeds",
        "vertex" | "adaptive" => "vertices",
        "secondary" => "secondary_vertices",
        "vertex_tracks" => "load_tracks",
        "tpc" => "tpc_links",
        "planes" | "scattering" => "plane_search",
        section => section,
    }
}

#[test]
fn every_setting_changes_the_results_of_some_chain_on_both_backends() {
    // `explosions` and `planes` reach the work limits, and `vertexing` holds the fused kernel to the same output.
    let is_held_elsewhere = |key: &str| key == "vertex.fused" || key == "planes.max_tests" || is_work_limit(key);
    let (gpu, mut is_heeded) = (gpu(), BTreeMap::new());
    let jets = [
        "collisions={signal='jets',pileup=0}",
        "jets={pt_min=2000,pt_max=2000,eta_max=1}",
        "physics.hit_efficiency=0.8",
    ];
    let b_jets = ["collisions={signal='jets',pileup=3}", "jets={count=10,b_fraction=1}"];
    let extended = Subject::with_all_stages("ca");
    // Some settings act only where the presets' other values give them no room.
    let variants = [
        subject("seeds-confirm").with(&["confirmation.forward.tops_outside=3", "seeds.max_r=400"]),
        subject("ca").with(&["hit_index.core_neighbours=1"]),
        subject("ca").with(&["fit.detailed=true"]),
        subject("triplet").with(&["follow.passes=[{d0=2}]"]),
        subject("triplet").with(&["follow.core_width=0.03", "follow.cores.min_pt=0.3", "follow.cores.min_score=-5"]),
        Subject { busy: subject("triplet").simulate(&jets, 0..3), ..subject("triplet").clone() },
        subject("vertices").with(&["vertex.split_chi2=0"]),
        subject("ca-patatrack").with(&["doublets.pairs.0.max_size_difference=1"]),
        Subject { busy: extended.simulate(&b_jets, 0..3), ..extended },
        Subject::with_all_stages("triplet"),
    ];
    let timed = timed_planes();
    // One event is enough for most.
    let all = || subjects().iter().chain(&variants).chain(planar_subjects()).chain([&timed]);
    for (count, subject) in [1, 3].into_iter().flat_map(|count| all().map(move |subject| (count, subject))) {
        let (events, mut usual_on_gpu) = (&subject.busy[..count], BTreeMap::new());
        let usual = subject.reconstruct(&cpu(), events);
        for (key, value) in keys_of(subject).into_iter().filter(|(key, _)| !is_held_elsewhere(key)) {
            if *is_heeded.entry(key.clone()).or_insert(false) || !subject.has_stage(stage_of(&key)) {
                continue;
            }
            let mut changed =
                other_values(&key, value.as_ref()).into_iter().map(|value| subject.with(&[format!("{key}={value}")]));
            let differs = |other: &Subject| {
                other.try_slot(&cpu(), &[]).is_ok_and(|mut slot| other.run(&mut slot, events) != usual)
            };
            let Some(changed) = changed.find(differs) else { continue };
            if let Some(placement) = gpu.as_ref().map(|gpu| subject.isolating(stage_of(&key), gpu)) {
                let usual = usual_on_gpu
                    .entry(stage_of(&key).to_owned())
                    .or_insert_with(|| subject.reconstruct(&placement, events));
                assert!(changed.reconstruct(&placement, events) != *usual, "the GPU ignores {key} in {}", subject.name);
            }
            is_heeded.insert(key, true);
        }
    }
    let idle: Vec<_> = is_heeded.iter().filter(|(_, is_heeded)| !**is_heeded).map(|(key, _)| key).collect();
    assert!(is_heeded.len() > 150, "of {} settings, these change nothing: {idle:?}", is_heeded.len());
    assert!(idle.is_empty(), "of {} settings, these change nothing: {idle:?}", is_heeded.len());
}

#[test]
fn lower_cuts_find_particles_of_150_mev() {
    let lower = [
        "doublets.min_pt=0.12",
        "links.min_pt=0.12",
        "links.reference_p=0.1",
        "quality.min_pt=0.12",
        "quality.triplet_min_pt=0.12",
        "seeds.min_pt=0.12",
    ];
    for_every_chain(|subject| {
        let usual = subject.ideal(1.0, &[]);
        let listed = usual
            .chain
            .settings
            .get("doublets")
            .and_then(|section| section.get("pairs")?.as_array())
            .map_or(0, Vec::len);
        let wide: Vec<_> = (0..listed).map(|pair| format!("doublets.pairs.{pair}.max_dphi=0.4")).collect();
        let particles = [0.15, -0.15].map(|pt| Particle { pt, cot: 0.1, ..PLAIN });
        let lowered = usual.with(&lower).with(&wide);
        assert_all_found(&lowered, &particles);
        // Only the automaton and the seeders have a default cut that is higher.
        let has_higher_cut = usual.has_stage("doublets") || usual.product == Product::Seeds;
        let outcome = usual.reconstruct(&cpu(), &[Event::of(&usual, particles)]).remove(0);
        assert_eq!(outcome.found.is_empty(), has_higher_cut, "{outcome:?}");
    });
}

#[test]
fn a_shifted_beam_and_a_reversed_field_lose_nothing() {
    for_every_chain(|subject| {
        let particle = |(index, particle): (i32, Particle)| Particle {
            pt: [0.7, -0.7, 20.0][index as usize % 3],
            z0: 20.0 * f64::from(index - 4),
            ..particle
        };
        let particles: Vec<_> = (0..).zip(spray(9, 4)).map(particle).collect();
        assert_all_found(&subject.ideal(-1.0, &["beam.x=1.5", "beam.y=-1", "beam.z=20"]), &particles);
    });
}
