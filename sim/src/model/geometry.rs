//! The modules with their defects, the shells that hold them and the passive parts, and the world around them.

use std::f64::consts::{PI, TAU};

use helixa_core::detector::{Detector, Layer, Matter, Readout, World};
use helixa_core::table::Table;
use helixa_shaders::simulation::apparatus::{PLATE, SHELL_BINS, SensorType, Shell, SmoothShell, TUBE, Volume};
use helixa_shaders::simulation::navigate::bin_of;
use helixa_shaders::simulation::path::MAX_SAGITTA_MM;

use super::generators::start_of_beam;
use super::matter::absorber;
use super::rectangle::{Rectangle, Region};
use super::{Model, single};

/// The world ends at least this far beyond the sensors.
const WORLD_MARGIN_MM: f64 = 1.0;
const BEAM_SPOT_SIGMAS: f64 = 6.0;

impl Model {
    pub(super) fn add_geometry(&mut self, detector: &Detector) {
        let description = &detector.description;
        let modules = self.add_modules(detector);
        self.add_outlines(detector);
        // These are the regions in which a chord can lie if its step crosses a shell.
        let mut reaches = Vec::new();
        for part in &description.passive {
            reaches.push(self.add_passive(Region { r: part.r, z: part.z }, &part.substance.matter(), part.material));
        }
        let mut sensors = Region::EMPTY;
        if let Some(tpc) = &description.tpc {
            // The walls of the gas have no material. They end a step, so that no step is partly in gas.
            sensors = Region { r: tpc.gas_radii(), z: [-tpc.drift_length, tpc.drift_length] };
            let tubes = sensors.r.map(|r| Region { r: [r, r], ..sensors });
            let plates = sensors.z.map(|z| Region { z: [z, z], ..sensors });
            reaches.extend(tubes.into_iter().chain(plates).map(|wall| self.add_passive(wall, &tpc.gas, 0.0)));
        }
        let passives = reaches.len() as u32;
        let mut members = vec![Vec::<(u32, &Rectangle)>::new(); detector.layers.len()];
        modules.iter().zip(0..).for_each(|(module, row)| members[module.layer as usize].push((row, module)));
        for (layer, members) in detector.layers.iter().zip(&members) {
            let region = self.add_grid(layer.is_barrel, members);
            let area_of = |row: usize| detector.shapes[row].area(&detector.modules.row(row));
            self.add_sensor(layer, members.iter().map(|&(row, _)| area_of(row as usize)).sum());
            sensors = sensors.joined(region);
            reaches.push(region);
        }

        // The particles must start inside the world.
        let beam = &description.beam;
        if beam.is_parallel() {
            sensors = sensors.joined(Region { z: [start_of_beam(detector); 2], ..sensors });
        } else if description.needs_planar_tracking() {
            let spot = [-BEAM_SPOT_SIGMAS, BEAM_SPOT_SIGMAS].map(|sigmas| beam.z + sigmas * beam.sigma_z);
            sensors = sensors.joined(Region { z: spot, ..sensors });
        }
        let [radius, half_length] = world_around(sensors, &description.world);
        self.volume = Volume {
            radius: radius as f32,
            half_length: half_length as f32,
            modules: modules.len() as u32,
            passives,
            shells: reaches.len() as u32,
            readout_elements: modules.len() as u32,
            shell_masks_at: self.words.len() as u32,
            bins_per_r: (f64::from(SHELL_BINS) / radius) as f32,
            bins_per_z: (0.5 * f64::from(SHELL_BINS) / half_length) as f32,
            beam_x: description.beam.x as f32,
            beam_y: description.beam.y as f32,
            central_bending: detector.bending() as f32,
        };
        reaches.chunks(u32::BITS as usize).for_each(|group| self.add_shell_masks(group));
    }

    /// Returns the modules where they truly are.
    fn add_modules(&mut self, detector: &Detector) -> Vec<Rectangle> {
        let defects = &detector.description.defects;
        let mut modules = Vec::new();
        for row in 0..detector.modules.rows() {
            let fault = defects.fault_of(row as u32);
            let nominal = Rectangle::new(&detector.modules.row(row));
            let module = nominal.misaligned(&fault);
            self.planes.push(module.as_plane(fault.is_dead));
            self.nominal_planes.push(nominal.as_plane(false));
            modules.push(module);
        }
        for &module in defects.dead_modules.iter().chain(detector.known_dead_modules()) {
            self.planes.get_mut(module as usize).into_iter().for_each(|plane| plane.is_dead = 1);
        }
        modules
    }

