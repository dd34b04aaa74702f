//! The traces, models and scalers that are held in memory, so that serving never waits for the database.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::feeds::{Feed, Live};
use super::residents::Residents;
use super::scalers::Scaler;
use super::slot::{Slot, Snapshot, deleted};
use super::{compute, sla};
use crate::error::{Code, Result};
use crate::forecast::model::Model;
use crate::store::Store;
use crate::store::models::Active;
use crate::store::traces::{Head, StoredUpload};
use crate::trace::{Data, Trace, Upload, chunk};

/// The backstop for notifications that were missed.
pub(super) const POLL: Duration = Duration::from_secs(5);
/// How long a trace that nothing uses stays in memory.
const IDLE: Duration = Duration::from_secs(600);

/// Tells apart the models whose forecasts are cached.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    /// A model's id and version.
    Trained(i64, i32),
    /// A trace's id, and the task.
    Instant(i64, Arc<str>),
}

/// A model with its trace.
pub struct Served {
    pub identity: Identity,
    /// The version, unless the model needed no training.
    pub active: Option<Active>,
    pub model: Model,
    pub trace: Arc<Slot>,
}

pub struct Catalog {
    store: Store,
    serving: bool,
    traces: Mutex<HashMap<i64, Arc<Slot>>>,
    models: Residents,
    most_idle: usize,
    scalers: RwLock<BTreeMap<String, Arc<Scaler>>>,
    feeds: RwLock<BTreeMap<String, Arc<Live>>>,
    pub(super) classifiers: sla::Classifiers,
    refreshing: tokio::sync::Mutex<()>,
    /// Signalled when there may be something new to forecast.
    pub refreshed: Notify,
}

impl Catalog {
    pub fn new(store: Store, serving: bool, most_idle: usize) -> Self {
        Self {
            store,
            serving,
            traces: Mutex::default(),
            models: Residents::default(),
            most_idle,
            scalers: RwLock::default(),
            feeds: RwLock::default(),
            classifiers: Default::default(),
            refreshing: Default::default(),
            refreshed: Notify::new(),
        }
    }

    pub fn model(&self, name: &str) -> Option<Arc<Served>> {
        self.models.get(name)
    }

    /// The version that is served under a stored name, of either kind of model.
    pub fn version(&self, key: &str) -> Option<i32> {
        let forecaster = self.model(key).and_then(|served| Some(served.active.as_ref()?.version));
        forecaster.or_else(|| self.classifiers.version(key))
    }

    /// A model, which is loaded if it had made way for others.
    pub async fn recall(&self, name: &str) -> Result<Option<Arc<Served>>> {
        match self.model(name) {
            None if self.models.knows(name) => {
                let _refreshing = self.refreshing.lock().await;
                // Its use is renewed so that those made while it waited cannot push it out again.
                if self.model(name).is_none() {
                    // Boxed, or every forecast would carry this large future.
                    Box::pin(self.load()).await?;
                }
                Ok(self.model(name))
            }
            served => Ok(served),
        }
    }

    pub fn models(&self) -> Vec<Arc<Served>> {
        self.models.all()
    }

    pub fn scaler(&self, name: &str) -> Option<Arc<Scaler>> {
        self.scalers.read().get(name).cloned()
    }

    pub fn scalers(&self) -> Vec<Arc<Scaler>> {
        self.scalers.read().values().cloned().collect()
    }

    pub fn feed(&self, trace: &str) -> Option<Arc<Live>> {
        self.feeds.read().get(trace).cloned()
    }

    pub fn feeds(&self) -> Vec<Arc<Live>> {
        self.feeds.read().values().cloned().collect()
    }

    pub fn slot(&self, id: i64) -> Arc<Slot> {
        let slot = self.traces.lock().entry(id).or_insert_with(Slot::empty).clone();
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
        let uploads = self
            .store
            .uploads(head.id, base.as_ref().map_or(0, |base| base.head.revision) + 1..=i32::MAX)
            .await?;
        let head = Head { revision: uploads.last().ok_or_else(deleted)?.0, ..head };
        let feed: Option<Arc<Feed>> = self.store.feed(head.id).await?;
        let load = move || {
            let mut trace = replay(base.map(|base| base.trace.clone()), uploads)?;
            if let Data::Metrics(metrics) = &mut trace.data {
                metrics.keep(feed.as_ref().map(|feed| feed.keeping()).unwrap_or_default(), trace.as_of);
            }
            Ok(Snapshot { head, trace, feed })
        };
        Ok(slot.replace(compute(load).await?))
    }

