//! The distortions of a whole detector that tracks may be unable to see, each with its name.

use glam::DVec3;
use helixa_core::detector::Detector;
use nalgebra::Vector6;

/// A distortion's gradient is taken over this length in mm.
const GRADIENT_STEP_MM: f64 = 0.01;

pub(super) struct Mode {
    pub name: &'static str,
    /// The shift and the rotation with which each module follows it best.
    pub moves: Vec<Vector6<f64>>,
}

type Distortion<'a> = &'a dyn Fn(DVec3) -> DVec3;

impl Mode {
    /// Only the modules that have `hits` take part.
    pub fn all(detector: &Detector, hits: &[u32]) -> Vec<Self> {
        let around = |point: DVec3| DVec3::Z.cross(point);
        let radius = |point: DVec3| point.truncate().length();
        let middle = detector.description.field.acting_dipole().map(|dipole| 0.5 * (dipole.z[0] + dipole.z[1]));
        let behind_magnet = |point: DVec3| middle.map_or(0.0, |middle| (point.z - middle).max(0.0));
        let distortions: [(&str, Distortion); 19] = [
            ("shift along x", &|_| DVec3::X),
            ("shift along y", &|_| DVec3::Y),
            ("shift along z", &|_| DVec3::Z),
            ("rotation about z", &around),
            ("shear of x with z", &|point| DVec3::X * point.z),
            ("shear of y with z", &|point| DVec3::Y * point.z),
            ("rotation about x", &|point| DVec3::X.cross(point)),
            ("rotation about y", &|point| DVec3::Y.cross(point)),
            ("stretch along z", &|point| DVec3::Z * point.z),
            ("twist", &|point| around(point) * point.z),
            ("curl", &|point| around(point) * radius(point)),
            ("telescope", &|point| DVec3::Z * radius(point)),
            ("radial expansion", &|point| point.with_z(0.0)),
            ("ellipse along x", &|point| DVec3::new(point.x, -point.y, 0.0)),
            ("ellipse along the diagonal", &|point| DVec3::new(point.y, point.x, 0.0)),
            ("bow in x", &|point| DVec3::X * point.z * point.z),
            ("bow in y", &|point| DVec3::Y * point.z * point.z),
            ("kink in x in the magnet", &|point| DVec3::X * behind_magnet(point)),
            ("kink in y in the magnet", &|point| DVec3::Y * behind_magnet(point)),
        ];
        let moves_of = |distortion: Distortion| {
            let of_module = |(row, &hits): (usize, &u32)| {
                if hits > 0 { follow(detector, row, distortion) } else { Vector6::zeros() }
            };
            hits.iter().enumerate().map(of_module).collect()
        };
        distortions.into_iter().map(|(name, distortion)| Self { name, moves: moves_of(distortion) }).collect()
    }
}

fn follow(detector: &Detector, row: usize, distortion: Distortion) -> Vector6<f64> {
    let module = detector.modules.row(row);
    let [centre, u, v, normal] =
        [module.center(), module.u(), module.v(), module.normal()].map(|vector| vector.as_dvec3());
    let [along_u, along_v] =
        [u, v].map(|axis| (distortion(centre + GRADIENT_STEP_MM * axis) - distortion(centre)) / GRADIENT_STEP_MM);
    let rotation = u * along_v.dot(normal) - v * along_u.dot(normal) + normal * 0.5 * (along_u.dot(v) - along_v.dot(u));
    Vector6::from_column_slice([distortion(centre), rotation].map(|part| part.to_array()).as_flattened())
}