    /// A cone counts as a tube, and its `part` has the radius at the lower z first.
    fn add_passive(&mut self, part: Region, matter: &Matter, thickness: f64) -> Region {
        let is_tube = part.z[0] != part.z[1];
        let kind = if is_tube { TUBE } else { PLATE };
        self.shells.push(Shell { r: single(part.r), z: single(part.z), kind, ..Shell::default() });
        let (position, ends) = if is_tube { (part.r[0], part.z) } else { (part.z[0], part.r) };
        let slope = if is_tube { (part.r[1] - part.r[0]) / (part.z[1] - part.z[0]) } else { 0.0 } as f32;
        self.smooth_shells.push(SmoothShell { slope, ..smooth_shell(is_tube, position, ends, matter, thickness) });
        self.absorbers.push(absorber(matter, thickness));
        Region { r: [part.r[0].min(part.r[1]), part.r[0].max(part.r[1])], ..part }.widened(MAX_SAGITTA_MM.into())
    }

    /// `module_area` is that of all the layer's modules together, in mm².
    fn add_sensor(&mut self, layer: &Layer, module_area: f64) {
        let Layer { r, z, position, ref sensor, .. } = *layer;
        let (ends, area) =
            if layer.is_barrel { (z, TAU * position * (z[1] - z[0])) } else { (r, PI * (r[1] * r[1] - r[0] * r[0])) };
        let matter = sensor.substance.matter();
        let mean_thickness = sensor.material * module_area / area;
        self.smooth_shells.push(smooth_shell(layer.is_barrel, position, ends, &matter, mean_thickness));
        self.absorbers.push(absorber(&matter, sensor.material));
        self.sensors.push(SensorType {
            pitch: single([sensor.pitch_u, sensor.pitch_v]),
            sigma: single(layer.resolution),
            errors: single([sensor.sigma_u, sensor.sigma_v]),
            thickness: sensor.thickness as f32,
            has_strips: (sensor.readout == Readout::Strips).into(),
        });
    }

    /// Adds the four lists of [`Volume::shell_masks_at`] for up to 32 shells.
    fn add_shell_masks(&mut self, reaches: &[Region]) {
        let Volume { bins_per_r, bins_per_z, half_length, .. } = self.volume;
        let in_r = |reach: &Region| reach.r.map(|r| bin_of(r as f32 * bins_per_r, SHELL_BINS));
        let in_z = |reach: &Region| reach.z.map(|z| bin_of((z as f32 + half_length) * bins_per_z, SHELL_BINS));
        for bins in [Vec::from_iter(reaches.iter().map(in_r)), Vec::from_iter(reaches.iter().map(in_z))] {
            let mask = |holds: &dyn Fn([u32; 2]) -> bool| {
                bins.iter().zip(0..).map(|(&range, bit): (_, u32)| u32::from(holds(range)) << bit).sum()
            };
            self.add_words((0..SHELL_BINS).map(|bin| mask(&|[first, _]| first <= bin)));
            self.add_words((0..SHELL_BINS).map(|bin| mask(&|[_, last]| last >= bin)));
        }
    }
}

fn smooth_shell(is_tube: bool, position: f64, ends: [f64; 2], matter: &Matter, thickness: f64) -> SmoothShell {
    SmoothShell {
        ends: single(ends),
        position: position as f32,
        slope: 0.0,
        is_tube: is_tube.into(),
        radiation_lengths: thickness as f32,
        interaction_lengths: (thickness * matter.radiation_length / matter.interaction_length) as f32,
    }
}

/// The radius and the half length that the description asks for, enlarged if necessary to contain the sensors.
fn world_around(sensors: Region, stated: &World) -> [f64; 2] {
    let Region { r: [_, outermost], z: [back, front] } = sensors.widened(WORLD_MARGIN_MM);
    // It is symmetric in z, so that it contains the collisions even if the detector has only one end cap.
    [stated.radius.unwrap_or(0.0).max(outermost), stated.half_length.unwrap_or(0.0).max(front).max(-back)]
}
