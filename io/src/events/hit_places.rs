//! The layers and modules of a whole event at once, if there is no doubt about any hit.
//!
//! It takes no root and builds no message, so it is several times as quick as [`HitMaker::locate`].

use helixa_core::NONE;
use helixa_core::detector::Layer;
use helixa_core::hits::{Hits, MAX_COORDINATE_MM};

use super::hit_maker::HitMaker;

/// The ranges of r squared and of z that [`Layer::surroundings`] gives, within the limit on coordinates.
fn bounds_of(layer: &Layer) -> [[f32; 2]; 2] {
    let [r, z] = layer.surroundings().map(|range| range.map(|end| end as f32));
    let limit = MAX_COORDINATE_MM - 1.0;
    [[r[0].powi(2), r[1].min(limit).powi(2)], [z[0].max(-limit), z[1].min(limit)]]
}

/// Fills the columns `layer` and `module` of hits that have their positions. `None` leaves them to be located singly.
pub fn locate_all(hits: &mut Hits, layers: Option<&[u64]>, modules: Option<&[u64]>, maker: &HitMaker) -> Option<()> {
    let detector = maker.detector;
    if let Some(ids) = modules {
        let known = maker.known_modules()?;
        hits.module = ids.iter().map(|&id| known.row(id).unwrap_or(NONE)).collect();
        let layer_of = |&row: &u32| detector.modules.layer.get(row as usize).map_or(u16::MAX, |&layer| layer as u16);
        hits.layer = hits.module.iter().map(layer_of).collect();
    } else {
        hits.module = vec![NONE; hits.x.len()];
        hits.layer = layers?.iter().map(|&layer| layer as u16).collect();
    }
    let stated = layers.unwrap_or_default().iter().zip(&hits.layer);
    let differing_bits = stated.fold(0, |bits, (&stated, &layer)| bits | (stated ^ u64::from(layer)));

    let bounds: Vec<_> = detector.layers.iter().map(bounds_of).collect();
    let mut are_near = true;
    for (((x, y), &z), &layer) in hits.x.iter().zip(&hits.y).zip(&hits.z).zip(&hits.layer) {
        let [r2_range, z_range] = bounds.get(usize::from(layer))?;
        let r2 = x * x + y * y;
        are_near &= (r2 >= r2_range[0]) & (r2 <= r2_range[1]) & (z >= z_range[0]) & (z <= z_range[1]);
    }
    (are_near && differing_bits == 0).then_some(())
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use helixa_core::context::Context;
    use helixa_core::detector::{Description, Detector};
    use rand::{RngExt, SeedableRng};

    use super::super::hit_maker::HitOptions;
    use super::*;

    #[test]
    fn a_hit_that_is_located_with_the_others_would_be_so_alone() {
        let text = "name = 'two'\nfield.uniform = 2\nbeam = { sigma_xy = 0.01, sigma_z = 30 }\n\
            sensors.s = { sigma_u = 0.01, sigma_v = 0.01, material = 0.01 }\n\
            layers = [{ name = 'B', sensor = 's', barrel = { radius = 30, half_length = 40 } }, \
            { name = 'D', sensor = 's', disk = { z = 50, inner_radius = 10, outer_radius = 40 } }]";
        let detector = Detector::new(Description::from_toml(text.parse().unwrap()).unwrap()).unwrap();
        let context = Context::default();
        let mut maker = HitMaker::new(&detector, HitOptions::new(&context), false);
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut located = 0;
        for _ in 0..20_000 {
            let point = Vec3::from([(); 3].map(|()| random.random_range(-70.0..70.0)));
            // The last would be layer 0 if it were cut to 16 bits.
            let layer = [0, 1, 2, 1 << 16][random.random_range(0..4)];
            let mut hits = Hits::default();
            [hits.x, hits.y, hits.z] = point.to_array().map(|coordinate| vec![coordinate]);
            if locate_all(&mut hits, Some(&[layer]), None, &maker).is_some() {
                assert_eq!(maker.locate(point, Some(layer), None), Ok((hits.layer[0], hits.module[0])), "{point}");
                located += 1;
            }
        }
        assert!(located > 200, "{located}");
    }
}
