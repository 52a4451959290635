//! The twins at -z of disks and passive parts. They follow all that the file lists, and are never written to one.

use serde::Serializer;

use super::Passive;
use super::description::{Description, Disk, LayerDescription};

/// "D1" and "D1+" both have the twin "D1-".
fn name_of_twin(name: &str) -> String {
    format!("{}-", name.strip_suffix('+').unwrap_or(name))
}

fn twin_of_layer(layer: &LayerDescription) -> Option<LayerDescription> {
    let disk = layer.disk.as_ref().filter(|disk| disk.mirror)?;
    let disk = Some(Disk { z: -disk.z, ..disk.clone() });
    Some(LayerDescription { name: name_of_twin(&layer.name), disk, is_twin: true, ..layer.clone() })
}

fn twin_of_part(part: &Passive) -> Passive {
    let r = if part.is_plate() { part.r } else { [part.r[1], part.r[0]] };
    Passive { name: name_of_twin(&part.name), r, z: [-part.z[1], -part.z[0]], is_twin: true, ..part.clone() }
}

pub(super) fn add_twins(description: &mut Description) {
    let layers: Vec<_> = description.layers.iter().filter_map(twin_of_layer).collect();
    let parts: Vec<_> = description.passive.iter().filter(|part| part.mirror).map(twin_of_part).collect();
    description.layers.extend(layers);
    description.passive.extend(parts);
}

pub(super) fn stated_layers<S: Serializer>(layers: &[LayerDescription], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(layers.iter().filter(|layer| !layer.is_twin))
}

pub(super) fn stated_parts<S: Serializer>(parts: &[Passive], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(parts.iter().filter(|part| !part.is_twin))
}
