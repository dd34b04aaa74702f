//! A trace in memory. Readers take a snapshot, which no upload then changes.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Mutex, RwLock};

use super::feeds::Feed;
use crate::error::{Code, Error, Result};
use crate::store::traces::Head;
use crate::trace::Trace;

pub struct Snapshot {
    pub head: Head,
    pub trace: Trace,
    /// What makes the trace live, if anything does.
    pub feed: Option<Arc<Feed>>,
}

/// Where the latest snapshot of one trace is kept.
pub struct Slot {
    snapshot: RwLock<Option<Arc<Snapshot>>>,
    /// Held while a newer snapshot is being made, so that it is made once.
    pub writing: tokio::sync::Mutex<()>,
    pub(super) used: Mutex<Instant>,
}

pub(super) fn deleted() -> Error {
    Code::NotFound.because("the trace has just been deleted")
}

impl Slot {
    pub(super) fn empty() -> Arc<Self> {
        Arc::new(Self {
            snapshot: RwLock::default(),
            writing: Default::default(),
            used: Mutex::new(Instant::now()),
        })
    }

    pub fn get(&self) -> Option<Arc<Snapshot>> {
        self.snapshot.read().clone()
    }

    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.get().ok_or_else(deleted)
    }

    /// After an upload, which leaves the feed as it was.
    pub fn set(&self, head: Head, trace: Trace) -> Arc<Snapshot> {
        self.replace(Snapshot { head, trace, feed: self.get().and_then(|before| before.feed.clone()) })
    }

    pub(super) fn replace(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let (snapshot, mut current) = (Arc::new(snapshot), self.snapshot.write());
        if current.as_ref().is_none_or(|current| current.head.revision < snapshot.head.revision) {
            *current = Some(snapshot.clone());
        }
        snapshot
    }
}
