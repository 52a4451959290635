//! Opening a GPU, and compiling kernels for it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::adapters::{Adapter, INSTALL_HINT, usable_adapters};
use super::buffers::Room;
use super::record::{Access, Dispatch};
use super::timestamps::{QueryPool, STAMPS_ANYWHERE};
use crate::context::Threads;
use crate::{Error, Result};

/// How to open a GPU.
#[derive(Clone, Debug, Default)]
pub struct GpuOptions {
    /// Keeps wgpu's loop and division guards in the kernels. Bounds are always checked.
    pub all_checks: bool,
    /// Binds no buffer larger than this, whatever the adapter allows.
    pub max_binding_bytes: Option<u64>,
    /// Makes the card run out of memory beyond this, whatever it has.
    pub max_memory_bytes: Option<u64>,
    /// Leaves the GPU's clock unread.
    pub no_timestamps: bool,
    /// Times every kernel instead of every stage.
    pub time_kernels: bool,
    /// These compile the kernels and copy large batches.
    pub threads: Threads,
}

/// An open GPU, shared by all batches in flight.
///
/// It asks for WebGPU's default limits but for the size of buffers, so what runs on one device
/// runs on all.
pub struct Gpu {
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) options: GpuOptions,
    pub(super) max_binding_bytes: u64,
    /// The origin of all times on the GPU's clock. Its ticks may be too many for an `f64`.
    pub(super) first_tick: Arc<OnceLock<u64>>,
    pub(super) queries: Arc<QueryPool>,
    pub(super) room: Arc<Room>,
    is_clock_paused: AtomicBool,
    adapter: Adapter,
    /// The first error that the driver reported. After it no result can be trusted.
    fault: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<String, Arc<OnceLock<wgpu::ComputePipeline>>>>,
}

/// A dispatch with its entry in the cache of pipelines.
struct CachedKernel<'a> {
    dispatch: &'a Dispatch,
    source: String,
    pipeline: Arc<OnceLock<wgpu::ComputePipeline>>,
    /// This is true if no slot has asked for this source before.
    is_new: bool,
}

impl Gpu {
    /// Opens the best adapter, which may be a software one.
    pub fn open_best(options: GpuOptions) -> Result<Arc<Self>> {
        let adapter = usable_adapters(true).into_iter().next();
        Self::open(adapter.ok_or_else(|| Error::failure(format!("no GPU found: {INSTALL_HINT}")))?, options)
    }

