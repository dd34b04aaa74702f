//! The latest forecast of each stored series. `/predict`, scalers and metrics all read it, so it is computed once.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use super::catalog::{Identity, Served};
use super::clock::Clock;
use super::compute;
use super::slot::Snapshot;
use crate::error::{Error, Result};
use crate::forecast::fleet::Fleet;
use crate::forecast::history::History;
use crate::forecast::model::Forecast;
use crate::forecast::quantiles::Step;
use crate::ml::stats;
use crate::scaling::accuracy::Kept;
use crate::trace::Data;
use crate::trace::series::floor;

const CACHE_BYTES: u64 = 128 << 20;
/// Each takes up to a megabyte.
const MOST_FLEETS: usize = 32;
/// How many forecasts of one model are kept from each step. The series of a larger fleet take turns.
const KEPT_A_STEP: usize = 100;
/// The steps of kept forecasts that may wait for the database.
const MOST_WAITING: usize = 250_000;

/// A forecast, and what it was made from.
pub struct Made {
    pub origin: i64,
    pub data_end: i64,
    pub forecast: Result<Forecast>,
    last: Option<f64>,
    /// The latest revision of the trace that it is known to be right for.
    revision: AtomicI32,
    /// Hashes of the series and of its companion. A job log's forecast also reads records, so it has none.
    inputs: Option<[u64; 2]>,
    kept: AtomicBool,
}

impl Made {
    pub fn new(history: &History, forecast: Result<Forecast>) -> Self {
        Self {
            origin: history.origin,
            data_end: history.channels.grid().end(),
            forecast,
            last: history.channels.target().values().next_back(),
            revision: AtomicI32::default(),
            inputs: None,
            kept: AtomicBool::default(),
        }
    }

    pub fn is_for(&self, snapshot: &Snapshot) -> bool {
        self.revision.load(Relaxed) >= snapshot.head.revision
    }

    pub fn forecast(&self) -> Result<&Forecast> {
        self.forecast.as_ref().map_err(Error::clone)
    }
}

fn hashes_of(history: &History) -> [u64; 2] {
    let hash = |values: &mut dyn Iterator<Item = Option<f64>>| {
        let mut hasher = DefaultHasher::new();
        history.channels.grid().start.hash(&mut hasher);
        values.for_each(|value| value.map_or(u64::MAX, f64::to_bits).hash(&mut hasher));
        hasher.finish()
    };
    [
        hash(&mut history.channels.0.iter().flat_map(|series| series.iter())),
        hash(&mut history.companion.iter().flat_map(|found| found.values.into_iter().chain(found.range))),
    ]
}

type Key = (Identity, String);

#[derive(Clone)]
struct Size;

impl Weighter<Key, Arc<Made>> for Size {
    fn weight(&self, (_, series): &Key, made: &Arc<Made>) -> u64 {
        let steps =
            made.forecast.as_ref().map_or(0, |forecast| forecast.total.0.len() * (2 + forecast.parts.len()));
        (512 + series.len() + steps * size_of::<Step>()) as u64
    }
}

pub struct Forecasts {
    clock: Clock,
    latest: Cache<Key, Arc<Made>, Size>,
    /// By model, revision and origin. Every series that is forecast from one origin reads the same.
    fleets: Cache<(Identity, i32, i64), Arc<Fleet>>,
    /// For forecasts that a caller waits for. More at once than the cores can run would only slow each other down.
    turns: Arc<Semaphore>,
    /// Served forecasts on their way to the database, each with its model's id.
    waiting: Mutex<Vec<(i64, Kept)>>,
}

