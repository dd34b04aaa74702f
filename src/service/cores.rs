//! Divides the cores between serving and background work, while forecasts are being asked for.
//!
//! Priority is not enough: a thread that Linux has put on a core often keeps it until the next tick, which
//! is many times as long as a forecast takes. And Linux sees cores with only low-priority work as nearly
//! free, so it moves serving threads on to them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::{Pid, getpid, gettid};
use parking_lot::{Condvar, Mutex};
use tokio::runtime::RuntimeMetrics;

/// How often the division is looked at again, and how long it outlasts the last call.
const WATCH: Duration = Duration::from_millis(10);
const HOLD: Duration = Duration::from_millis(50);
/// The last watch's share in the load. One slow request must not pass for a flood.
const SMOOTHING: f64 = 0.2;
/// One core in this many is spared for serving.
const SPARED: usize = 4;
/// With more threads than this running or waiting on each of those, serving uses all cores.
const MOST_LOAD: f64 = 1.25;

static CALLED: AtomicBool = AtomicBool::new(false);
static JOINED: Condvar = Condvar::new();
static DIVISION: Mutex<Division> = Mutex::new(Division { threads: Vec::new(), load: None });

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Serving,
    Background,
}

struct Division {
    /// With the cores that each was last given.
    threads: Vec<(Pid, Role, CpuSet)>,
    /// How many serving threads are busy on average, if there are callers.
    load: Option<f64>,
}

impl Division {
    fn background(&self) -> usize {
        self.threads.iter().filter(|(_, role, _)| *role == Role::Background).count()
    }

    fn apply(&mut self) {
        let Ok(all) = sched_getaffinity(getpid()) else { return };
        let cores: Vec<_> = (0..CpuSet::count()).filter(|&core| all.is_set(core) == Ok(true)).collect();
        let background = self.background();
        for (thread, role, given) in &mut self.threads {
            let mut due = CpuSet::new();
            share(*role, &cores, background, self.load).iter().for_each(|&core| _ = due.set(core));
            if std::mem::replace(given, due) != due {
                _ = sched_setaffinity(*thread, &due);
            }
        }
    }
}

/// The cores for a thread, where `background` threads are at work.
fn share(role: Role, cores: &[usize], background: usize, load: Option<f64>) -> &[usize] {
    let (spared, rest) = cores.split_at(cores.len().div_ceil(SPARED));
    match (role, load.filter(|_| !rest.is_empty())) {
        (Role::Background, Some(_)) => rest,
        (Role::Serving, Some(load))
            if background >= cores.len() && load <= MOST_LOAD * spared.len() as f64 =>
        {
            spared
        }
        _ => cores,
    }
}

/// Puts the calling thread under the division, until it leaves.
pub fn join(role: Role) {
    let mut division = DIVISION.lock();
    division.threads.push((gettid(), role, CpuSet::new()));
    division.apply();
    JOINED.notify_one();
}

pub fn leave() {
    let (mut division, own) = (DIVISION.lock(), gettid());
    division.threads.retain(|(thread, ..)| *thread != own);
    division.apply();
}

/// A new thread has the cores of the one that started it, which may be few. The main thread has them all.
pub fn take_all() {
    _ = sched_getaffinity(getpid()).and_then(|all| sched_setaffinity(gettid(), &all));
}

/// Says that a caller is waiting for a forecast.
pub fn note_call() {
    if !CALLED.load(Relaxed) {
        CALLED.store(true, Relaxed);
    }
}

/// Follows a runtime's load for ever. Moving a thread blocks, so this has a thread of its own.
pub fn divide(runtime: &RuntimeMetrics) -> ! {
    let busy = || -> Duration {
        (0..runtime.num_workers()).map(|worker| runtime.worker_total_busy_duration(worker)).sum()
    };
    let (mut load, mut last_call) = (0.0, None);
    loop {
        JOINED.wait_while(&mut DIVISION.lock(), |division| division.background() == 0);
        let (began, before) = (Instant::now(), busy());
        std::thread::sleep(WATCH);
        load += SMOOTHING * ((busy() - before).div_duration_f64(began.elapsed()) - load);
        last_call = CALLED.swap(false, Relaxed).then(Instant::now).or(last_call);
        let mut division = DIVISION.lock();
        division.load = last_call.filter(|call| call.elapsed() < HOLD).map(|_| load);
        division.apply();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serving_keeps_to_its_cores_only_where_the_rest_are_full_and_those_suffice() {
        let shares = |cores: &'static [usize], background, load| {
            [Role::Serving, Role::Background].map(|role| share(role, cores, background, load))
        };
        const CORES: &[usize] = &[0, 1, 2, 3, 4, 5, 6, 7];
        assert_eq!(shares(CORES, 8, None), [CORES; 2]);
        assert_eq!(shares(CORES, 8, Some(2.0)), [&CORES[..2], &CORES[2..]]);
        assert_eq!(shares(CORES, 8, Some(3.0)), [CORES, &CORES[2..]]);
        assert_eq!(shares(CORES, 1, Some(2.0)), [CORES, &CORES[2..]]);
        assert_eq!(shares(&[5], 8, Some(0.5)), [[5]; 2]);
    }
}
