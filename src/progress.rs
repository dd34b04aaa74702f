//! How long computations report their progress and learn that they should stop.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, refuse};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub stage: String,
    /// From 0 to 1, over the whole job.
    pub fraction: f64,
}

/// Shared between a computation and whoever waits for it.
#[derive(Default)]
pub struct Monitor {
    progress: Mutex<Progress>,
    stopped: AtomicBool,
}

impl Monitor {
    pub fn progress(&self) -> Progress {
        self.progress.lock().clone()
    }

    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub fn whole(&self) -> Share<'_> {
        Share { monitor: self, weight: 1.0 }
    }
}

/// A part of the whole work. Parts add to the total as they go, so they may run in parallel.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    monitor: &'a Monitor,
    weight: f64,
}

impl Share<'_> {
    pub fn part(self, fraction: f64) -> Self {
        Self { weight: self.weight * fraction, ..self }
    }

    pub fn one_of(self, parts: usize) -> Self {
        self.part(1.0 / parts.max(1) as f64)
    }

    pub fn stage(self, name: &str) -> Self {
        name.clone_into(&mut self.monitor.progress.lock().stage);
        self
    }

    /// Counts this part as done, and fails if the work is no longer wanted.
    pub fn done(self) -> Result<()> {
        if self.monitor.stopped.load(Ordering::Relaxed) {
            refuse!(Interrupted, "the job was stopped");
        }
        let mut progress = self.monitor.progress.lock();
        progress.fraction = (progress.fraction + self.weight).min(1.0);
        Ok(())
    }
}
