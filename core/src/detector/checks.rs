//! Refuses an impossible detector, and names the key that is at fault.

use std::f64::consts::{FRAC_PI_2, PI};

use super::description::{Barrel, BeamKind, Description, Disk, LayerDescription, SensorShape};
use super::{Defects, Passive, Sensor, extents};
use crate::settings::rules::{between, non_negative, positive};
use crate::settings::{Settings, check};
use crate::{Error, Result};

const MAX_LAYERS: usize = 256;
/// The limit on the staves of a barrel, the rings of a disk, and the modules of a stave or a ring.
const MAX_REPEATS: f64 = 1000.0;
/// The largest trackers have a few tens of thousands of modules.
const MAX_MODULES: f64 = 2e6;
/// Tracks would meet a module that is tilted further almost edge-on.
const MAX_TILT_RAD: f64 = 1.2;
/// The two sides of a module are glued to one support.
const MAX_STEREO_GAP_MM: f64 = 50.0;
/// This is twice the largest `defects.shift`. A larger value was meant in µm.
const MAX_ALIGNMENT_ERROR_MM: f64 = 10.0;
/// Below this, the single precision of a time is as large as its error.
const MIN_TIME_ERROR_NS: f64 = 1e-4;
/// A time that is less precise than several bunch crossings tells nothing.
const MAX_TIME_ERROR_NS: f64 = 100.0;
const MIN_SIZE_MM: f64 = 1.0;
const MAX_SIZE_MM: f64 = 10_000.0;

fn refuse(key: &str, cause: &str) -> Result<()> {
    Err(Error::input(format!("setting `{key}`: {cause}")))
}

fn check_size(key: &str, length: f64) -> Result<()> {
    check(key, length, between(MIN_SIZE_MM, MAX_SIZE_MM))
}

fn check_tilt(key: &str, angle: f64) -> Result<()> {
    check(key, angle, between(-MAX_TILT_RAD, MAX_TILT_RAD))
}

fn check_alignment_error(key: &str, error: Option<f64>) -> Result<()> {
    check(key, error, between(0.0, MAX_ALIGNMENT_ERROR_MM))
}

fn check_repeats(key: &str, count: u32) -> Result<()> {
    check(key, count, between(1.0, MAX_REPEATS))
}

pub(super) fn check_description(description: &Description) -> Result<()> {
    description.field.check()?;
    description.beam.validate()?;
    check_beam(description)?;
    description.world.validate()?;
    description.defects.validate()?;
    check_alignment_error("alignment_error", Some(description.alignment_error))?;
    check_layers_or_tpc(description)?;
    for (name, sensor) in &description.sensors {
        check_sensor(name, sensor)?;
    }
    for index in 0..description.layers.len() {
        check_layer(description, index)?;
    }
    let count = |layer: &LayerDescription| {
        layer.module_count(description) * f64::from(description.sensors[&layer.sensor].sides())
    };
    let modules: f64 = description.layers.iter().map(count).sum();
    if modules > MAX_MODULES {
        return refuse("layers", &format!("the number of modules is {modules}, above the limit of {MAX_MODULES}"));
    }
    description.passive.iter().try_for_each(Passive::check)?;
    extents::check(description)
}

fn check_beam(description: &Description) -> Result<()> {
    let beam = &description.beam;
    if beam.divergence.is_some() && !beam.is_parallel() {
        return refuse("beam.divergence", "only a beam with `kind = \"parallel\"` has one");
    }
    if beam.momentum.is_some() && beam.kind.is_none_or(|kind| kind == BeamKind::Collider) {
        let cause = "only a beam with `kind = \"parallel\"` or `kind = \"target\"` has one. For the scattering of \
            straight tracks from collisions, set `scattering.momentum`";
        return refuse("beam.momentum", cause);
    }
    if beam.is_parallel() && (description.tpc.is_some() || description.has_barrels()) {
        return refuse("beam.kind", "a parallel beam runs along z, so it needs layers with a `plane` or a `disk` only");
    }
    Ok(())
}

