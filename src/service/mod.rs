//! The use cases: what the API and the workers do, and in which transactions.

pub mod access;
mod ahead;
mod catalog;
pub mod clock;
mod compaction;
pub mod feeds;
mod forecasts;
pub mod ingest;
mod inline;
mod instant;
pub mod intake;
pub mod jobs;
pub mod models;
mod polling;
pub mod predict;
pub mod readings;
mod remote_write;
pub mod reply;
mod residents;
mod scalers;
pub mod sla;
mod source;
pub mod telemetry;
pub mod traces;
pub mod upkeep;

use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::error::{Error, Result, quoted, refuse};
use crate::store::Store;
use access::Access;
use catalog::Catalog;
use clock::Clock;
use forecasts::Forecasts;
use predict::ReplyCache;
use source::Sources;
use telemetry::Telemetry;

const MAX_NAME: usize = 100;

pub struct Service {
    pub config: Config,
    pub store: Store,
    pub access: Access,
    pub clock: Clock,
    pub telemetry: Telemetry,
    /// Signalled when the queue may have a job to take.
    pub work: Notify,
    /// Cancelled when the process is shutting down.
    pub stop: CancellationToken,
    catalog: Catalog,
    forecasts: Arc<Forecasts>,
    replies: ReplyCache,
    sources: Sources,
    checks: upkeep::Checks,
    storing_kept: tokio::sync::Mutex<()>,
}

impl Service {
    /// A service that is `serving` keeps every model in memory, and has loaded them when this returns.
    pub async fn new(config: Config, store: Store, clock: Clock, serving: bool) -> Result<Arc<Self>> {
        let (sources, catalog) =
            (Sources::new(&config)?, Catalog::new(store.clone(), serving, config.max_idle_models));
        catalog.refresh().await?;
        Ok(Arc::new(Self {
            access: Access::new(&config, &store).await?,
            config,
            store,
            forecasts: Arc::new(Forecasts::new(clock.clone())),
            clock,
            telemetry: Telemetry::default(),
            work: Notify::new(),
            stop: CancellationToken::new(),
            catalog,
            replies: ReplyCache::default(),
            sources,
            checks: Default::default(),
            storing_kept: Default::default(),
        }))
    }

    /// Does everything that no request starts, until told to stop.
    pub async fn run(self: Arc<Self>) {
        let duties = async {
            tokio::join!(self.follow(), self.tend_feeds(), self.forecast_ahead(), self.keep_models_fit())
        };
        self.stop.run_until_cancelled(duties).await;
        _ = self.store_kept().await;
    }
}

/// Names go into paths, logs and metrics, so they keep to characters that are safe in all of them.
pub fn check_name(field: &str, name: &str) -> Result<()> {
    if name.is_empty() {
        refuse!(InvalidField, "`{field}` is required");
    }
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if name.len() > MAX_NAME
        || !name.chars().all(is_safe)
        || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        let rule = format!(
            "up to {MAX_NAME} letters, digits, dots, dashes and underscores, starting with a letter or digit"
        );
        refuse!(InvalidField, "`{field}` is {}: use {rule}", quoted(name));
    }
    Ok(())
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
    compute(move || {
        // On Linux a nice value belongs to one thread.
        let yielding = |_| _ = rustix::process::setpriority_process(None, 19);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "job".into());
        pool.start_handler(yielding).build().map_err(Error::internal)?.install(work)
    })
    .await
}
