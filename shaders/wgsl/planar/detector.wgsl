// What the shared code asks of the detector. `given.lists` says where each list starts in the table `planar_detector`.

#import planar/geometry.rs

fn Planes_field_kind() -> u32 { return PLANAR_FIELD_KIND; }
fn Planes_has_cylinders() -> bool { return HAS_CYLINDERS != 0u; }
fn Planes_has_times() -> bool { return HAS_HIT_TIMES != 0u; }
fn Planes_is_simple() -> bool { return IS_SIMPLE != 0u; }
fn Planes_planar_layout() -> PlanarLayout { return given.planar_layout; }
fn Planes_planar_field() -> PlanarField { return given.planar_field; }
fn Planes_station(index: u32) -> Station { return planar_detector_Station(given.lists.stations, index); }
fn Planes_partner(index: u32) -> Partner { return planar_detector_Partner(given.lists.partners, index); }
fn Planes_wafer(index: u32) -> Wafer { return planar_detector_Wafer(given.lists.wafers, index); }
fn Planes_planar_word(position: u32) -> u32 { return planar_detector_word(given.lists.words, position); }
