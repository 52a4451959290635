//! Work on another thread, while the caller's waits without the GIL and listens for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use helixa::{Error, ErrorKind, Options};
use pyo3::prelude::*;

const SIGNAL_PERIOD: Duration = Duration::from_millis(50);

mod errors {
    pyo3::import_exception!(helixa._messages, HelixaError);
    pyo3::import_exception!(helixa._messages, InputError);
}

pub fn raised(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Input => errors::InputError::new_err(error.to_string()),
        _ => errors::HelixaError::new_err(error.to_string()),
    }
}

#[derive(Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn attach_to(&self, options: Options) -> Options {
        options.interrupted_by(self.0.clone())
    }

    /// If a signal's handler raises, the work is told to stop, and that exception follows once it has.
    pub fn wait<T: Send>(&self, python: Python, work: impl FnOnce() -> helixa::Result<T> + Send) -> PyResult<T> {
        self.0.store(false, Ordering::Relaxed);
        python.detach(|| {
            std::thread::scope(|scope| {
                let (sender, receiver) = mpsc::sync_channel(1);
                let worker = scope.spawn(move || drop(sender.send(work())));
                loop {
                    match receiver.recv_timeout(SIGNAL_PERIOD) {
                        Ok(outcome) => return outcome.map_err(raised),
                        Err(mpsc::RecvTimeoutError::Timeout) => {}
                        Err(mpsc::RecvTimeoutError::Disconnected) => {
                            drop(worker.join());
                            return Err(raised(Error::failure("internal failure; standard error has its cause")));
                        }
                    }
                    // A daemon thread may outlive the interpreter.
                    let signals = Python::try_attach(|python| python.check_signals()).unwrap_or(Ok(()));
                    signals.inspect_err(|_| self.0.store(true, Ordering::Relaxed))?;
                }
            })
        })
    }
}
