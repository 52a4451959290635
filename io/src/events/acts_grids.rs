//! ACTS may lay a grid of channels over a trapezoid that is wider than the module. Only its measurements show that.

use std::collections::BTreeMap;
use std::path::Path;

use helixa_core::Result;
use helixa_core::detector::{Detector, Shape};

use crate::format::frame::Kind::{Finite, Id};
use crate::format::frame::{Frame, Wanted};
use crate::layout::module_keys;

pub(super) const MEASUREMENT_ID: &str = "measurement_id";
/// A measurement lies between its first and its last channel, to within this number of channels.
const SLACK_CHANNELS: f32 = 2.0;

/// For each `geometry_id` with such a grid, the number of channels along u that lie before the module's edge.
pub(super) type Margins = BTreeMap<u64, u64>;

pub(super) fn margins(cells: &Frame, measurements: &Path, detector: &Detector) -> Result<Margins> {
    let Some(of_cells) = cells.optional_ids(MEASUREMENT_ID) else { return Ok(Margins::new()) };
    let mut ranges = BTreeMap::new();
    for (&measurement, &channel) in of_cells.iter().zip(cells.ids("channel0")?) {
        let [low, high] = ranges.entry(measurement).or_insert([channel; 2]);
        (*low, *high) = (channel.min(*low), channel.max(*high));
    }
    let columns = [(MEASUREMENT_ID, Id), ("geometry_id", Id), ("local0", Finite)];
    let frame = Frame::read(measurements, Wanted::among_others(&columns))?;
    let (ids, modules, places) = (frame.ids(MEASUREMENT_ID)?, frame.ids("geometry_id")?, frame.floats("local0")?);
    // The narrowest cluster of each module tells its margin best.
    let mut best = BTreeMap::<u64, (u64, f32)>::new();
    for row in 0..frame.rows {
        let module = detector.module_row(module_keys::from_geometry_id(modules[row])).map(|module| module as usize);
        let trapezoid = module.filter(|&module| matches!(detector.shapes[module], Shape::Trapezoid { .. }));
        let (Some(module), Some(&[low, high])) = (trapezoid, ranges.get(&ids[row])) else { continue };
        let pitch = detector.layers[detector.modules.layer[module] as usize].sensor.pitch_u as f32;
        let margin = 0.5 * (low as f32 + high as f32 + 1.0) - (places[row] + detector.modules.half_u[module]) / pitch;
        let so_far = best.entry(modules[row]).or_insert((u64::MAX, 0.0));
        if high - low < so_far.0 {
            *so_far = (high - low, margin);
        }
    }
    best.retain(|_, (width, margin)| *margin > 0.5 * *width as f32 + SLACK_CHANNELS);
    Ok(best.into_iter().map(|(module, (_, margin))| (module, margin.round() as u64)).collect())
}
