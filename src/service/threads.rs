//! Where computations run, so that none holds up serving.

use std::cell::Cell;

use tokio::runtime::{Builder, Runtime};

use super::cores::{self, Role};
use crate::error::{Error, Result};

/// The async runtime, whose workers are the serving threads.
pub fn runtime() -> Result<Runtime> {
    // Started now, or it would get only the cores of the first thread to use it.
    rayon::current_num_threads();
    // Of the runtime's threads, only workers park.
    thread_local!(static JOINED: Cell<bool> = const { Cell::new(false) });
    let park = || {
        if !JOINED.replace(true) {
            cores::join(Role::Serving);
        }
    };
    let mut builder = Builder::new_multi_thread();
    builder.on_thread_start(cores::take_all).on_thread_park(park).on_thread_stop(cores::leave);
    let runtime = builder.enable_all().build().map_err(Error::internal)?;
    let metrics = runtime.metrics();
    std::thread::spawn(move || cores::divide(&metrics));
    Ok(runtime)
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
    let start = |_| {
        cores::join(Role::Background);
        // On Linux a nice value belongs to one thread.
        _ = rustix::process::setpriority_process(None, 19);
    };
    let run = move || {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "job".into());
        let pool = pool.start_handler(start).exit_handler(|_| cores::leave()).build();
        pool.map_err(Error::internal)?.install(work)
    };
    compute(run).await
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use nix::sched::{CpuSet, sched_getaffinity};
    use nix::unistd::gettid;

    use super::*;

    fn own_cores() -> usize {
        let cores = sched_getaffinity(gettid()).unwrap();
        (0..CpuSet::count()).filter(|&core| cores.is_set(core) == Ok(true)).count()
    }

    #[test]
    fn cores_are_divided_while_there_are_callers_and_then_given_back() {
        let (runtime, all) = (runtime().unwrap(), own_cores());
        let (handle, spared) = (runtime.handle().clone(), all.div_ceil(4));
        // Those of a serving thread, of a computation that it starts, and of the calling thread.
        let reaches = move |wanted, each_time: fn()| {
            (0..1000).any(|_| {
                each_time();
                std::thread::sleep(Duration::from_millis(10));
                let serving =
                    handle.spawn(async { (own_cores(), compute(|| Ok(own_cores())).await.unwrap()) });
                (handle.block_on(serving).unwrap(), own_cores()) == wanted
            })
        };
        let divided = ((spared, all), (all - spared).max(1));
        let work = move || Ok(reaches(divided, cores::note_call) && reaches(((all, all), all), || ()));
        assert!(runtime.block_on(in_background(all, work)).unwrap());
    }
}
