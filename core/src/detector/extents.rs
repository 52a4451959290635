//! Checks in the (r, z) plane that layers are in order, do not overlap, and lie within the field map.

use super::description::{Description, LayerDescription};
use crate::{Error, Result};

/// The ranges of r and z that the centre lines of a layer's modules cover. The corners are left out, because those of
/// flat staves in neighbouring layers can interleave without touching.
struct Extent<'a> {
    layer: &'a LayerDescription,
    r: [f64; 2],
    z: [f64; 2],
}

/// The range that holds all the `middles`, with a margin on both sides.
fn span(middles: impl Iterator<Item = f64>, margin: f64) -> [f64; 2] {
    middles.fold([f64::MAX, f64::MIN], |[low, high], middle| [low.min(middle - margin), high.max(middle + margin)])
}

fn overlap(a: [f64; 2], b: [f64; 2]) -> bool {
    a[0] < b[1] && b[0] < a[1]
}

impl<'a> Extent<'a> {
    fn of(description: &Description, layer: &'a LayerDescription) -> Option<Self> {
        let sensor = &description.sensors[&layer.sensor];
        let half_thickness = 0.5 * (sensor.thickness + sensor.stereo_gap);
        if let Some(barrel) = &layer.barrel {
            let r = span([barrel.radius].into_iter(), barrel.stagger + barrel.module_stagger + half_thickness);
            return Some(Self { layer, r, z: [-barrel.half_length, barrel.half_length] });
        }
        layer.disk.as_ref().map(|disk| Self {
            layer,
            r: disk.ideal_radii().unwrap_or_else(|| span(disk.rings.iter().map(|ring| ring.radius), sensor.half_v)),
            z: span(
                (disk.rings.iter().map(|ring| disk.z + disk.z.signum() * ring.offset))
                    .chain(disk.ideal_radii().map(|_| disk.z)),
                disk.stagger + half_thickness,
            ),
        })
    }

    fn fail(&self, cause: String) -> Result<()> {
        let key = if self.layer.barrel.is_some() { "barrel.radius" } else { "disk.z" };
        Err(Error::input(format!("setting `layers.{}.{key}`: {cause}", self.layer.name)))
    }

    fn describe(&self) -> String {
        let (name, r, z) = (&self.layer.name, self.r, self.z);
        format!("`{name}` (r from {:.1} to {:.1}, z from {:.1} to {:.1} mm)", r[0], r[1], z[0], z[1])
    }

    /// `earlier` are the layers before this one in the file.
    fn check_against(&self, earlier: &[Self]) -> Result<()> {
        if let Some(other) = earlier.iter().find(|other| overlap(self.r, other.r) && overlap(self.z, other.z)) {
            let (this, other) = (self.describe(), other.describe());
            return self.fail(format!("layer {this} overlaps {other}; move or shorten one of them"));
        }
        let is_barrel = self.layer.barrel.is_some();
        let mut same_shape = earlier.iter().filter(|other| other.layer.barrel.is_some() == is_barrel);
        if is_barrel {
            return same_shape.find(|other| other.r[0] > self.r[0]).map_or(Ok(()), |other| {
                let outer = other.describe();
                self.fail(format!("barrels must be listed from the inside out, but this one follows {outer}"))
            });
        }
        // An end cap may be listed towards the collisions or away from them.
        let end_cap: Vec<_> =
            same_shape.filter(|other| other.z[0] * self.z[0] > 0.0 && overlap(self.r, other.r)).collect();
        match end_cap[..] {
            [.., first, second] if (second.z[0] - first.z[0]) * (self.z[0] - second.z[0]) < 0.0 => {
                let (first, second) = (first.describe(), second.describe());
                self.fail(format!(
                    "an end cap's disks must be listed in order of z, but this one follows {first} and {second}"
                ))
            }
            _ => Ok(()),
        }
    }
}

/// Each key must have been checked by itself before.
pub(super) fn check(description: &Description) -> Result<()> {
    let check_mapped = |part: &str, radius: f64, z: [f64; 2]| match &description.field.map {
        Some(map) => map.check_covers(part, radius, z),
        None => Ok(()),
    };
    let extents: Vec<_> = description.layers.iter().filter_map(|layer| Extent::of(description, layer)).collect();
    for (index, extent) in extents.iter().enumerate() {
        extent.check_against(&extents[..index])?;
        check_mapped(&format!("layer `{}`", extent.layer.name), extent.r[1], extent.z)?;
    }
    if let Some(tpc) = &description.tpc {
        check_mapped("the TPC", tpc.gas_radii()[1], [-tpc.drift_length, tpc.drift_length])?;
    }
    check_planes(description)
}

/// Planes may be listed in any order.
fn check_planes(description: &Description) -> Result<()> {
    let planes = description.layers.iter().filter_map(|layer| Some((&layer.name, layer.plane.as_ref()?)));
    let planes: Vec<_> = planes.collect();
    for (index, (name, plane)) in planes.iter().enumerate() {
        if let Some((other, _)) = planes[..index].iter().find(|(_, other)| other.z == plane.z) {
            return Err(Error::input(format!(
                "setting `layers.{name}.plane.z`: layer `{other}` is at z = {} mm too; move one of them, or make \
                 them `tiles` of one plane",
                plane.z
            )));
        }
    }
    if let Some(map) = &description.field.map {
        map.check_is_near(planes.iter().map(|(_, plane)| plane.z))?;
    }
    Ok(())
}
