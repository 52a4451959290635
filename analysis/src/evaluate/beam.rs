//! Where the beam truly was. Particles are selected by their distance from it, so no reconstruction has a say in that.

use helixa_core::Result;
use helixa_core::context::{Context, Messages};
use helixa_core::detector::Description;
use helixa_io::event_range::EventRange;
use helixa_io::events::truth::{EventTruth, Quantity, TruthReader};
use helixa_io::run_json::{Contents, RunInfo};
use helixa_io::stream::read_in_step;
use helixa_shaders::evaluate::rules::NEAR_BEAM_MM;
use helixa_sim::truth::PROMPT;

use super::view::beam_line;

/// The beam is looked for in the first events, until either of these numbers is reached.
const ENOUGH_PARTICLES: usize = 2000;
const ENOUGH_EVENTS: usize = 200;
/// The estimate is rounded to this, so that a narrow beam on the axis comes out at exactly 0.
const PRECISION_MM: f32 = 0.1;

/// The beam's x and y in the detector of a `run.json`.
pub(super) fn stated_beam(info: &RunInfo) -> Result<[f32; 2]> {
    Ok(beam_line(&Description::from_toml(info.detector.clone())?))
}

/// The beam's x and y as the input's simulation states them, or else as the true particles show them.
pub(super) fn true_beam(source: Option<&RunInfo>, truth: &TruthReader, context: &Context) -> Result<[f32; 2]> {
    match source.filter(|info| info.contents == Contents::Simulation) {
        Some(simulation) => stated_beam(simulation),
        None => Ok(centre_of(&first_production_points(truth, context)?).unwrap_or_default()),
    }
}

fn first_production_points(truth: &TruthReader, context: &Context) -> Result<Vec<[f32; 2]>> {
    // What the truth lacks is told for all events, when they are evaluated.
    let silent = Messages::default();
    read_in_step(&truth.tables(), EventRange::ALL, context, |pass| {
        let mut points = Vec::new();
        for event in truth.events(pass, &silent)?.take(ENOUGH_EVENTS) {
            let (_, event) = event?;
            points.extend(prompt_production_points(&event));
            if points.len() >= ENOUGH_PARTICLES || event.unknown.contains(&Quantity::ProductionXy) {
                break;
            }
        }
        Ok(points)
    })
}

/// If the truth does not tell prompt particles from others, these are the points of all.
fn prompt_production_points(event: &EventTruth) -> impl Iterator<Item = [f32; 2]> {
    let particles = &event.particles;
    let lacks_origins = event.unknown.contains(&Quantity::Origin);
    let rows = (0..particles.origin.len()).filter(move |&row| lacks_origins || particles.origin[row] == PROMPT);
    rows.map(|row| [particles.vx[row], particles.vy[row]]).filter(|[x, y]| x.is_finite() && y.is_finite())
}

/// The median of the points. If few of them are near it, as with a gun of displaced particles, they show no beam.
fn centre_of(points: &[[f32; 2]]) -> Option<[f32; 2]> {
    let median = |axis: usize| {
        let mut values = Vec::from_iter(points.iter().map(|point| point[axis]));
        values.sort_unstable_by(f32::total_cmp);
        values.get(values.len() / 2).map(|median| (median / PRECISION_MM).round() * PRECISION_MM)
    };
    let (beam_x, beam_y) = (median(0)?, median(1)?);
    let near = points.iter().filter(|[x, y]| (x - beam_x).hypot(y - beam_y) < NEAR_BEAM_MM).count();
    (4 * near > points.len()).then_some([beam_x, beam_y])
}
