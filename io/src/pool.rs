//! The threads that decode, check and encode files. A job never waits for another.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};

use helixa_core::context::Threads;
use helixa_core::{Error, Result};
use rayon::ScopeFifo;

/// The result of a job that may still be running.
pub struct Promise<T>(Receiver<Result<T>>);

impl<T: Send> Promise<T> {
    /// The promise, and the work that keeps it.
    fn of(job: impl FnOnce() -> Result<T> + Send) -> (Self, impl FnOnce() + Send) {
        let (sender, receiver) = mpsc::sync_channel(1);
        (Self(receiver), move || drop(sender.send(job())))
    }

    pub fn if_ready(&self) -> Option<Result<T>> {
        self.0.try_recv().ok()
    }

    pub fn wait(&self) -> Result<T> {
        self.0.recv().unwrap_or_else(|_| Err(Error::failure("a thread that works on files has failed")))
    }
}

pub fn start<T: Send + 'static>(
    threads: &Threads,
    job: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Promise<T>> {
    let (promise, work) = Promise::of(job);
    threads.for_files().map(|pool| pool.spawn_fifo(work)).map(|()| promise)
}

/// Runs `body` on this thread. The jobs that it starts may borrow, and end before this returns.
pub fn scope<'scope, R>(threads: &Threads, body: impl FnOnce(&ScopeFifo<'scope>) -> Result<R>) -> Result<R> {
    threads.for_files()?.in_place_scope_fifo(body)
}

/// The results of `jobs` in their order. Up to `window` jobs run ahead of the caller, which bounds
/// the memory. No job is taken after an error among them.
pub fn ahead<'scope, T: Send + 'scope>(
    scope: &ScopeFifo<'scope>,
    window: usize,
    jobs: impl Iterator<Item = Result<impl FnOnce() -> Result<T> + Send + 'scope>> + Send,
) -> impl Iterator<Item = Result<T>> + Send {
    let (mut jobs, mut promises, mut has_failed) = (jobs.fuse(), VecDeque::new(), false);
    std::iter::from_fn(move || {
        while promises.len() <= window
            && !has_failed
            && let Some(job) = jobs.next()
        {
            has_failed = job.is_err();
            let (promise, work) = Promise::of(move || job?());
            scope.spawn_fifo(move |_| work());
            promises.push_back(promise);
        }
        promises.pop_front().map(|promise| promise.wait())
    })
}

/// Groups `items` into lists, each of which ends when its weights add up to `full`. An error follows the items
/// that came before it.
pub fn bundles<T>(
    items: impl Iterator<Item = Result<T>>,
    full: usize,
    weight: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Result<Vec<T>>> {
    let mut items = items.fuse().peekable();
    std::iter::from_fn(move || {
        let (mut bundle, mut total) = (Vec::new(), 0);
        while total < full {
            match items.next_if(|item| item.is_ok() || bundle.is_empty()) {
                Some(Ok(item)) => total += weight(bundle.push_mut(item)),
                Some(Err(error)) => return Some(Err(error)),
                None => break,
            }
        }
        (!bundle.is_empty()).then_some(Ok(bundle))
    })
}

/// The reverse of [`bundles`].
pub fn unbundle<T>(bundles: impl Iterator<Item = Result<Vec<T>>>) -> impl Iterator<Item = Result<T>> {
    bundles.flat_map(|bundle| {
        let (items, error) = bundle.map_or_else(|error| (Vec::new(), Some(error)), |items| (items, None));
        items.into_iter().map(Ok).chain(error.map(Err))
    })
}
