//! The traces and models that are held in memory, so that serving never waits for the database.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;

use super::{Service, compute};
use crate::error::{Code, Result};
use crate::forecast::model::Model;
use crate::store::models::Active;
use crate::store::traces::{Head, StoredUpload};
use crate::store::{Change, Store};
use crate::trace::{Trace, Upload, chunk};

/// The backstop for notifications that were missed.
const POLL: Duration = Duration::from_secs(5);
/// How long a trace that no model uses stays in memory.
const IDLE: Duration = Duration::from_secs(600);

pub struct Snapshot {
    pub head: Head,
    pub trace: Trace,
}

/// Where the latest snapshot of one trace is kept.
pub struct Slot {
    snapshot: RwLock<Option<Arc<Snapshot>>>,
    /// Held while a newer snapshot is being made, so that it is made once.
    pub writing: tokio::sync::Mutex<()>,
    used: Mutex<Instant>,
}

impl Slot {
    pub fn get(&self) -> Option<Arc<Snapshot>> {
        self.snapshot.read().clone()
    }

    pub fn set(&self, head: Head, trace: Trace) -> Arc<Snapshot> {
        let snapshot = Arc::new(Snapshot { head, trace });
        let mut current = self.snapshot.write();
        if current.as_ref().is_none_or(|current| current.head.revision < head.revision) {
            *current = Some(snapshot.clone());
        }
        snapshot
    }
}

/// A model's active version, with its trace.
pub struct Served {
    pub active: Active,
    pub model: Model,
    pub trace: Arc<Slot>,
}

pub struct Catalog {
    store: Store,
    serving: bool,
    traces: Mutex<HashMap<i64, Arc<Slot>>>,
    models: RwLock<HashMap<String, Arc<Served>>>,
    refreshing: tokio::sync::Mutex<()>,
}

impl Catalog {
    pub fn new(store: Store, serving: bool) -> Self {
        Self {
            store,
            serving,
            traces: Mutex::default(),
            models: RwLock::default(),
            refreshing: Default::default(),
        }
    }

    pub fn model(&self, name: &str) -> Option<Arc<Served>> {
        self.models.read().get(name).cloned()
    }

    pub fn slot(&self, id: i64) -> Arc<Slot> {
        let empty = || {
            Arc::new(Slot {
                snapshot: RwLock::default(),
                writing: Default::default(),
                used: Mutex::new(Instant::now()),
            })
        };
        let slot = self.traces.lock().entry(id).or_insert_with(empty).clone();
        *slot.used.lock() = Instant::now();
        slot
    }

    /// A snapshot at least as new as `head`.
    pub async fn trace(&self, head: Head) -> Result<Arc<Snapshot>> {
        let slot = self.slot(head.id);
        if let Some(snapshot) = slot.get().filter(|snapshot| snapshot.head.revision >= head.revision) {
            return Ok(snapshot);
        }
        let _writing = slot.writing.lock().await;
        self.catch_up(&slot, head).await
    }

    /// The same, for a caller who holds the slot's lock. Reads only the uploads that the slot lacks.
    pub async fn catch_up(&self, slot: &Slot, head: Head) -> Result<Arc<Snapshot>> {
        let base = match slot.get() {
            Some(snapshot) if snapshot.head.revision >= head.revision => return Ok(snapshot),
            base => base,
        };
        let uploads = self.store.uploads(base.as_ref().map_or(0, |base| base.head.revision), head).await?;
        let trace = compute(move || replay(base.map(|base| base.trace.clone()), uploads)).await?;
        Ok(slot.set(head, trace))
    }

    /// Brings memory into line with the database.
    pub async fn refresh(&self) -> Result<()> {
        let _refreshing = self.refreshing.lock().await;
        let actives = if self.serving { self.store.active_models().await? } else { Vec::new() };
        let heads: HashMap<_, _> =
            self.store.trace_heads().await?.into_iter().map(|head| (head.id, head)).collect();
        let names: std::collections::HashSet<_> = actives.iter().map(|active| active.name.clone()).collect();
        self.models.write().retain(|name, _| names.contains(name));
        for active in actives {
            let (name, Some(&head)) = (active.name.clone(), heads.get(&active.trace_id)) else { continue };
            match self.serve(active, head).await {
                Err(error) if error.code == Code::DatabaseUnavailable => return Err(error),
                // One model that cannot be loaded must not hold up the others.
                Err(error) => tracing::error!(model = name, "cannot load: {error}"),
                Ok(()) => {}
            }
        }
        let is_wanted = |id, slot: &Arc<Slot>| {
            let idle = slot.used.lock().elapsed();
            Arc::strong_count(slot) > 1 || idle < if heads.contains_key(&id) { IDLE } else { POLL }
        };
        self.traces.lock().retain(|&id, slot| is_wanted(id, slot));
        Ok(())
    }

    async fn serve(&self, active: Active, head: Head) -> Result<()> {
        self.trace(head).await?;
        if self.model(&active.name).is_none_or(|served| served.active != active)
            && let Some(saved) = self.store.saved_model(active.id, active.version).await?
        {
            let model = compute(move || Model::load(&saved)).await?;
            self.models
                .write()
                .insert(active.name.clone(), Arc::new(Served { active, model, trace: self.slot(head.id) }));
        }
        Ok(())
    }
}

fn replay(mut trace: Option<Trace>, uploads: Vec<StoredUpload>) -> Result<Trace> {
    let any = !uploads.is_empty();
    for StoredUpload { manifest, chunks } in uploads {
        let upload = Upload { rows: chunk::decode(manifest.kind, &chunks)?, manifest };
        match &mut trace {
            Some(trace) => trace.append(&upload)?,
            None => trace = Some(Trace::new(&upload)?),
        }
    }
    trace.filter(|_| any).ok_or_else(|| Code::NotFound.because("the trace has just been deleted"))
}

impl Service {
    /// Follows the changes that other processes make, until told to stop.
    pub async fn follow(self: Arc<Self>, stop: CancellationToken) {
        let changed = tokio::sync::Notify::new();
        let listen = async {
            loop {
                if let Ok(mut changes) = self.store.listen().await {
                    while let Ok(change) = changes.next().await {
                        if change == Change::Jobs { &self.work } else { &changed }.notify_one();
                    }
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        };
        let refresh = async {
            loop {
                _ = tokio::time::timeout(POLL, changed.notified()).await;
                if let Err(error) = self.catalog.refresh().await {
                    tracing::warn!("serving from memory: {error}");
                }
            }
        };
        tokio::select! { () = listen => {}, () = refresh => {}, () = stop.cancelled() => {} }
    }
}
