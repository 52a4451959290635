//! What a chain starts from: hits, or a list of tracks.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use helixa_core::detector::Detector;
use helixa_core::hits::{Hit, Hits, MAX_COORDINATE_MM};
use helixa_core::{NONE, Result};
use helixa_systems::vertices::{ListedTrack, TrackList};

use super::frame::Kind::{AnyFloat, Finite, Id, Integer};
use super::frame::{Frame, Kind, Wanted};
use super::modules::ModuleIds;
use super::run_json::RunInfo;
use super::{file_or_table, folder_of};

/// A hit may lie this far outside its layer, plus a share of the layer's position. That is room
/// for a preset's idealised modules, and none for wrong units or another detector.
const LAYER_TOLERANCE_MM: f64 = 10.0;
const LAYER_TOLERANCE_SHARE: f64 = 0.05;

const HIT_COLUMNS: &[(&str, Kind)] = &[
    ("event", Id),
    ("hit_id", Id),
    ("layer", Id),
    ("module_id", Id),
    ("x", Finite),
    ("y", Finite),
    ("z", Finite),
    ("sigma_u", Finite),
    ("sigma_v", Finite),
    ("size_u", Integer),
    ("size_v", Integer),
];

/// One event. Its rows are in ascending order of their ids, whatever their order in the file.
pub struct Event<T> {
    pub number: u64,
    pub table: T,
    pub ids: Vec<u64>,
}

/// The events in ascending order.
pub struct Input<T> {
    pub events: Vec<Event<T>>,
}

#[derive(Default)]
pub struct HitOptions<'a> {
    /// Without them, a module id only tells modules apart.
    pub modules: Option<&'a ModuleIds>,
    pub ignored_columns: &'a [String],
}

/// The rows of each event, with the empty events of a simulation.
fn events_of(frame: &Frame, input: &Path) -> Result<BTreeMap<u64, Vec<usize>>> {
    let mut events = frame.rows_by_event();
    if input.is_dir()
        && let Some(RunInfo { first_event: Some(first), events: count, .. }) = RunInfo::read(folder_of(input))?
    {
        (first..first.saturating_add(count)).for_each(|number| _ = events.entry(number).or_default());
    }
    Ok(events)
}

pub fn read_hits(input: &Path, detector: &Detector, options: &HitOptions) -> Result<Input<Hits>> {
    let wanted = Wanted { columns: HIT_COLUMNS, only_also: Some(options.ignored_columns) };
    let frame = Frame::read(&file_or_table(input, "hits")?, wanted)?;
    let mut reader = HitReader {
        detector,
        known_modules: options.modules,
        other_modules: HashMap::new(),
        position: frame.all_floats(["x", "y", "z"])?,
        sigmas: ["sigma_u", "sigma_v"].map(|name| frame.optional_floats(name)),
        layers: frame.optional_ids("layer"),
        modules: frame.optional_ids("module_id"),
        sizes: frame.optional_integers("size_v"),
    };
    let event = |(number, mut rows): (u64, Vec<usize>)| {
        let ids = frame.sort_by_id(&mut rows, "hit_id")?;
        let table =
            rows.iter().map(|&row| reader.hit(row).map_err(|cause| frame.error(row, cause))).collect::<Result<_>>()?;
        Ok(Event { number, table, ids })
    };
    Ok(Input { events: events_of(&frame, input)?.into_iter().map(event).collect::<Result<_>>()? })
}

