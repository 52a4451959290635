//! Units that a header states, as in `x [cm]`, `pt/MeV` or `z_mm`.

use super::column_names::plain;

/// What a column measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    Length,
    Area,
    Momentum,
    Time,
    Angle,
    MagneticField,
    /// Ids, counts, and anything else whose unit is not known here.
    Other,
}

impl Dimension {
    pub fn of(column: &str) -> Self {
        let is_one_of = |names: &str| names.split(' ').any(|name| name == column);
        let starts_with = |prefixes: &str| prefixes.split(' ').any(|prefix| column.starts_with(prefix));
        if is_one_of("t t0 sigma_t") {
            Self::Time
        } else if is_one_of("x y z r tx ty tz vx vy vz cx cy cz d0 z0 z_vertex sp_x sp_y sp_z local0 local1")
            || starts_with("sigma_ center_ half_ global_")
        {
            Self::Length
        } else if is_one_of("var_d0 var_z0 var_r var_z var_local0 var_local1") {
            Self::Area
        } else if is_one_of("pt px py pz tpx tpy tpz") {
            Self::Momentum
        } else if is_one_of("phi") {
            Self::Angle
        } else if is_one_of("br bz") {
            Self::MagneticField
        } else {
            Self::Other
        }
    }

    /// Each unit with its size in mm, mm², GeV, ns, rad or T.
    pub fn units(self) -> &'static [(&'static str, f64)] {
        match self {
            Self::Length => &[("um", 1e-3), ("mm", 1.0), ("cm", 10.0), ("m", 1e3)],
            Self::Area => &[("um2", 1e-6), ("mm2", 1.0), ("cm2", 100.0), ("m2", 1e6)],
            Self::Momentum => &[("keV", 1e-6), ("MeV", 1e-3), ("GeV", 1.0), ("TeV", 1e3)],
            Self::Time => &[("ps", 1e-3), ("ns", 1.0), ("us", 1e3), ("s", 1e9)],
            Self::Angle => &[("mrad", 1e-3), ("rad", 1.0), ("deg", std::f64::consts::PI / 180.0)],
            Self::MagneticField => &[("G", 1e-4), ("mT", 1e-3), ("kG", 0.1), ("T", 1.0)],
            Self::Other => &[],
        }
    }

    /// The size of a unit as people spell it, if it is one of this dimension.
    pub fn size_of(self, unit: &str) -> Option<f64> {
        if self == Self::Other {
            return ["1", "-", "#"].contains(&unit).then_some(1.0);
        }
        // Both the micro sign and the Greek letter are in use.
        let unit = unit.replace(['\u{b5}', '\u{3bc}'], "u").replace('²', "2").replace(['^', ' '], "");
        let unit = unit.strip_suffix("/c").unwrap_or(&unit);
        self.units().iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|&(_, size)| size)
    }
}

/// Parts a column's heading into its [`plain`] name and its unit, if it states one.
pub fn split_unit(heading: &str) -> Option<(String, &str)> {
    let heading = heading.trim().trim_matches('"');
    let marked = match heading.strip_suffix([']', ')']) {
        Some(open) => open.split_once(['[', '(']),
        None => heading.split_once('/').or_else(|| heading.split_once(" in ")),
    };
    if let Some((name, unit)) = marked {
        return Some((plain(name.trim_end_matches([' ', '_'])), unit.trim()));
    }
    // The last word of `z_cm` is a unit, but that of `z_true` is none.
    let (name, unit) = heading.rsplit_once(['_', ' '])?;
    let (name, dimension) = (plain(name), Dimension::of(&plain(name)));
    (dimension != Dimension::Other && dimension.size_of(unit).is_some()).then_some((name, unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_found_however_they_are_set_off() {
        let size = |heading| split_unit(heading).and_then(|(name, unit)| Dimension::of(&name).size_of(unit));
        for heading in ["x [cm]", "X(cm)", "x/cm", "x / cm", "x_cm", "x cm", "x in cm", "x_[cm]", "\"Sigma U [CM]\""] {
            assert_eq!(size(heading), Some(10.0), "{heading}");
        }
        assert_eq!(["sigma_u [µm]", "pt [MeV/c]", "pt/MeV/c", "bz_mT"].map(size), [Some(1e-3); 4]);
        assert_eq!(size("var_z0 [cm^2]"), Some(100.0));
        assert_eq!(["x [GeV]", "x [inch]", "layer [mm]"].map(size), [None; 3]);
        assert_eq!(["x", "z_true", "hit_id", "event_1"].map(split_unit), [const { None }; 4]);
    }
}
