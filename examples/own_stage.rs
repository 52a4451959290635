//! helixa with one more stage, which measures the isolation of each track: the pT of the other tracks of its collision
//! in a cone around it. Leptons from W and Z bosons have little, and particles in jets have much.
//!
//! ```sh
//! cargo run --release --example own_stage -- simulate --events 10 -o events
//! cargo run --release --example own_stage -- reconstruct events --chain isolated --keep isolation -o reco
//! cargo run --release --example own_stage -- profile --chain isolated --set isolation.radius=0.4
//! ```

use std::f32::consts::TAU;
use std::process::ExitCode;

use helixa::Program;
use helixa::stage::{Batch, Gpu, Kernel, Setup, Stage, Table, Tracks, constants, settings, table};

const CHAIN: &str = r#"# The chain ca, and the isolation of its tracks.
extends = "ca"
more_stages = ["isolation"]
"#;

static ISOLATE: Kernel = Kernel::new("isolate", "own_stage.wgsl", include_str!("own_stage.wgsl"));

table! {
    /// One row for each track.
    pub struct Isolations("isolation") of Isolation { track_id: u32, neighbours: u32, sum_pt: f32 }
}

settings! {
    struct IsolationSettings("isolation") {
        /// The cone's radius in eta and phi.
        radius: f64 = 0.3, positive;
        /// Tracks are of one collision if their z0 differ by less than this, in mm.
        max_dz: f64 = 1.0, positive;
    }
}

constants! {
    struct Cone { radius2: f32, max_dz: f32 }
}

impl Cone {
    fn is_near(&self, tracks: &Tracks, a: usize, b: usize) -> bool {
        let turn = (tracks.phi[a] - tracks.phi[b]).abs();
        let (along, around) = (tracks.eta[a] - tracks.eta[b], turn.min(TAU - turn));
        along * along + around * around < self.radius2 && (tracks.z0[a] - tracks.z0[b]).abs() < self.max_dz
    }
}

impl Stage for Cone {
    const NAME: &'static str = "isolation";
    type Reads = (Tracks,);
    type Writes = (Isolations,);

    fn new(setup: &mut Setup) -> helixa::Result<Self> {
        let IsolationSettings { radius, max_dz } = setup.settings()?;
        Ok(Self { radius2: radius.powi(2) as f32, max_dz: max_dz as f32 })
    }

    fn on_gpu(&self, gpu: &mut Gpu, (tracks,): (&Tracks,), (isolations,): (&mut Isolations,)) {
        gpu.shape_like(isolations, tracks);
        gpu.for_rows(&ISOLATE, tracks).read(tracks).write(isolations).constant("cone", self);
    }

    fn on_cpu(&self, batch: &Batch, (tracks,): (&Tracks,), (isolations,): (&mut Isolations,)) {
        for event in 0..batch.events() {
            for track in tracks.event(event) {
                let mut isolation = Isolation { track_id: tracks.track_id[track], neighbours: 0, sum_pt: 0.0 };
                for other in tracks.event(event).filter(|&other| other != track && self.is_near(tracks, track, other)) {
                    isolation.neighbours += 1;
                    isolation.sum_pt += tracks.pt[other];
                }
                isolations.push(isolation);
            }
            isolations.end_event();
        }
    }
}

pub fn program() -> Program {
    Program::new().stage::<Cone>().chain("isolated", CHAIN)
}

fn main() -> ExitCode {
    program().main()
}
