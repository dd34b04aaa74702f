//! Forecasts that need no training: for a first look at a trace, and for a scaler whose model is not ready.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::catalog::{Identity, Served};
use super::slot::Slot;
use crate::error::Result;
use crate::forecast::model::Model;
use crate::forecast::spec::{Spec, Task};
use crate::trace::time::Seconds;

/// What to forecast, with the same defaults as a model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    pub trace: String,
    pub target: Option<String>,
    pub resource: Option<String>,
    pub step: Option<Seconds>,
}

impl Baseline {
    /// `horizon` is given the default task, and may choose another length.
    pub fn serve(
        &self,
        slot: Arc<Slot>,
        horizon: impl FnOnce(&Task) -> Option<usize>,
    ) -> Result<Arc<Served>> {
        let snapshot = slot.snapshot()?;
        let step = self.step.or(snapshot.feed.as_ref().map(|feed| feed.step));
        let spec =
            Spec { target: self.target.clone(), resource: self.resource.clone(), step, ..Spec::default() };
        let usual = spec.task(&snapshot.trace)?;
        let task = Spec { horizon: horizon(&usual), step: Some(Seconds(usual.step)), ..spec }
            .task(&snapshot.trace)?;
        let identity = Identity::Instant(
            snapshot.head.id,
            format!("{:?}", (&task.target, task.step, task.horizon)).into(),
        );
        Ok(Arc::new(Served { identity, active: None, model: Model::instant(task), trace: slot }))
    }
}
