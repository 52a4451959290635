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
use super::{file_or_table, folder_of, trackml};

const TRACKML_COLUMNS: &[(&str, Kind)] = &[
    ("hit_id", Id),
    ("x", Finite),
    ("y", Finite),
    ("z", Finite),
    ("volume_id", Id),
    ("layer_id", Id),
    ("module_id", Id),
];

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
    let read = |path: &Path, columns| Frame::read(path, Wanted { columns, only_also: Some(options.ignored_columns) });
    let trackml_files = trackml::hit_files(input)?;
    let mut events = Vec::new();
    if trackml_files.is_empty() {
        let frame = read(&file_or_table(input, "hits")?, HIT_COLUMNS)?;
        let mut reader =
            HitReader::new(&frame, frame.optional_ids("module_id"), |id| format!("module {id}"), detector, options)?;
        for (number, rows) in events_of(&frame, input)? {
            events.push(reader.event(&frame, number, rows)?);
        }
    }
    for (number, path) in trackml_files {
        let frame = read(&path, TRACKML_COLUMNS)?;
        let keys = trackml::module_keys(&frame)?;
        let mut reader = HitReader::new(&frame, Some(&keys), trackml::describe, detector, options)?;
        events.push(reader.event(&frame, number, (0..frame.rows).collect())?);
    }
    Ok(Input { events })
}

struct HitReader<'a> {
    detector: &'a Detector,
    known_modules: Option<&'a ModuleIds>,
    other_modules: HashMap<(u16, u64), u32>,
    position: [&'a [f32]; 3],
    sigmas: [Option<&'a [f32]>; 2],
    layers: Option<&'a [u64]>,
    modules: Option<&'a [u64]>,
    describe_module: fn(u64) -> String,
    sizes: Option<&'a [i64]>,
}

impl<'a> HitReader<'a> {
    fn new(
        frame: &'a Frame,
        modules: Option<&'a [u64]>,
        describe_module: fn(u64) -> String,
        detector: &'a Detector,
        options: &HitOptions<'a>,
    ) -> Result<Self> {
        Ok(Self {
            detector,
            known_modules: options.modules,
            other_modules: HashMap::new(),
            position: frame.all_floats(["x", "y", "z"])?,
            sigmas: ["sigma_u", "sigma_v"].map(|name| frame.optional_floats(name)),
            layers: frame.optional_ids("layer"),
            modules,
            describe_module,
            sizes: frame.optional_integers("size_v"),
        })
    }

    fn event(&mut self, frame: &Frame, number: u64, mut rows: Vec<usize>) -> Result<Event<Hits>> {
        let ids = frame.sort_by_id(&mut rows, "hit_id")?;
        let table =
            rows.iter().map(|&row| self.hit(row).map_err(|cause| frame.error(row, cause))).collect::<Result<_>>()?;
        Ok(Event { number, table, ids })
    }

    fn hit(&mut self, row: usize) -> Result<Hit, String> {
        let [x, y, z] = self.position.map(|column| column[row]);
        if x.abs().max(y.abs()).max(z.abs()) > MAX_COORDINATE_MM {
            return Err(format!("a coordinate is beyond {MAX_COORDINATE_MM} mm"));
        }
        let module_id = self.modules.map(|ids| ids[row]);
        let known = module_id.zip(self.known_modules).map(|(id, known)| {
            known
                .rows
                .get(&id)
                .copied()
                .ok_or_else(|| format!("{} is not in {}", (self.describe_module)(id), known.path.display()))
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
        let of_module = module.map(|module| u64::from(self.detector.modules.layer[module as usize]));
        match (self.layers.map(|column| column[row]), of_module) {
            (Some(stated), Some(own)) if stated != own => {
                Err(format!("`layer` is {stated}, but the hit's module is in layer {own}"))
            }
            (stated, own) => self.detector.layer_at(stated.or(own), r, z),
        }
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
