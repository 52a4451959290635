//! Building a schedule from plugins.

mod host_steps;

use std::sync::Arc;

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::resource::Resource;
use bevy_ecs::system::{BoxedSystem, IntoSystem};

use super::{Allowance, Backend, Note, Notes, On, Role};
use crate::audit::Audit;
use crate::detector::Detector;
use crate::export::Export;
use crate::gpu::{Form, Recorder};
use crate::host::Batch;
use crate::settings::{Resolved, Settings, section};
use crate::table::Table;
use crate::{Error, Result};

/// Adds one stage: its settings, its tables and its system.
#[derive(Clone)]
pub struct Plugin {
    pub name: &'static str,
    pub role: Role,
    pub(crate) read_tables: Vec<&'static str>,
    pub(crate) written_tables: Vec<&'static str>,
    pub(crate) exports: Vec<Export>,
    build: Arc<Build>,
}

type Build = dyn Fn(&mut Setup) -> Result<()> + Send + Sync;

impl Plugin {
    /// Makes a plugin of a bare bevy system, such as the simulator's. It declares nothing until it is built.
    pub fn new(name: &'static str, build: impl Fn(&mut Setup) -> Result<()> + Send + Sync + 'static) -> Self {
        let (read_tables, written_tables, exports) = Default::default();
        Self { name, role: Role::Other, read_tables, written_tables, exports, build: Arc::new(build) }
    }

    /// Returns a plugin that declares the same tables and has no stage. The caller supplies the tables named `inputs`.
    #[must_use]
    pub fn replaced_by_inputs(self, inputs: Vec<&'static str>) -> Self {
        let original = self.build.clone();
        let build = move |setup: &mut Setup| {
            let (earlier_stages, earlier_inputs) = (setup.schedule.stages.len(), setup.schedule.inputs.len());
            original(setup)?;
            setup.schedule.stages.truncate(earlier_stages);
            setup.schedule.inputs.truncate(earlier_inputs);
            setup.schedule.inputs.extend(&inputs);
            Ok(())
        };
        Self { build: Arc::new(build), ..self }
    }

    /// Tells whether the stage reads a table, if only as an optional one.
    pub fn reads(&self, table: &str) -> bool {
        self.read_tables.contains(&table)
    }

    /// Tells whether the stage writes a table.
    pub fn writes(&self, table: &str) -> bool {
        self.written_tables.contains(&table)
    }

    /// Returns the names that `--keep` takes for the stage's tables.
    pub fn exported_tables(&self) -> Vec<&'static str> {
        self.exports.iter().filter_map(Export::keep_name).collect()
    }
}

pub(super) struct Stage {
    pub name: &'static str,
    system: BoxedSystem<On<'static>>,
    pub is_cpu_only: bool,
    pub reads: Vec<&'static str>,
    pub writes: Vec<&'static str>,
}

impl Stage {
    pub fn run(&mut self, backend: &mut Backend, batch: &mut Batch) -> Result<()> {
        let outcome = self.system.run(backend, &mut batch.world);
        outcome.map_err(|error| Error::failure(format!("stage `{}`: {error}", self.name)))
    }

    pub fn record(&mut self, batch: &mut Batch, form: Form) -> Result<Recorder> {
        let mut backend = Backend::Gpu(Recorder { form, ..Recorder::default() });
        self.run(&mut backend, batch)?;
        match backend {
            Backend::Gpu(recorder) => Ok(recorder),
            Backend::Cpu(_) => Err(Error::failure(format!("stage `{}` changed its backend", self.name))),
        }
    }
}

/// What a [`Plugin`] builds its stage with.
pub struct Setup<'a> {
    pub detector: &'a Arc<Detector>,
    document: &'a toml::Table,
    name: &'static str,
    plugins: &'a [Plugin],
    schedule: &'a mut Schedule,
}

