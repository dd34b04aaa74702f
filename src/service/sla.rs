//! Trains SLA models, and serves their predictions.

use std::collections::HashSet;
use std::sync::Arc;

use super::Service;
use super::catalog::Slot;
use crate::error::{Error, Result};
use crate::progress::Share;
use crate::store::jobs::Claim;
use crate::store::models::Active;
use crate::store::{Store, Transaction};
use crate::trace::Trace;

#[derive(Default)]
pub struct Classifiers {}

pub(super) fn is_key(name: &str) -> bool {
    name.starts_with("sla/")
}

impl Classifiers {
    pub(super) fn retain(&self, _: &HashSet<String>) {}

    pub(super) async fn serve(&self, _: &Store, _: Active, _: Arc<Slot>) -> Result<()> {
        Ok(())
    }
}

pub struct Trained {}

pub(super) fn perform(_: &Claim, _: &Trace, _related: &[Trace], _: Share) -> Result<Trained> {
    Err(Error::internal("no SLA job can be queued"))
}

pub(super) async fn publish(_: Transaction, _: &Claim, _: &Trained) -> Result<()> {
    Err(Error::internal("no SLA job can be queued"))
}

impl Service {
    /// The other traces that an SLA job reads.
    pub(super) async fn related_traces(&self, _: &Claim) -> Result<Vec<Trace>> {
        Ok(Vec::new())
    }
}