impl Forecasts {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            latest: Cache::with_weighter(10_000, CACHE_BYTES, Size),
            fleets: Cache::new(MOST_FLEETS),
            turns: Arc::new(Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from))),
            waiting: Mutex::default(),
        }
    }

    /// Where the latest forecast starts: at the end of the data, unless that is well ahead of the clock.
    pub fn origin(&self, served: &Served, snapshot: &Snapshot) -> i64 {
        let step = served.model.task.step;
        floor(snapshot.trace.as_of.min(self.clock.now() + step), step)
    }

    pub fn latest(&self, served: &Served, series: &str) -> Option<Arc<Made>> {
        self.latest.get(&(served.identity.clone(), series.into()))
    }

    /// What a model reads of a trace's other series, unless that has yet to be worked out.
    pub fn fleet_at_hand(&self, served: &Served, snapshot: &Snapshot, origin: i64) -> Option<Arc<Fleet>> {
        if !served.model.reads_fleet() {
            return Some(Arc::default());
        }
        self.fleets.get(&(served.identity.clone(), snapshot.head.revision, origin))
    }

    pub fn fleet(&self, served: &Served, snapshot: &Snapshot, origin: i64) -> Result<Arc<Fleet>> {
        let key = || (served.identity.clone(), snapshot.head.revision, origin);
        let read = || Fleet::stored(&snapshot.trace, &served.model.task, origin).map(Arc::new);
        self.fleet_at_hand(served, snapshot, origin)
            .map_or_else(|| self.fleets.get_or_insert_with(&key(), read), Ok)
    }

    /// Runs the model only if what it reads has changed, which most appends to a fleet leave as it was.
    pub fn make(&self, served: &Served, snapshot: &Snapshot, series: &str, origin: i64) -> Result<Arc<Made>> {
        let (task, latest) = (&served.model.task, self.latest(served, series));
        let rival = latest.as_ref().filter(|made| made.origin == origin);
        if let Some(made) = rival.filter(|made| made.is_for(snapshot)) {
            return Ok(made.clone());
        }
        let history = History::stored(&snapshot.trace, task, series, origin)?
            .among(&*self.fleet(served, snapshot, origin)?);
        let inputs = history.log.is_none().then(|| hashes_of(&history));
        if let Some(made) = rival.filter(|made| inputs.is_some() && made.inputs == inputs) {
            made.revision.fetch_max(snapshot.head.revision, Relaxed);
            return Ok(made.clone());
        }
        let is_same_series =
            |made: &&Arc<Made>| made.inputs.zip(inputs).is_some_and(|(then, now)| then[0] == now[0]);
        let forecast = match rival.filter(is_same_series).map(|made| &made.forecast) {
            Some(Ok(earlier)) => served.model.revise(earlier, &history),
            _ => served.model.forecast(&history),
        };
        let made = Arc::new(Made {
            revision: snapshot.head.revision.into(),
            inputs,
            ..Made::new(&history, forecast)
        });
        if (latest.map_or(i64::MIN, |made| made.origin)..=self.clock.now() + task.step).contains(&origin) {
            self.latest.insert((served.identity.clone(), series.into()), made.clone());
        }
        Ok(made)
    }

    /// Runs work for a caller, who may give up without freeing the turn of work that goes on.
    pub async fn in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (turn, forecasts) =
            (self.turns.clone().acquire_owned().await.map_err(Error::internal)?, self.clone());
        compute(move || {
            let _turn = turn;
            work(&forecasts)
        })
        .await
    }

    /// Notes that a model's forecast was served, so that it is scored when the actual values arrive.
    pub fn keep(&self, served: &Served, snapshot: &Snapshot, series: &str, made: &Made) {
        let (Some(active), Ok(forecast), Some(last)) = (&served.active, &made.forecast, made.last) else {
            return;
        };
        if made.kept.swap(true, Relaxed) {
            return;
        }
        let mut hasher = DefaultHasher::new();
        (series, made.origin).hash(&mut hasher);
        let fleet = match &snapshot.trace.data {
            Data::Jobs(_) => 1,
            Data::Metrics(metrics) => metrics.names().len(),
        };
        let mut waiting = self.waiting.lock();
        if hasher.finish() as usize % fleet < KEPT_A_STEP
            && waiting.len() * forecast.total.0.len() < MOST_WAITING
        {
            let unmatched = stats::mean(forecast.parts.iter().map(|part| f64::from(!part.found.matched)));
            let kept = Kept {
                version: active.version,
                series: series.into(),
                origin: made.origin,
                quantiles: forecast.total.clone(),
                last,
                unmatched: unmatched.unwrap_or(0.0),
            };
            waiting.push((active.id, kept));
        }
    }

    pub fn take_kept(&self) -> Vec<(i64, Kept)> {
        std::mem::take(&mut self.waiting.lock())
    }

    /// For those that could not be stored.
    pub fn put_back(&self, kept: Vec<(i64, Kept)>) {
        self.waiting.lock().extend(kept);
    }
}
