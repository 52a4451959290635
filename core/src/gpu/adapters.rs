//! The machine's GPUs, and those of them that a batch system has given to this process.

use std::fmt;
use std::sync::OnceLock;

use super::cards::{self, Card, CardKind};

/// What to do if there is no adapter.
pub const INSTALL_HINT: &str = "install the Vulkan driver of your card and the Vulkan loader (Debian: libvulkan1), \
    or Mesa's software driver (Debian: mesa-vulkan-drivers), or use `--backend cpu`";
/// Batch systems name a job's GPUs in this variable. Vulkan ignores it, so it is honoured here.
pub const VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";

/// A GPU, or a driver that imitates one, that could be opened.
pub struct Adapter(pub(super) wgpu::Adapter);

/// Returns one adapter for each card that runs compute shaders, best first.
pub fn adapters() -> Vec<Adapter> {
    static INSTANCE: OnceLock<wgpu::Instance> = OnceLock::new();
    let instance = INSTANCE.get_or_init(|| {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        // Windows's own compiler refuses several kernels, so DirectX is offered only where DXC is installed.
        descriptor.backend_options.dx12.shader_compiler = wgpu::Dx12Compiler::default_dynamic_dxc();
        wgpu::Instance::new(descriptor.with_env())
    });
    let mut found = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    found.retain(|adapter| adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS));
    let found: Vec<_> = found.into_iter().map(Adapter).collect();
    let places = cards::distinct(&Vec::from_iter(found.iter().map(Adapter::card)));
    picked(found, &places)
}

/// Returns the places in [`adapters`] of the hardware that this process may use, best first.
pub fn allotted(adapters: &[Adapter]) -> Vec<usize> {
    let visible = std::env::var(VISIBLE_DEVICES).ok();
    cards::allotted(&Vec::from_iter(adapters.iter().map(Adapter::card)), visible.as_deref())
}

/// Returns the hardware that this process may use, and after it the software drivers if they are wanted.
pub fn usable_adapters(with_software: bool) -> Vec<Adapter> {
    let all = adapters();
    let mut places = allotted(&all);
    places.extend((0..all.len()).filter(|&place| with_software && all[place].is_software()));
    picked(all, &places)
}

fn picked(adapters: Vec<Adapter>, places: &[usize]) -> Vec<Adapter> {
    let mut left: Vec<_> = adapters.into_iter().map(Some).collect();
    places.iter().filter_map(|&place| left[place].take()).collect()
}

impl Adapter {
    pub fn is_software(&self) -> bool {
        self.0.get_info().device_type == wgpu::DeviceType::Cpu
    }

    /// Tells whether it has memory of its own, as a graphics card does.
    pub fn is_discrete(&self) -> bool {
        self.0.get_info().device_type == wgpu::DeviceType::DiscreteGpu
    }

    pub fn has_timestamps(&self) -> bool {
        self.0.features().contains(wgpu::Features::TIMESTAMP_QUERY)
    }

    pub fn driver(&self) -> String {
        let info = self.0.get_info();
        format!("{} {}", info.driver, info.driver_info)
    }

    pub fn max_binding_bytes(&self) -> u64 {
        self.0.limits().max_storage_buffer_binding_size
    }

    fn card(&self) -> Card {
        let info = self.0.get_info();
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => CardKind::Discrete,
            wgpu::DeviceType::IntegratedGpu => CardKind::Integrated,
            wgpu::DeviceType::Cpu => CardKind::Software,
            _ => CardKind::Other,
        };
        Card {
            kind,
            vendor: info.vendor,
            model: info.device,
            is_through_vulkan: info.backend == wgpu::Backend::Vulkan,
            pci_address: info.device_pci_bus_id,
            uuid: self.uuid(),
        }
    }

    /// Returns the card's UUID as hexadecimal digits. It is the same in Vulkan and in CUDA.
    #[cfg(not(target_vendor = "apple"))]
    pub fn uuid(&self) -> Option<String> {
        use ash::vk;
        // SAFETY: the adapter is only asked for its properties, and nothing of it is kept.
        let adapter = unsafe { self.0.as_hal::<wgpu::hal::api::Vulkan>() }?;
        let instance = adapter.shared_instance();
        if instance.instance_api_version() < vk::API_VERSION_1_1 {
            return None;
        }
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        // SAFETY: the device belongs to this instance, and Vulkan 1.1 has the function.
        unsafe {
            instance.raw_instance().get_physical_device_properties2(adapter.raw_physical_device(), &mut properties)
        };
        Some(u128::from_be_bytes(ids.device_uuid)).filter(|&uuid| uuid != 0).map(|uuid| format!("{uuid:032x}"))
    }

    /// Metal has no UUIDs.
    #[cfg(target_vendor = "apple")]
    pub fn uuid(&self) -> Option<String> {
        None
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let info = self.0.get_info();
        let software = if self.is_software() { ", software" } else { "" };
        write!(formatter, "{} ({:?}{software})", info.name, info.backend)
    }
}
