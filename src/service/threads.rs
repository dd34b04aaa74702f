//! Where computations run, so that none holds up serving.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::{Pid, getpid, gettid};
use parking_lot::Mutex;

use crate::error::{Error, Result};

/// How often background threads are moved off a core, or back on to it.
const WATCH: Duration = Duration::from_millis(50);

/// Counts the forecasts that callers have waited for.
static CALLS: AtomicU64 = AtomicU64::new(0);

pub(super) fn note_call() {
    CALLS.fetch_add(1, Relaxed);
}

/// Runs a computation off the async runtime.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

/// The same, on threads that yield the cores to serving. With 0 `threads` there is one for each core.
pub async fn in_background<T: Send + 'static>(
    threads: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ids = Arc::new(Mutex::new(Vec::new()));
    let started = ids.clone();
    let start = move |_| {
        // On Linux a nice value belongs to one thread.
        _ = rustix::process::setpriority_process(None, 19);
        started.lock().push(gettid());
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "job".into());
    // Held here too, so that the ids are of live threads for as long as they are used.
    let pool = Arc::new(pool.start_handler(start).build().map_err(Error::internal)?);
    let working = pool.clone();
    tokio::select! {
        result = compute(move || working.install(work)) => result,
        never = spare_a_core(&ids) => never,
    }
}

/// Keeps threads off one core while forecasts are being asked for. Whatever its priority, a thread that
/// Linux has put on a core keeps it until the next tick, which is many times as long as a forecast takes.
async fn spare_a_core<T>(threads: &Mutex<Vec<Pid>>) -> T {
    let (mut calls, mut is_sparing) = (CALLS.load(Relaxed), false);
    loop {
        tokio::time::sleep(WATCH).await;
        let is_called = std::mem::replace(&mut calls, CALLS.load(Relaxed)) != calls;
        if std::mem::replace(&mut is_sparing, is_called) != is_called
            && let Ok(mut cores) = sched_getaffinity(getpid())
        {
            if let Some(first) =
                (0..CpuSet::count()).find(|&core| is_called && cores.is_set(core) == Ok(true))
            {
                _ = cores.unset(first);
            }
            // Where there is only one core, Linux refuses the empty set.
            threads.lock().iter().for_each(|&thread| _ = sched_setaffinity(thread, &cores));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn background_work_leaves_a_core_to_callers_and_then_takes_it_back() {
        let cores = || {
            let cores = sched_getaffinity(gettid()).unwrap();
            (0..CpuSet::count()).filter(|&core| cores.is_set(core) == Ok(true)).count()
        };
        let all = cores();
        let reaches = move |wanted, each_time: fn()| {
            (0..1000).any(|_| {
                each_time();
                std::thread::sleep(WATCH / 5);
                cores() == wanted
            })
        };
        let work = move || Ok(reaches((all - 1).max(1), note_call) && reaches(all, || ()));
        assert!(in_background(1, work).await.unwrap());
    }
}
