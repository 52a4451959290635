// What the shared code asks of the apparatus. `given.lists` says where each list starts in the table `apparatus`.

#import simulation/apparatus.rs

fn Apparatus_effects() -> Effects { return given.effects; }
fn Apparatus_volume() -> Volume { return given.volume; }
fn Apparatus_magnet() -> Magnet { return given.magnet; }
fn Apparatus_gas() -> GasVolume { return given.gas; }
fn Apparatus_catalogue() -> Catalogue { return given.catalogue; }
fn Apparatus_generators() -> Generators { return given.generators; }
fn Apparatus_field_kind() -> u32 { return FIELD_KIND; }
fn Apparatus_has_chamber() -> bool { return HAS_CHAMBER != 0u; }
fn Apparatus_has_outlines() -> bool { return HAS_OUTLINES != 0u; }
fn Apparatus_outline(index: u32) -> Outline { return apparatus_Outline(given.lists.outlines, index); }
fn Apparatus_plane(index: u32) -> Plane { return apparatus_Plane(given.lists.planes, index); }
fn Apparatus_nominal_plane(index: u32) -> Plane { return apparatus_Plane(given.lists.nominal_planes, index); }
fn Apparatus_shell(index: u32) -> Shell { return apparatus_Shell(given.lists.shells, index); }
fn Apparatus_smooth_shell(index: u32) -> SmoothShell { return apparatus_SmoothShell(given.lists.smooth_shells, index); }
fn Apparatus_absorber(index: u32) -> Absorber { return apparatus_Absorber(given.lists.absorbers, index); }
fn Apparatus_sensor(layer: u32) -> SensorType { return apparatus_SensorType(given.lists.sensors, layer); }
fn Apparatus_pad_line(row: u32) -> PadLine { return apparatus_PadLine(given.lists.pad_lines, row); }
fn Apparatus_kind(index: u32) -> Kind { return apparatus_Kind(given.lists.kinds, index); }
fn Apparatus_mode(index: u32) -> Mode { return apparatus_Mode(given.lists.modes, index); }
fn Apparatus_word(position: u32) -> u32 { return apparatus_word(given.lists.words, position); }