    pub fn open(adapter: Adapter, options: GpuOptions) -> Result<Arc<Self>> {
        let offered = adapter.0.limits();
        // Word indices are 32 bits wide, and some drivers treat byte offsets as signed.
        let max_binding_bytes = offered
            .max_storage_buffer_binding_size
            .min(offered.max_buffer_size)
            .min(options.max_binding_bytes.unwrap_or(u64::MAX))
            .min(i32::MAX as u64);
        let timestamps = adapter.has_timestamps() && !options.no_timestamps;
        let clock = adapter.0.features() & (wgpu::Features::TIMESTAMP_QUERY | STAMPS_ANYWHERE);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: if timestamps { clock } else { wgpu::Features::empty() },
            required_limits: wgpu::Limits {
                max_storage_buffer_binding_size: offered.max_storage_buffer_binding_size,
                max_buffer_size: offered.max_buffer_size,
                ..wgpu::Limits::default()
            },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.0.request_device(&descriptor))
            .map_err(|error| Error::failure(format!("cannot open {adapter}: {error}")))?;
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |reason, message| {
            drop(on_loss.set(format!("the device was lost ({reason:?}) {message}")));
        });
        let (first_tick, queries, room, is_clock_paused, pipelines) = Default::default();
        Ok(Arc::new(Self {
            device,
            queue,
            options,
            max_binding_bytes,
            first_tick,
            queries,
            room,
            is_clock_paused,
            adapter,
            fault,
            pipelines,
        }))
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The threads that help with large batches, since those that feed the GPU are few.
    pub fn threads(&self) -> &Threads {
        &self.options.threads
    }

    pub fn has_timestamps(&self) -> bool {
        self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
    }

    /// Returns the bytes to which all buffers must keep, once the card has run out of memory.
    pub fn memory_ceiling(&self) -> Option<u64> {
        self.room.ceiling()
    }

    /// Leaves the clock unread for a while. Each reading makes the GPU wait for some microseconds.
    pub fn pause_clock(&self, is_paused: bool) {
        self.is_clock_paused.store(is_paused, Ordering::Relaxed);
    }

    pub(super) fn is_timing(&self) -> bool {
        !self.is_clock_paused.load(Ordering::Relaxed)
    }

    /// Takes the device away, as a driver reset would.
    pub fn destroy(&self) {
        self.device.destroy();
    }

    /// Fails if the driver has reported any error.
    pub(super) fn health(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(self.failure(fault)))
    }

    /// Waits for a submission to finish. It polls for the duration `busy`, and after that lets the thread sleep.
    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex, busy: Duration) -> Result<()> {
        self.health()?;
        let start = Instant::now();
        loop {
            let timeout = (start.elapsed() < busy).then_some(Duration::ZERO);
            let until = wgpu::PollType::Wait { submission_index: Some(submission.clone()), timeout };
            // wgpu panics if the driver reports the device lost during the wait.
            match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.device.poll(until))) {
                Ok(Ok(_)) => return self.health(),
                Ok(Err(wgpu::PollError::Timeout)) => std::hint::spin_loop(),
                Ok(Err(error)) => return Err(self.failure(error)),
                Err(_) => return Err(self.failure("the device was lost")),
            }
        }
    }

    pub(super) fn failure(&self, cause: impl fmt::Display) -> Error {
        let cause = self.fault.get().cloned().unwrap_or_else(|| cause.to_string());
        Error::failure(format!("GPU failure on {}: {cause}", self.adapter))
    }

    /// Returns the pipeline of each dispatch. Kernels are compiled in parallel, and only once for all the slots.
    pub(super) fn pipelines(&self, dispatches: &[&Dispatch]) -> Vec<wgpu::ComputePipeline> {
        const UNPOISONED: &str = "no panic holds this lock";
        let mut kernels = Vec::new();
        for &dispatch in dispatches {
            let source = dispatch.wgsl(self.adapter.is_software());
            let mut cache = self.pipelines.lock().expect(UNPOISONED);
            let is_new = !cache.contains_key(&source);
            let pipeline = cache.entry(source.clone()).or_default().clone();
            kernels.push(CachedKernel { dispatch, source, pipeline, is_new });
        }
        let compiled = |kernel: &CachedKernel| {
            kernel.pipeline.get_or_init(|| self.compile(kernel.dispatch, &kernel.source)).clone()
        };
        let mut new: Vec<_> = kernels.iter().filter(|kernel| kernel.is_new).collect();
        // The longest go first, so that no thread is left with one at the end.
        new.sort_by_key(|kernel| Reverse(kernel.source.len()));
        let threads = self.options.threads.count().min(new.len());
        let queue = Mutex::new(new.into_iter());
        let next = || queue.lock().expect(UNPOISONED).next();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| std::iter::from_fn(next).for_each(|kernel| drop(compiled(kernel))));
            }
        });
        kernels.iter().map(compiled).collect()
    }

    fn compile(&self, dispatch: &Dispatch, source: &str) -> wgpu::ComputePipeline {
        let label = Some(dispatch.kernel.entry);
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: self.options.all_checks,
            int_div_checks: self.options.all_checks,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        let descriptor = wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Wgsl(source.into()) };
        // The scope catches the bare error, so that the compiler's own message is the one reported.
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        // SAFETY: memory accesses stay bounds-checked. The waived guards matter only to a kernel
        // that never ends or divides an integer by zero; the tests run all kernels with them on.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };

        if let Some(error) = pollster::block_on(scope.pop()) {
            let messages = pollster::block_on(module.get_compilation_info()).messages;
            self.fault.get_or_init(|| messages.first().map_or(error.to_string(), |first| first.message.clone()));
        }

        let storage = |access| wgpu::BufferBindingType::Storage { read_only: access == Access::Read };
        let types = [wgpu::BufferBindingType::Uniform, storage(dispatch.state_access(self.adapter.is_software()))]
            .into_iter()
            .chain(dispatch.bindings.iter().map(|binding| storage(binding.access)));
        let entries: Vec<_> = (0..)
            .zip(types)
            .map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
                count: None,
            })
            .collect();
        let group = self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries: &entries });
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 0,
        });
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }
}