impl Setup<'_> {
    /// Reads and checks a section of the settings.
    pub fn settings<T: Settings>(&mut self) -> Result<T> {
        let settings = section(self.document)?;
        if self.schedule.settings.iter().all(|known| known.section != T::SECTION) {
            self.schedule.settings.push(Resolved::of(&settings));
        }
        Ok(settings)
    }

    /// Gives the batch an empty table, unless it has that table already.
    pub fn table<T: Table + Component<Mutability = Mutable> + Default>(&mut self) -> Result<&mut Self> {
        self.schedule.batch.insert(T::default(), false).map(|()| self)
    }

    /// Declares a table that the caller supplies, unless a stage writes it.
    pub fn input<T: Table + Component<Mutability = Mutable> + Default>(&mut self) -> Result<&mut Self> {
        self.schedule.inputs.push(T::default().schema().name);
        self.table::<T>()
    }

    /// Declares a table that the stage can do without. Unless a stage writes it, the caller may supply it.
    pub fn optional_table<T: Table + Component<Mutability = Mutable> + Default>(&mut self) -> Result<&mut Self> {
        self.schedule.optional_reads.push((self.name, T::default().schema().name));
        self.schedule.batch.declare_optional::<T>().map(|()| self)
    }

    /// Tells whether a stage of the chain declares that it writes `table`.
    pub fn is_written(&self, table: &str) -> bool {
        self.plugins.iter().any(|plugin| plugin.writes(table))
    }

    /// Tells whether the chain lists a stage of this name.
    pub fn has_stage(&self, name: &str) -> bool {
        self.plugins.iter().any(|plugin| plugin.name == name)
    }

    /// Makes the stages that are built from now on report their candidates to `audit`.
    pub fn report_to(&mut self, audit: Audit) {
        self.schedule.audit = Some(audit);
    }

    pub(crate) fn audit(&self) -> Option<Audit> {
        self.schedule.audit.clone()
    }

    /// Gives every batch the same table.
    pub fn constant_table<T: Table + Component<Mutability = Mutable>>(&mut self, table: T) -> Result<&mut Self> {
        self.schedule.batch.insert(table, true).map(|()| self)
    }

    pub fn resource(&mut self, resource: impl Resource) -> &mut Self {
        self.schedule.batch.world.insert_resource(resource);
        self
    }

    /// Returns a resource that an earlier plugin has added.
    pub fn get<T: Resource>(&self) -> Option<&T> {
        self.schedule.batch.world.get_resource()
    }

    /// Declares a per-event count that is reported under `key`. The `explanation` says in whole sentences what
    /// happened, what that costs, and which setting cures it.
    pub fn note(&mut self, key: &'static str, explanation: impl Into<String>) -> Note {
        if self.schedule.explanations.iter().all(|(known, _)| *known != key) {
            self.schedule.explanations.push((key, explanation.into()));
        }
        self.schedule.notes.register(key)
    }

    /// Says how much GPU memory the whole chain takes for each hit, which sets the default size of its batches.
    pub fn expect_device_bytes_per_hit(&mut self, bytes: u64) {
        self.schedule.device_bytes_per_hit = Some(bytes);
    }

    /// Leaves columns that mean nothing for this detector out of a file.
    pub fn omit_columns(&mut self, file: &'static str, columns: &[&'static str]) {
        self.schedule.omitted.extend(columns.iter().map(|&column| (file, column)));
    }

    /// Makes a work limit that stops an event with `note` after `millions` million comparisons.
    ///
    /// The comparisons of each row are rounded down to a multiple of `unit`.
    pub fn allowance(&mut self, millions: u32, unit: u32, note: Note) -> Allowance {
        Allowance::new(millions, unit, self.schedule.notes.register_unreported(), note)
    }

    /// Sets the stage's system, which serves both backends.
    pub fn system<M>(&mut self, system: impl IntoSystem<On<'static>, (), M>) -> Result<()> {
        self.add(self.name, Box::new(IntoSystem::into_system(system)), false)
    }

    /// Sets a system that has no kernels.
    pub fn cpu_system<M>(&mut self, system: impl IntoSystem<On<'static>, (), M>) -> Result<()> {
        self.host_step(self.name, system)
    }

    /// Adds a step of this name that always runs on the host, such as one that reads what the stage's kernels need.
    pub fn host_step<M>(&mut self, name: &'static str, system: impl IntoSystem<On<'static>, (), M>) -> Result<()> {
        self.add(name, Box::new(IntoSystem::into_system(system)), true)
    }

    fn add(&mut self, name: &'static str, system: BoxedSystem<On<'static>>, is_cpu_only: bool) -> Result<()> {
        if self.schedule.stages.iter().any(|stage| stage.name == name) {
            return Err(Error::input(format!("stage `{name}` is listed twice")));
        }
        self.schedule.stages.push(Stage { name, system, is_cpu_only, reads: Vec::new(), writes: Vec::new() });
        Ok(())
    }
}

