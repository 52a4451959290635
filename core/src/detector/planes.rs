//! Layers that stand across the beam: how they are described, checked, and laid out as tiles.

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};

use super::description::{Description, Sensor, is_default};
use crate::settings::check;
use crate::settings::rules::between;
use crate::{Error, Result};

const MAX_DISTANCE_MM: f64 = 25_000.0;
/// Tracks would meet a plane that is tilted further almost edge-on.
const MAX_TILT_RAD: f64 = 1.4;
const MAX_TILES_PER_SIDE: f64 = 1000.0;
const MAX_STAGGER_MM: f64 = 100.0;

/// Sensors across the beam. Without a rotation, their u runs along x and their v along y.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plane {
    pub z: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub x: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub y: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rotation: Rotation,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles: Option<Tiles>,
    /// The distances between the centres of a grid's tiles along u and v. By default the tiles touch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spacing: Option<[f64; 2]>,
    /// The tiles of a grid lie alternately this far in front of the plane and behind it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stagger: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a rotation is an angle about z in rad, or a list of the three angles about x, y and z")]
pub enum Rotation {
    AboutZ(f64),
    AboutEach([f64; 3]),
}

impl Default for Rotation {
    fn default() -> Self {
        Self::AboutZ(0.0)
    }
}

impl Rotation {
    fn angles(self) -> [f64; 3] {
        match self {
            Self::AboutZ(angle) => [0.0, 0.0, angle],
            Self::AboutEach(angles) => angles,
        }
    }

    /// A sensor is first turned in its own plane, and then tilted about x and about y.
    fn quaternion(self) -> DQuat {
        let [x, y, z] = self.angles();
        DQuat::from_rotation_y(y) * DQuat::from_rotation_x(x) * DQuat::from_rotation_z(z)
    }

    fn check(self, key: &str) -> Result<()> {
        let [x, y, z] = self.angles();
        check(&format!("{key} (about x)"), x, between(-MAX_TILT_RAD, MAX_TILT_RAD))?;
        check(&format!("{key} (about y)"), y, between(-MAX_TILT_RAD, MAX_TILT_RAD))?;
        check(&format!("{key} (about z, in rad)"), z, between(-6.3, 6.3))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "tiles are [columns, rows], a list of tables with x, y, z and rotation, or the name of one of `tilings`"
)]
pub enum Tiles {
    Grid([u32; 2]),
    Listed(Vec<Tile>),
    Named(String),
}

/// One sensor of a plane, in the plane's own frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tile {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub rotation: Rotation,
}

impl Plane {
    pub(super) fn tile_count(&self, description: &Description) -> f64 {
        match &self.tiles {
            Some(Tiles::Grid([columns, rows])) => f64::from(*columns) * f64::from(*rows),
            _ => self.listed(description).len().max(1) as f64,
        }
    }

    fn listed<'a>(&'a self, description: &'a Description) -> &'a [Tile] {
        match &self.tiles {
            Some(Tiles::Listed(tiles)) => tiles,
            Some(Tiles::Named(name)) => description.tilings.get(name).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }

    /// A grid's tiles come row by row.
    fn tiles(&self, description: &Description, sensor: &Sensor) -> Vec<Tile> {
        let [columns, rows] = match &self.tiles {
            None => [1, 1],
            Some(Tiles::Grid(counts)) => *counts,
            Some(_) => return self.listed(description).to_vec(),
        };
        let [step_u, step_v] = self.spacing.unwrap_or([2.0 * sensor.half_u, 2.0 * sensor.half_v]);
        let from_middle = |index: u32, count: u32| f64::from(index) - 0.5 * f64::from(count - 1);
        let tile = |column: u32, row: u32| Tile {
            x: from_middle(column, columns) * step_u,
            y: from_middle(row, rows) * step_v,
            z: if (column + row).is_multiple_of(2) { -self.stagger } else { self.stagger },
            rotation: Rotation::default(),
        };
        (0..rows).flat_map(|row| (0..columns).map(move |column| tile(column, row))).collect()
    }

    /// The centre and the axes u and v of each sensor.
    pub(super) fn placements(&self, description: &Description, sensor: &Sensor) -> Vec<(DVec3, [DVec3; 2])> {
        let turn = self.rotation.quaternion();
        let place = |tile: Tile| {
            let centre = DVec3::new(self.x, self.y, self.z) + turn * DVec3::new(tile.x, tile.y, tile.z);
            (centre, [DVec3::X, DVec3::Y].map(|axis| turn * (tile.rotation.quaternion() * axis)))
        };
        self.tiles(description, sensor).into_iter().map(place).collect()
    }

    pub(super) fn check(&self, path: &str, description: &Description) -> Result<()> {
        let key = |name: &str| format!("{path}.{name}");
        let refuse = |name: &str, cause: String| Err(Error::input(format!("setting `{}`: {cause}", key(name))));
        let within_reach = || between(-MAX_DISTANCE_MM, MAX_DISTANCE_MM);
        for (name, value) in [("x", self.x), ("y", self.y), ("z", self.z)] {
            check(&key(name), value, within_reach())?;
        }
        self.rotation.check(&key("rotation"))?;
        if let Some(Tiles::Grid(counts)) = &self.tiles {
            counts.iter().try_for_each(|&count| check(&key("tiles"), count, between(1.0, MAX_TILES_PER_SIDE)))?;
            for &step in self.spacing.iter().flatten() {
                check(&key("spacing"), step, between(0.01, MAX_DISTANCE_MM))?;
            }
            return check(&key("stagger"), self.stagger, between(0.0, MAX_STAGGER_MM));
        }
        if self.spacing.is_some() || self.stagger != 0.0 {
            let name = if self.spacing.is_some() { "spacing" } else { "stagger" };
            return refuse(name, "it applies to a grid of tiles, such as `tiles = [4, 2]`".to_owned());
        }
        let tiles = self.listed(description);
        match &self.tiles {
            Some(Tiles::Named(name)) if !description.tilings.contains_key(name) => {
                let known: Vec<_> = description.tilings.keys().collect();
                return refuse("tiles", format!("the detector has no `tilings.{name}`; its tilings are {known:?}"));
            }
            Some(_) if tiles.is_empty() => return refuse("tiles", "the list of tiles is empty".to_owned()),
            _ => (),
        }
        for (index, tile) in tiles.iter().enumerate() {
            let key = key(&format!("tiles.{index}"));
            [tile.x, tile.y, tile.z].into_iter().try_for_each(|value| check(&key, value, within_reach()))?;
            tile.rotation.check(&format!("{key}.rotation"))?;
        }
        Ok(())
    }
}
