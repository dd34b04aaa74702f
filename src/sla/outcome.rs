//! Which jobs count as violated.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::spec::Spec;
use crate::error::{Result, listed, quoted, refuse};
use crate::trace::job_log::JobLog;
use crate::trace::records::{self, Content, Records};

pub const STATE: &str = "state";
pub const FAILED: &str = "FAILED";
pub const COMPLETED: &str = "COMPLETED";
const FAILURES: [&str; 6] = [FAILED, "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Violated,
    Fulfilled,
    /// Over, with no verdict: cancelled, say.
    Other,
    Unfinished,
}

impl Outcome {
    /// Whether the job was violated, if that is settled.
    pub fn label(self) -> Option<bool> {
        matches!(self, Self::Violated | Self::Fulfilled).then_some(self == Self::Violated)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Labelling {
    pub column: String,
    pub failing: Vec<String>,
    /// With none, every other value.
    pub fulfilled: Option<Vec<String>>,
}

impl Labelling {
    pub fn new(spec: &Spec, log: &JobLog) -> Result<Self> {
        let column = spec.label.as_deref().unwrap_or(STATE);
        if log.columns().get(column).is_none_or(|&content| content == Content::Time) {
            refuse!(
                NotEnoughData,
                "the trace has no usable {} column to tell failed jobs by: export one, or name the outcome's \
                 column with `label`. It has {}",
                quoted(column),
                listed(log.columns().keys())
            );
        }
        let is_state = column == STATE;
        let default = |states: &[&str], flags: [&str; 3]| {
            states.iter().chain(flags.iter().filter(|_| !is_state)).map(ToString::to_string).collect()
        };
        let stored = |value: &String| if is_state { records::state(value).into() } else { value.clone() };
        let given = |values: &Option<Vec<String>>| Some(values.as_ref()?.iter().map(stored).collect());
        let failing = given(&spec.failing).unwrap_or_else(|| default(&FAILURES, ["1", "true", "yes"]));
        let usual = (is_state || spec.failing.is_none()).then(|| default(&[COMPLETED], ["0", "false", "no"]));
        Ok(Self { column: column.into(), failing, fulfilled: given(&spec.fulfilled).or(usual) })
    }

    /// The rule for states that are already FAILED or COMPLETED.
    pub fn plain() -> Self {
        Self { column: STATE.into(), failing: vec![FAILED.into()], fulfilled: Some(vec![COMPLETED.into()]) }
    }

    /// The outcome's column as text, row by row.
    pub fn values<'a>(&self, records: &Records<'a>) -> impl Fn(usize) -> Option<Cow<'a, str>> + use<'a> {
        let (texts, numbers) = (records.label(&self.column), records.number(&self.column));
        move |row| texts.get(row).map(Cow::from).or_else(|| Some(numbers.get(row)?.to_string().into()))
    }

    pub fn outcomes(&self, records: Records) -> impl Fn(usize) -> Outcome {
        let values = self.values(&records);
        move |row| {
            let value = values(row);
            let is_in = |names: &[String]| {
                value.as_ref().is_some_and(|value| names.iter().any(|name| name.eq_ignore_ascii_case(value)))
            };
            if records.life(row).open {
                Outcome::Unfinished
            } else if is_in(&self.failing) {
                Outcome::Violated
            } else if self.fulfilled.as_deref().map_or(value.is_some(), is_in) {
                Outcome::Fulfilled
            } else if value.as_deref().is_some_and(records::is_active) {
                Outcome::Unfinished
            } else {
                Outcome::Other
            }
        }
    }
}
