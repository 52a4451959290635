//! Runs a job on another thread. The caller's thread waits without the GIL, passes on messages, and watches for Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use helixa::internal::job::Environment;
use helixa::{Error, ErrorKind};
use helixa_core::context::{Interrupt, Messages};
use pyo3::prelude::*;

const SIGNAL_CHECK_PERIOD: Duration = Duration::from_millis(50);
/// A job gets as much stack as it has on the main thread of the program under Linux.
const STACK_BYTES: usize = 8 << 20;

mod exceptions {
    pyo3::import_exception!(helixa._messages, HelixaError);
    pyo3::import_exception!(helixa._messages, InputError);
}

pub fn exception_for(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Input => exceptions::InputError::new_err(error.to_string()),
        _ => exceptions::HelixaError::new_err(error.to_string()),
    }
}

enum Notice<T> {
    Message(String),
    Outcome(helixa::Result<T>),
}

/// Runs `job` in a new environment, whose messages go to `listener`.
pub fn run<T: Send + 'static>(
    listener: &Bound<PyAny>,
    job: impl FnOnce(&Environment) -> helixa::Result<T> + Send,
) -> PyResult<T> {
    run_with_interrupt(listener, &Interrupt::default(), job)
}

/// If a signal handler or the listener raises an exception, this interrupts the job, waits for its end, and raises it.
pub fn run_with_interrupt<T: Send + 'static>(
    listener: &Bound<PyAny>,
    interrupt: &Interrupt,
    job: impl FnOnce(&Environment) -> helixa::Result<T> + Send,
) -> PyResult<T> {
    let (sender, notices) = mpsc::channel();
    let message_sender = sender.clone();
    let mut environment = Environment::default();
    environment.context.interrupt = interrupt.clone();
    // Sending fails only when the caller has stopped listening.
    environment.context.messages =
        Messages::with_listener(move |line| drop(message_sender.send(Notice::Message(line.to_owned()))));
    let work = move || {
        let outcome = catch_unwind(AssertUnwindSafe(|| job(&environment)));
        let outcome = outcome.unwrap_or_else(|_| Err(Error::failure("internal failure; standard error has its cause")));
        drop(sender.send(Notice::Outcome(outcome)));
    };

    interrupt.0.store(false, Ordering::Relaxed);
    let (python, listener) = (listener.py(), listener.as_unbound());
    python.detach(move || {
        thread::scope(|scope| {
            let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            spawned.map_err(|error| exception_for(Error::failure(format!("cannot start a thread: {error}"))))?;
            let outcome = wait(&notices, listener).inspect_err(|_| interrupt.0.store(true, Ordering::Relaxed))?;
            outcome.map_err(exception_for)
        })
    })
}

/// Returns the job's outcome, unless Python raises an exception first.
fn wait<T>(notices: &Receiver<Notice<T>>, listener: &Py<PyAny>) -> PyResult<helixa::Result<T>> {
    loop {
        let message = match notices.recv_timeout(SIGNAL_CHECK_PERIOD) {
            Ok(Notice::Outcome(outcome)) => return Ok(outcome),
            Ok(Notice::Message(line)) => Some(line),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => unreachable!("a job always sends its outcome"),
        };
        let call_python = |python: Python| {
            python.check_signals()?;
            message.map_or(Ok(()), |line| listener.call1(python, (line,)).map(drop))
        };
        // A daemon thread may outlive the interpreter.
        Python::try_attach(call_python).unwrap_or(Ok(()))?;
    }
}
