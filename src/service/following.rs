//! Follows the changes that other processes make.

use std::time::Duration;

use tokio::sync::Notify;

use super::Service;
use super::catalog::POLL;
use crate::store::Change;

impl Service {
    pub(super) async fn follow(&self) {
        let (changed, tokens_changed) = (Notify::new(), Notify::new());
        let listen = async {
            loop {
                if let Ok(mut changes) = self.store.listen().await {
                    while let Ok(change) = changes.next().await {
                        match change {
                            Change::Jobs => self.work.notify_one(),
                            Change::Catalog => changed.notify_one(),
                            Change::Tokens => tokens_changed.notify_one(),
                        }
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
        // Apart from the rest, so that loading a large trace cannot delay a revocation.
        let refresh_tokens = async {
            loop {
                _ = tokio::time::timeout(POLL, tokens_changed.notified()).await;
                _ = self.access.refresh(&self.store).await;
            }
        };
        tokio::join!(listen, refresh, refresh_tokens);
    }
}