struct HitReader<'a> {
    detector: &'a Detector,
    known_modules: Option<&'a ModuleIds>,
    other_modules: HashMap<(u16, u64), u32>,
    position: [&'a [f32]; 3],
    sigmas: [Option<&'a [f32]>; 2],
    layers: Option<&'a [u64]>,
    modules: Option<&'a [u64]>,
    sizes: Option<&'a [i64]>,
}

impl HitReader<'_> {
    fn hit(&mut self, row: usize) -> Result<Hit, String> {
        let [x, y, z] = self.position.map(|column| column[row]);
        if x.abs().max(y.abs()).max(z.abs()) > MAX_COORDINATE_MM {
            return Err(format!("a coordinate is beyond {MAX_COORDINATE_MM} mm"));
        }
        let module_id = self.modules.map(|ids| ids[row]);
        let known = module_id.zip(self.known_modules).map(|(id, known)| {
            known.rows.get(&id).copied().ok_or_else(|| format!("module {id} is not in {}", known.path.display()))
        });
        let known = known.transpose()?;
        let layer = self.layer(row, known, f64::from(x).hypot(y.into()), z.into())?;
        let next = (self.detector.modules.layer.len() + self.other_modules.len()) as u32;
        let module = known
            .or_else(|| module_id.map(|id| *self.other_modules.entry((layer, id)).or_insert(next)))
            .unwrap_or(NONE);

        let sensor = &self.detector.layers[usize::from(layer)].sensor;
        let sigma_u = self.sigmas[0].map_or(sensor.sigma_u as f32, |column| column[row]);
        let sigma_v = self.sigmas[1].map_or(sensor.sigma_v as f32, |column| column[row]);
        if sigma_u <= 0.0 || sigma_v <= 0.0 {
            return Err(format!("`sigma_u` and `sigma_v` must be above 0, not {sigma_u} and {sigma_v}"));
        }
        let size_v = self
            .sizes
            .map_or(Ok(0), |sizes| sizes[row].try_into())
            .map_err(|_| "`size_v` must be within 32767 of 0")?;
        Ok(Hit { x, y, z, sigma_u, sigma_v, module, layer, size_v })
    }

    /// The stated layer, or else the module's, or else the nearest.
    fn layer(&self, row: usize, module: Option<u32>, r: f64, z: f64) -> Result<u16, String> {
        let (layers, name) = (&self.detector.layers, &self.detector.description.name);
        let of_module = module.map(|module| u64::from(self.detector.modules.layer[module as usize]));
        let index = match (self.layers.map(|column| column[row]), of_module) {
            (Some(stated), Some(own)) if stated != own => {
                return Err(format!("`layer` is {stated}, but the hit's module is in layer {own}"));
            }
            (Some(index), _) | (None, Some(index)) => index as usize,
            (None, None) => (0..layers.len())
                .min_by(|&a, &b| layers[a].distance(r, z).total_cmp(&layers[b].distance(r, z)))
                .unwrap_or(0),
        };
        let layer = layers
            .get(index)
            .ok_or_else(|| format!("detector `{name}` has no layer {index}, only 0 to {}", layers.len() - 1))?;
        let distance = layer.distance(r, z);
        if distance > LAYER_TOLERANCE_MM + LAYER_TOLERANCE_SHARE * layer.position.abs() {
            let place = format!(
                "the hit at r = {r:.1}, z = {z:.1} is {distance:.1} mm from layer {} of detector `{name}`",
                layer.name
            );
            return Err(format!("{place}; lengths must be in mm, and the detector the one that took the hits"));
        }
        Ok(index as u16)
    }
}

/// A user's own tracks for the vertex finder, all selected. It flags those with impossible values.
pub fn read_track_list(input: &Path) -> Result<Input<TrackList>> {
    let columns = [("event", Id), ("track_id", Id), ("z0", AnyFloat), ("var_z0", AnyFloat), ("pt", AnyFloat)];
    let frame = Frame::read(&file_or_table(input, "tracks")?, Wanted::among_others(&columns))?;
    let [z0, var_z0, pt] = frame.all_floats(["z0", "var_z0", "pt"])?;
    frame.ids("event")?;
    frame.ids("track_id")?;
    let event = |(number, mut rows): (u64, Vec<usize>)| {
        let ids = frame.sort_by_id(&mut rows, "track_id")?;
        let table = rows
            .iter()
            .map(|&row| ListedTrack { z0: z0[row], var_z0: var_z0[row], pt: pt[row], is_selected: 1 })
            .collect();
        Ok(Event { number, table, ids })
    };
    Ok(Input { events: frame.rows_by_event().into_iter().map(event).collect::<Result<_>>()? })
}