/// Stages in the order that their tables demand, with the world that they run in.
pub struct Schedule {
    pub(super) batch: Batch,
    pub(super) stages: Vec<Stage>,
    pub(super) notes: Notes,
    pub(super) inputs: Vec<&'static str>,
    /// The optional tables that no stage writes, and that the caller may therefore supply.
    pub(super) optional_inputs: Vec<&'static str>,
    /// Each stage's name with a table that it can do without.
    optional_reads: Vec<(&'static str, &'static str)>,
    settings: Vec<Resolved>,
    explanations: Vec<(&'static str, String)>,
    exports: Vec<Export>,
    /// Each file's name with a column that it does not get.
    omitted: Vec<(&'static str, &'static str)>,
    detector: Option<Arc<Detector>>,
    audit: Option<Audit>,
    pub(crate) device_bytes_per_hit: Option<u64>,
}

/// The note of an event that [`Slot::without_gpu`](super::Slot::without_gpu) has run.
pub(super) const OFF_GPU_NOTE: &str = "events_left_to_the_cpu";
const OFF_GPU_EXPLANATION: &str = "The GPU could not hold one of the event's tables, or a software driver could not \
    finish its loops, so the CPU reconstructed the event under the same limits. That costs time, and no tracks. \
    `--backend cpu` spares the failed attempts.";

impl Schedule {
    /// Builds the plugins with the settings in `document`. A section that none of them reads is
    /// an error.
    pub fn new(plugins: &[Plugin], detector: &Arc<Detector>, document: &toml::Table) -> Result<Self> {
        let mut schedule = Self::empty();
        for plugin in plugins {
            (plugin.build)(&mut Setup { detector, document, name: plugin.name, plugins, schedule: &mut schedule })?;
        }
        let sections: Vec<_> = schedule.settings.iter().map(|resolved| resolved.section).collect();
        if let Some((section, value)) = document.iter().find(|(key, _)| !sections.contains(&key.as_str())) {
            let key =
                value.as_table().and_then(|table| table.keys().next()).map_or(String::new(), |key| format!(".{key}"));
            let known = sections.join(", ");
            return Err(Error::input(format!(
                "unknown setting `{section}{key}`: this chain's sections are {known}. A key starts with its section, \
                 as in `collisions.pileup`, and `helixa config PRESET` lists the keys of a detector, scenario or chain"
            )));
        }
        schedule.exports = plugins.iter().flat_map(|plugin| &plugin.exports).cloned().collect();
        for export in &mut schedule.exports {
            let of_file = schedule.omitted.iter().filter(|(file, _)| *file == export.file);
            export.omitted.extend(of_file.map(|(_, column)| column));
        }
        schedule.detector = Some(detector.clone());
        let absent = schedule.batch.tables.iter().filter(|table| !table.is_present);
        schedule.optional_inputs = absent.map(|table| table.name).collect();
        schedule.find_accesses()?;
        schedule.sort()?;
        Ok(schedule)
    }

    fn empty() -> Self {
        Self {
            batch: Batch::new(),
            stages: Vec::new(),
            notes: Notes::new(),
            inputs: Vec::new(),
            optional_inputs: Vec::new(),
            optional_reads: Vec::new(),
            settings: Vec::new(),
            explanations: vec![(OFF_GPU_NOTE, OFF_GPU_EXPLANATION.to_owned())],
            exports: Vec::new(),
            omitted: Vec::new(),
            detector: None,
            audit: None,
            device_bytes_per_hit: None,
        }
    }

    /// Returns the sections that the plugins read, whether or not they make a valid chain.
    pub fn sections(plugins: &[Plugin], detector: &Arc<Detector>, document: &toml::Table) -> Vec<&'static str> {
        let mut schedule = Self::empty();
        for plugin in plugins {
            let _ =
                (plugin.build)(&mut Setup { detector, document, name: plugin.name, plugins, schedule: &mut schedule });
        }
        schedule.settings.iter().map(|resolved| resolved.section).collect()
    }

    pub fn detector(&self) -> &Arc<Detector> {
        self.detector.as_ref().expect("a schedule is built for a detector")
    }

    /// Returns every section that the stages read, with its defaults filled in.
    pub fn settings(&self) -> &[Resolved] {
        &self.settings
    }