fn check_layers_or_tpc(description: &Description) -> Result<()> {
    match (&description.tpc, description.layers.len()) {
        (None, 0) => refuse("layers", "the detector has no sensors; give it at least one [[layers]] entry, or a [tpc]"),
        (None, 1..=MAX_LAYERS) => Ok(()),
        (None, layers) => refuse("layers", &format!("there are {layers} layers, above the limit of {MAX_LAYERS}")),
        (Some(_), 1..) => refuse(
            "layers",
            "a detector cannot have both layers and a TPC; describe the material of the layers as [[passive]]",
        ),
        (Some(_), 0) if description.defects != Defects::default() => {
            refuse("defects", "defects apply to modules, and a TPC has none; remove this section")
        }
        (Some(_), 0) if description.alignment_error > 0.0 => refuse(
            "alignment_error",
            "it applies to modules, and a TPC has none; add it to `tpc.errors.base` in quadrature",
        ),
        (Some(tpc), 0) => tpc.check(),
    }
}

fn check_sensor(name: &str, sensor: &Sensor) -> Result<()> {
    let lengths = [
        ("half_u", sensor.half_u),
        ("half_v", sensor.half_v),
        ("pitch_u", sensor.pitch_u),
        ("pitch_v", sensor.pitch_v),
        ("thickness", sensor.thickness),
        ("sigma_u", sensor.sigma_u),
        ("sigma_v", sensor.sigma_v),
    ];
    for (key, length) in lengths {
        check(&format!("sensors.{name}.{key}"), length, positive)?;
    }
    let key = |key: &str| format!("sensors.{name}.{key}");
    check(&key("material"), sensor.material, non_negative)?;
    check(&key("stereo"), sensor.stereo, between(-FRAC_PI_2, FRAC_PI_2))?;
    check(&key("stereo_gap"), sensor.stereo_gap, between(0.0, MAX_STEREO_GAP_MM))?;
    check(&key("sigma_t"), sensor.sigma_t, between(MIN_TIME_ERROR_NS, MAX_TIME_ERROR_NS))?;
    check_alignment_error(&key("alignment_error"), sensor.alignment_error)?;
    check_narrow_end(&key("half_u_narrow"), sensor)
}

fn check_narrow_end(key: &str, sensor: &Sensor) -> Result<()> {
    if sensor.shape == SensorShape::Annulus && sensor.half_u_narrow.is_some() {
        return refuse(
            key,
            "the edges of an annulus point at the beam, which settles the widths of its ends; remove this key",
        );
    }
    check(key, sensor.half_u_narrow, between(0.0, sensor.half_u))
}

/// Checks that the sensor's shape suits a layer, with the widths that its rings give it.
fn check_shape(path: &str, layer: &LayerDescription, sensor: &Sensor) -> Result<()> {
    let check_has_narrow_end = |sized: &Sensor| match (sized.shape, sized.half_u_narrow) {
        (SensorShape::Trapezoid, None) => refuse(
            &format!("sensors.{}.half_u_narrow", layer.sensor),
            "a trapezoid needs half the width of its narrow end, on its sensor or on each of its rings",
        ),
        _ => Ok(()),
    };
    if layer.is_ideal() && (sensor.shape != SensorShape::Rectangle || sensor.half_u_narrow.is_some()) {
        let cause = "an ideal layer shapes its own modules, so its sensor cannot have a `shape` or a `half_u_narrow`";
        return refuse(&format!("{path}.sensor"), cause);
    }
    let is_annulus = sensor.shape == SensorShape::Annulus;
    let Some(disk) = &layer.disk else {
        if is_annulus {
            return refuse(&format!("{path}.sensor"), "this sensor is an annulus, which fits only on a disk");
        }
        return check_has_narrow_end(sensor);
    };
    for (index, ring) in disk.rings.iter().enumerate() {
        let key = |name: &str| format!("{path}.disk.rings.{index}.{name}");
        let sized = ring.sized(sensor);
        check_has_narrow_end(&sized)?;
        check_narrow_end(&key("half_u_narrow"), &sized)?;
        if is_annulus {
            check(&key("radius"), ring.radius, between(sized.half_v, MAX_SIZE_MM))?;
            check(&key("half_u"), sized.half_u, between(0.0, (PI * ring.radius).ceil()))?;
        }
    }
    Ok(())
}

