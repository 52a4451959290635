//! Several batches in flight, with their results in order.

use std::sync::{Mutex, mpsc};

use crate::Result;

/// Results that may wait for their turn, per worker. This bounds memory behind a slow consumer.
const BACKLOG_PER_WORKER: usize = 2;

/// Gives each of `workers` a thread, which calls `work` for job after job. `consume` gets the
/// results on the calling thread in the order of `jobs`. The first error ends everything.
pub fn run_in_order<W: Send, J: Send, T: Send>(
    workers: &mut [W],
    jobs: impl Iterator<Item = J> + Send,
    work: impl Fn(&mut W, J) -> Result<T> + Sync,
    mut consume: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    // Taking a job also queues its result's receiver, so the queue is in job order.
    let (queue, turns) = mpsc::sync_channel(workers.len() * BACKLOG_PER_WORKER);
    let jobs = Mutex::new(jobs);
    std::thread::scope(|scope| {
        for worker in workers {
            let (queue, jobs, work) = (queue.clone(), &jobs, &work);
            let take_job = move || {
                let mut jobs = jobs.lock().ok()?;
                let job = jobs.next()?;
                let (reply, turn) = mpsc::sync_channel(1);
                queue.send(turn).ok().map(|()| (job, reply))
            };
            scope.spawn(move || {
                while let Some((job, reply)) = take_job() {
                    if reply.send(work(worker, job)).is_err() {
                        break;
                    }
                }
            });
        }
        drop(queue);
        // A receiver closes only if its worker panicked, which the scope then passes on.
        turns.into_iter().map_while(|turn| turn.recv().ok()).try_for_each(|result| consume(result?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_arrive_in_order() {
        let mut seen = Vec::new();
        let work = |_: &mut (), job: u64| {
            std::thread::sleep(std::time::Duration::from_micros(job * 37 % 200));
            Ok(job)
        };
        run_in_order(&mut [(); 5], 0..200, work, |job| {
            seen.push(job);
            Ok(())
        })
        .unwrap();
        assert_eq!(seen, (0..200).collect::<Vec<_>>());
    }

    #[test]
    fn an_error_ends_an_endless_run() {
        let work = |_: &mut (), job: u64| if job == 50 { Err(Error::input("bad")) } else { Ok(()) };
        assert_eq!(run_in_order(&mut [(); 3], 0.., work, Ok).unwrap_err().to_string(), "bad");
    }
}
