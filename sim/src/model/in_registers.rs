//! The model as a loop over lanes sees it.

use helixa_shaders::simulation::apparatus::{
    Absorber, Apparatus, Catalogue, Effects, GasVolume, Generators, Kind, Magnet, Mode, Outline, PadLine, Plane,
    SensorType, Shell, SmoothShell, Volume,
};

use super::Model;

/// A copy of the model's constants. The compiler can tell that a loop does not change them, which it must know to
/// vectorise that loop. Where a field is set to a constant, it also leaves out the code for the other values.
#[derive(Clone, Copy)]
pub struct InRegisters<'a> {
    pub model: &'a Model,
    pub effects: Effects,
    pub volume: Volume,
    pub magnet: Magnet,
    pub gas: GasVolume,
    pub field_kind: u32,
    pub has_chamber: bool,
    /// A lane's own module and sensor, which are then given for every index.
    pub module: Option<(Plane, SensorType)>,
    /// A lane's own outline, which is then given for every index. Without it, every module is taken as its rectangle.
    pub outline: Option<Outline>,
}

impl Model {
    #[inline(always)]
    pub fn in_registers(&self) -> InRegisters<'_> {
        let Self { effects, volume, magnet, gas, field_kind, .. } = *self;
        let has_chamber = self.has_chamber();
        InRegisters { model: self, effects, volume, magnet, gas, field_kind, has_chamber, module: None, outline: None }
    }
}

impl InRegisters<'_> {
    /// For the readout of one module.
    #[inline(always)]
    pub fn on_module(self, plane: Plane, sensor: SensorType) -> Self {
        Self { has_chamber: false, module: Some((plane, sensor)), ..self }
    }
}

/// Implements methods of [`Apparatus`] by an expression each.
macro_rules! methods {
    ($($name:ident(&$this:ident $(, $index:ident)?) -> $result:ty = $value:expr;)*) => {
        $(#[inline(always)]
        fn $name(&$this $(, $index: u32)?) -> $result {
            $value
        })*
    };
}

impl Apparatus for InRegisters<'_> {
    methods! {
        effects(&self) -> &Effects = &self.effects;
        volume(&self) -> &Volume = &self.volume;
        magnet(&self) -> &Magnet = &self.magnet;
        gas(&self) -> &GasVolume = &self.gas;
        field_kind(&self) -> u32 = self.field_kind;
        has_chamber(&self) -> bool = self.has_chamber;
        has_outlines(&self) -> bool = self.outline.is_some();
        outline(&self, index) -> &Outline = match &self.outline {
            Some(outline) => outline,
            None => self.model.outline(index),
        };
        plane(&self, index) -> &Plane = match &self.module {
            Some((plane, _)) => plane,
            None => self.model.plane(index),
        };
        nominal_plane(&self, index) -> &Plane = match &self.module {
            Some((plane, _)) => plane,
            None => self.model.nominal_plane(index),
        };
        sensor(&self, layer) -> &SensorType = match &self.module {
            Some((_, sensor)) => sensor,
            None => self.model.sensor(layer),
        };
        catalogue(&self) -> &Catalogue = self.model.catalogue();
        generators(&self) -> &Generators = self.model.generators();
        shell(&self, index) -> &Shell = self.model.shell(index);
        smooth_shell(&self, index) -> &SmoothShell = self.model.smooth_shell(index);
        absorber(&self, index) -> &Absorber = self.model.absorber(index);
        pad_line(&self, row) -> &PadLine = self.model.pad_line(row);
        kind(&self, index) -> &Kind = self.model.kind(index);
        mode(&self, index) -> &Mode = self.model.mode(index);
        word(&self, position) -> u32 = self.model.word(position);
    }
}
