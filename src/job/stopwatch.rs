//! The time of a job, cut into phases that leave no gap.

use std::time::Instant;

/// Linux counts a process's time in ticks of this length, whatever its kernel's own clock is.
const SECONDS_PER_TICK: f64 = 0.01;

/// One step of a job. A step that comes again adds to its earlier times.
#[derive(Clone, Debug)]
pub struct Phase {
    pub name: &'static str,
    pub wall_seconds: f64,
    /// What all threads of the process have computed meanwhile, if the system tells.
    pub cpu_seconds: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Stopwatch {
    phases: Vec<Phase>,
    phase_start: Instant,
    cpu_seconds_at_start: Option<f64>,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { phases: Vec::new(), phase_start: Instant::now(), cpu_seconds_at_start: process_cpu_seconds() }
    }

    /// Gives the time since the end of the previous phase to the one of this name, and returns its wall time.
    pub fn end_phase(&mut self, name: &'static str) -> f64 {
        let (now, cpu_now) = (Instant::now(), process_cpu_seconds());
        let wall_seconds = (now - self.phase_start).as_secs_f64();
        let cpu_seconds = cpu_now.zip(self.cpu_seconds_at_start).map(|(end, start)| end - start);
        (self.phase_start, self.cpu_seconds_at_start) = (now, cpu_now);
        match self.phases.iter_mut().find(|phase| phase.name == name) {
            Some(phase) => {
                phase.wall_seconds += wall_seconds;
                phase.cpu_seconds = phase.cpu_seconds.zip(cpu_seconds).map(|(earlier, more)| earlier + more);
            }
            None => self.phases.push(Phase { name, wall_seconds, cpu_seconds }),
        }
        wall_seconds
    }

    /// They are in the order in which they first ended.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    /// The sum of all phases.
    pub fn total(&self) -> Phase {
        Phase {
            name: "total",
            wall_seconds: self.phases.iter().map(|phase| phase.wall_seconds).sum(),
            cpu_seconds: self.phases.iter().map(|phase| phase.cpu_seconds).sum(),
        }
    }
}

/// The time that all threads have spent in the program and in the system. It is known on Linux only.
fn process_cpu_seconds() -> Option<f64> {
    /// The position of `utime` among the fields after the program's name. `stime` follows it.
    const USER_TIME_FIELD: usize = 11;
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let (_, fields) = status.rsplit_once(')')?;
    let times = fields.split_whitespace().skip(USER_TIME_FIELD).take(2);
    let ticks: Option<u64> = times.map(|ticks| ticks.parse::<u64>().ok()).sum();
    Some(ticks? as f64 * SECONDS_PER_TICK)
}