    /// Returns each stage in running order, with the tables that it writes.
    pub fn stages(&self) -> impl Iterator<Item = (&'static str, &[&'static str])> {
        self.stages.iter().map(|stage| (stage.name, &stage.writes[..]))
    }

    /// Returns the tables that the caller must supply.
    pub fn inputs(&self) -> &[&'static str] {
        &self.inputs
    }

    /// Returns the tables that the caller may supply, either for all events of a batch or for none.
    pub fn optional_inputs(&self) -> &[&'static str] {
        &self.optional_inputs
    }

    /// Tells whether a stage writes `table`.
    pub fn writes(&self, table: &str) -> bool {
        self.stages.iter().any(|stage| stage.writes.contains(&table))
    }

    /// Returns one of the tables, which has no rows until a slot has run.
    pub fn table(&self, name: &str) -> Result<&dyn Table> {
        self.batch.get(name)
    }

    /// Returns the files that the stages can write, in the order in which the chain lists the stages.
    pub fn exports(&self) -> &[Export] {
        &self.exports
    }

    /// Returns the key of every note that an event can get, with its explanation in whole sentences.
    pub fn note_explanations(&self) -> Vec<(&'static str, String)> {
        self.explanations.clone()
    }

    /// Returns the WGSL module of every kernel that the stages launch, with its name. This needs no GPU.
    pub fn kernels(&mut self) -> Result<Vec<(&'static str, String)>> {
        let mut kernels = Vec::new();
        for stage in self.stages.iter_mut().filter(|stage| !stage.is_cpu_only) {
            for is_careful in [false, true] {
                let form = Form { unfused: is_careful, rationed: is_careful };
                let dispatches = stage.record(&mut self.batch, form)?.dispatches;
                kernels.extend(dispatches.iter().map(|dispatch| (dispatch.kernel.entry, dispatch.wgsl(is_careful))));
            }
        }
        Ok(kernels)
    }

    /// Asks bevy which tables each stage reads and writes, and fails if the batch lacks one that is not optional.
    fn find_accesses(&mut self) -> Result<()> {
        for stage in &mut self.stages {
            let declared = stage.system.initialize(&mut self.batch.world);
            let declared = declared.to_filtered_access_set();
            let access = declared.combined_access();
            for table in self.batch.tables.iter().filter(|table| access.has_read(table.id)) {
                if !access.has_write(table.id) {
                    stage.reads.push(table.name);
                } else if table.is_present {
                    stage.writes.push(table.name);
                }
            }
            let world = &self.batch.world;
            for id in access.reads().as_finite_set().into_iter().flat_map(|ids| ids.iter()) {
                let table = self.batch.tables.iter().find(|table| table.id == id);
                let is_optional = table.is_some_and(|table| self.optional_reads.contains(&(stage.name, table.name)));
                if !is_optional
                    && !world.entity(self.batch.entity).contains_id(id)
                    && !world.contains_resource_by_id(id)
                {
                    let table = world.components().get_name(id).map(|name| name.shortname().to_string());
                    let (stage, table) = (stage.name, table.unwrap_or_default());
                    return Err(Error::input(format!(
                        "stage `{stage}` needs the table {table}, which no stage of this chain writes"
                    )));
                }
            }
        }
        Ok(())
    }

    /// Puts writers before their readers. Stages that share no table keep the order of the list.
    fn sort(&mut self) -> Result<()> {
        for (index, stage) in self.stages.iter().enumerate() {
            for other in &self.stages[..index] {
                if let Some(table) = stage.writes.iter().find(|table| other.writes.contains(table)) {
                    let (first, second) = (other.name, stage.name);
                    return Err(Error::input(format!(
                        "stages `{first}` and `{second}` both write `{table}`, so their order is ambiguous"
                    )));
                }
            }
        }
        self.inputs.retain(|input| self.stages.iter().all(|stage| !stage.writes.contains(input)));
        self.inputs.sort_unstable();
        self.inputs.dedup();
        let mut waiting = std::mem::take(&mut self.stages);
        while let Some(first) = waiting.first() {
            let is_ready = |stage: &Stage| {
                waiting.iter().all(|other| !other.writes.iter().any(|table| stage.reads.contains(table)))
            };
            let next = waiting.iter().position(is_ready);
            let Some(next) = next else {
                return Err(Error::input(format!(
                    "stage `{}` can never run, because it depends on stages that read each other's tables in a circle",
                    first.name
                )));
            };
            self.stages.push(waiting.remove(next));
        }
        Ok(())
    }
}
