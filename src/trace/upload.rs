//! One upload: its rows, and what it says about them.

use std::borrow::Cow;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::Kind;
use super::metrics::Run;
use super::pseudonyms::Pseudonyms;
use super::time::Zone;

/// The rows of one upload, in time order.
#[derive(Debug, Clone)]
pub enum Rows {
    Records(Vec<RecordBatch>),
    Samples(Vec<Run>),
}

impl Rows {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Records(_) => Kind::Jobs,
            Self::Samples(_) => Kind::Metrics,
        }
    }
}

/// What an upload says about its rows. It is stored with them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub kind: Kind,
    pub columns: Vec<String>,
    pub since: Option<i64>,
    pub as_of: i64,
    pub zone: Zone,
    #[serde(default)]
    pub traits: Traits,
}

/// What a trace's first upload settled, and the later ones follow.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Traits {
    pub pseudonyms: Option<Pseudonyms>,
    /// Whether the rows of metrics are requests, which are counted.
    pub counted: bool,
    /// The plain names of the columns that name a series.
    pub series_columns: Vec<String>,
    /// The cluster's processors, by the latest upload that gave them.
    pub capacity: Option<u32>,
}

impl Traits {
    /// A label from outside as the trace would store it.
    pub fn label<'a>(&self, column: &str, text: &'a str) -> Cow<'a, str> {
        self.pseudonyms.as_ref().and_then(|codes| codes.code(column, text)).map_or(text.into(), Cow::Owned)
    }
}

#[derive(Debug, Clone)]
pub struct Upload {
    pub manifest: Manifest,
    pub rows: Rows,
}