    /// Brings memory into line with the database.
    pub async fn refresh(&self) -> Result<()> {
        let _refreshing = self.refreshing.lock().await;
        self.load().await
    }

    async fn load(&self) -> Result<()> {
        let (store, serving) = (&self.store, self.serving);
        let (mut actives, tended, scalers, feeds) = if serving {
            tokio::try_join!(
                store.active_models(),
                store.tended_models(),
                store.scalers(),
                store.live_traces()
            )?
        } else {
            Default::default()
        };
        let heads: HashMap<_, _> =
            self.store.trace_heads().await?.into_iter().map(|head| (head.id, head)).collect();

        let mut current = BTreeMap::new();
        for row in scalers {
            let (name, head) = (row.name.clone(), row.trace_id.and_then(|id| heads.get(&id)));
            if let Some(&head) = head {
                unless_broken(&name, self.trace(head).await)?;
            }
            let known = self.scaler(&name).filter(|scaler| scaler.row == row);
            let scaler = known.map_or_else(|| Scaler::new(row, head.map(|head| self.slot(head.id))), Ok);
            current.extend(unless_broken(&name, scaler)?.map(|scaler| (name, scaler)));
        }

        let scaled: HashSet<_> = current.values().filter_map(|scaler| scaler.policy.model.clone()).collect();
        let must_stay = |active: &Active| {
            scaled.contains(&active.name)
                || tended.contains(&active.id)
                || sla::is_key(&active.name)
                || feeds.iter().any(|(trace, _)| *trace == active.trace_id)
        };
        actives.sort_by_key(|active| active.id);
        let models: Vec<_> = actives.iter().map(|active| (active.name.as_str(), must_stay(active))).collect();
        let names = self.models.choose(&models, self.most_idle);
        self.classifiers.retain(&names);
        for active in actives.into_iter().filter(|active| names.contains(&active.name)) {
            let (name, Some(&head)) = (active.name.clone(), heads.get(&active.trace_id)) else { continue };
            unless_broken(&name, self.serve(active, head).await)?;
        }

        let mut live = BTreeMap::new();
        for (id, name) in feeds {
            let Some(&head) = heads.get(&id) else { continue };
            unless_broken(&name, self.trace(head).await)?;
            let known = self.feed(&name).filter(|live| live.trace_id == id);
            live.insert(name.clone(), known.unwrap_or_else(|| Arc::new(Live::new(name, id, self.slot(id)))));
        }
        *self.feeds.write() = live;
        // Last, so that a new scaler finds its model.
        *self.scalers.write() = current;

        let is_wanted = |id, slot: &Arc<Slot>| {
            let idle = slot.used.lock().elapsed();
            Arc::strong_count(slot) > 1 || idle < if heads.contains_key(&id) { IDLE } else { POLL }
        };
        self.traces.lock().retain(|&id, slot| is_wanted(id, slot));
        self.refreshed.notify_one();
        Ok(())
    }

    async fn serve(&self, active: Active, head: Head) -> Result<()> {
        self.trace(head).await?;
        if sla::is_key(&active.name) {
            return self.classifiers.serve(&self.store, active, self.slot(head.id)).await;
        }
        let identity = Identity::Trained(active.id, active.version);
        if self.models.peek(&active.name).is_none_or(|served| served.identity != identity)
            && let Some(saved) = self.store.saved_model(active.id, active.version).await?
        {
            let (name, model) = (active.name.clone(), compute(move || Model::load(&saved)).await?);
            let served = Served { identity, active: Some(active), model, trace: self.slot(head.id) };
            self.models.put(&name, Arc::new(served));
        }
        Ok(())
    }
}

/// One thing that cannot be loaded must not hold up the others.
fn unless_broken<T>(name: &str, loaded: Result<T>) -> Result<Option<T>> {
    match loaded {
        Err(error) if error.code == Code::DatabaseUnavailable => Err(error),
        loaded => Ok(loaded.inspect_err(|error| tracing::error!(name, "cannot load: {error}")).ok()),
    }
}

fn replay(mut trace: Option<Trace>, uploads: Vec<(i32, StoredUpload)>) -> Result<Trace> {
    for (_, StoredUpload { manifest, chunks }) in uploads {
        let upload = Upload { rows: chunk::decode(manifest.kind, &chunks)?, manifest };
        match &mut trace {
            Some(trace) => trace.append(&upload)?,
            None => trace = Some(Trace::new(&upload)?),
        }
    }
    trace.ok_or_else(deleted)
}
