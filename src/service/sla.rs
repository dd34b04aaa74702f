//! Trains SLA models, and serves their predictions.

use super::Service;
use crate::error::{Error, Result};
use crate::progress::Share;
use crate::store::Transaction;
use crate::store::jobs::Claim;
use crate::trace::Trace;

#[derive(Default)]
pub(super) struct Classifiers {}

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
