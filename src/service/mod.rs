//! The use cases: what the API and the workers do, and in which transactions.

mod catalog;
pub mod ingest;
mod inline;
pub mod jobs;
pub mod models;
pub mod predict;
pub mod reply;
pub mod sla;
pub mod traces;

use std::sync::Arc;

use tokio::sync::{Notify, Semaphore};

use crate::config::Config;
use crate::error::{Error, Result, quoted, refuse};
use crate::store::Store;
use catalog::Catalog;
use predict::ReplyCache;

const MAX_NAME: usize = 100;

pub struct Service {
    pub config: Config,
    pub store: Store,
    /// Signalled when the queue may have a job to take.
    pub work: Notify,
    catalog: Catalog,
    replies: ReplyCache,
    classifiers: sla::Classifiers,
    /// Forecasts being computed. More than the cores can run would only slow each other down.
    forecasting: Semaphore,
}

impl Service {
    /// A service that is `serving` keeps every model in memory, and has loaded them when this returns.
    pub async fn new(config: Config, store: Store, serving: bool) -> Result<Arc<Self>> {
        let catalog = Catalog::new(store.clone(), serving);
        catalog.refresh().await?;
        let forecasting = Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from));
        Ok(Arc::new(Self {
            config,
            store,
            work: Notify::new(),
            catalog,
            replies: ReplyCache::default(),
            classifiers: Default::default(),
            forecasting,
        }))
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
