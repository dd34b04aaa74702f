//! The use cases: what the API and the workers do, and in which transactions.

pub mod access;
mod ahead;
mod catalog;
pub mod clock;
mod compaction;
mod cores;
pub mod feeds;
mod following;
mod forecasts;
pub mod ingest;
mod inline;
mod instant;
pub mod intake;
pub mod jobs;
pub mod kept;
pub mod models;
mod polling;
pub mod predict;
pub mod readings;
mod remote_write;
pub mod reply;
mod residents;
mod scalers;
pub mod sla;
mod slot;
mod source;
pub mod telemetry;
mod threads;
pub mod traces;
pub mod upkeep;
pub mod work;

use std::sync::Arc;

use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::error::{Result, quoted, refuse};
use crate::store::Store;
use access::Access;
use catalog::Catalog;
use clock::Clock;
use forecasts::Forecasts;
use predict::ReplyCache;
use source::Sources;
use telemetry::Telemetry;
pub use threads::{compute, in_background, runtime};

const MAX_NAME: usize = 100;
const MAX_PAGE: u16 = 1000;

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

/// A list's `limit`, checked, or the default.
fn page_size(limit: Option<u16>) -> Result<u16> {
    match limit.unwrap_or(100) {
        limit @ 1..=MAX_PAGE => Ok(limit),
        _ => refuse!(InvalidField, "`limit` must be from 1 to {MAX_PAGE}"),
    }
}