fn check_layer(description: &Description, index: usize) -> Result<()> {
    let layer = &description.layers[index];
    let path = format!("layers.{}", layer.name);
    if description.layers[..index].iter().any(|earlier| earlier.name == layer.name) {
        return refuse(&format!("{path}.name"), "two layers have this name; rename one of them");
    }
    if !description.sensors.contains_key(&layer.sensor) {
        let known: Vec<_> = description.sensors.keys().collect();
        let cause = format!("the detector has no section [sensors.{}]; its sensors are {known:?}", layer.sensor);
        return refuse(&format!("{path}.sensor"), &cause);
    }
    check(&format!("{path}.material"), layer.material, non_negative)?;
    match (&layer.barrel, &layer.disk, &layer.plane) {
        (Some(barrel), None, None) => check_barrel(&format!("{path}.barrel"), barrel),
        (None, Some(disk), None) => check_disk(&format!("{path}.disk"), disk),
        (None, None, Some(plane)) => plane.check(&format!("{path}.plane"), description),
        _ => refuse(&format!("{path}.barrel"), "give each layer exactly one shape: `barrel`, `disk` or `plane`"),
    }?;
    check_shape(&path, layer, &description.sensors[&layer.sensor])
}

fn check_barrel(path: &str, barrel: &Barrel) -> Result<()> {
    let key = |name: &str| format!("{path}.{name}");
    check_size(&key("radius"), barrel.radius)?;
    check_size(&key("half_length"), barrel.half_length)?;
    if barrel.is_ideal() {
        let of_tiled = [("stagger", barrel.stagger), ("module_stagger", barrel.module_stagger), ("tilt", barrel.tilt)];
        return of_tiled.into_iter().find(|&(_, value)| value != 0.0).map_or(Ok(()), |(name, _)| {
            refuse(&key(name), "an ideal barrel has none; remove it, or give `staves` and `modules_per_stave`")
        });
    }
    for (name, count) in [("staves", barrel.staves), ("modules_per_stave", barrel.modules_per_stave)] {
        match count {
            Some(count) => check_repeats(&key(name), count)?,
            None => refuse(
                &key(name),
                "it is missing; give both `staves` and `modules_per_stave`, or neither for an ideal barrel",
            )?,
        }
    }
    check_tilt(&key("tilt"), barrel.tilt)?;
    check(&key("module_stagger"), barrel.module_stagger, between(0.0, barrel.radius / 4.0))?;
    check(&key("stagger"), barrel.stagger, between(0.0, barrel.radius / 2.0))
}

fn check_disk(path: &str, disk: &Disk) -> Result<()> {
    let key = |name: &str| format!("{path}.{name}");
    let max_shift = disk.z.abs() / 4.0;
    check_size(&key("z (without its sign)"), disk.z.abs())?;
    if disk.inner_radius.is_some() || disk.outer_radius.is_some() {
        return check_ideal_disk(path, disk);
    }
    if disk.rings.is_empty() {
        return refuse(&key("rings"), "the disk has none; list some, or give an `inner_radius` and an `outer_radius`");
    }
    check(&key("rings (the number of rings)"), disk.rings.len() as f64, between(1.0, MAX_REPEATS))?;
    check(&key("stagger"), disk.stagger, between(0.0, max_shift))?;
    for (index, ring) in disk.rings.iter().enumerate() {
        let key = |name: &str| format!("{path}.rings.{index}.{name}");
        check_size(&key("radius"), ring.radius)?;
        check(&key("offset"), ring.offset, between(-max_shift, max_shift))?;
        check_tilt(&key("tilt"), ring.tilt)?;
        check_tilt(&key("lean"), ring.lean)?;
        check(&key("half_u"), ring.half_u, positive)?;
        check_repeats(&key("modules"), ring.modules)?;
    }
    Ok(())
}

fn check_ideal_disk(path: &str, disk: &Disk) -> Result<()> {
    let key = |name: &str| format!("{path}.{name}");
    let Some([inner, outer]) = disk.ideal_radii() else {
        let name = if disk.inner_radius.is_none() { "inner_radius" } else { "outer_radius" };
        return refuse(&key(name), "it is missing; an ideal disk needs an `inner_radius` and an `outer_radius`");
    };
    if !disk.rings.is_empty() || disk.stagger != 0.0 {
        let name = if disk.rings.is_empty() { "stagger" } else { "rings" };
        return refuse(&key(name), "an ideal disk has none; remove it, or its `inner_radius` and `outer_radius`");
    }
    check_size(&key("inner_radius"), inner)?;
    if outer <= inner {
        return refuse(
            &key("outer_radius"),
            &format!("it is {outer}, and must be above the `inner_radius` of {inner}"),
        );
    }
    check(&key("outer_radius"), outer, between(inner + MIN_SIZE_MM, MAX_SIZE_MM))
}
