//! Creates traces from uploads, and appends to them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Service, check_name, compute};
use crate::error::{Code, Error, Result, quoted, refuse};
use crate::store::traces::StoredUpload;
use crate::trace::import::{Findings, Import, Importer, Options};
use crate::trace::time::{Time, Zone};
use crate::trace::{Kind, Trace, chunk};

/// A trace, and what was found in its latest upload.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = ImportReport)]
pub struct Report {
    pub name: String,
    pub kind: Kind,
    /// In the reply to an upload, the rows kept from it. Otherwise those of the whole trace.
    pub records: usize,
    /// The rows of the whole trace.
    pub total_records: usize,
    /// How many series the trace has. A job log has one.
    pub series: usize,
    /// The names of the first 100 series of metrics.
    #[serde(default)]
    pub series_names: Vec<String>,
    pub columns: Vec<String>,
    /// What can be forecast.
    pub targets: Vec<String>,
    /// What is forecast unless a request names another.
    #[serde(default)]
    pub default_target: Option<String>,
    /// The cluster's processors, where an SWF header gave them.
    #[serde(default)]
    pub capacity: Option<u32>,
    /// Whether users, groups and accounts are stored as codes.
    #[serde(default)]
    pub pseudonymised: bool,
    /// The first submit or sample.
    pub start: Time,
    /// The last submit or sample.
    pub end: Time,
    /// The moment up to which the trace is complete.
    pub as_of: Time,
    pub timezone: Zone,
    #[serde(flatten)]
    pub findings: Findings,
}

impl Report {
    fn new(name: &str, trace: &Trace, findings: &Findings) -> Self {
        let (start, end) = trace.span().unwrap_or((trace.as_of, trace.as_of));
        let names = trace.series_names();
        Self {
            name: name.into(),
            kind: trace.kind(),
            records: trace.records(),
            total_records: trace.records(),
            series: names.len(),
            series_names: names
                .iter()
                .filter(|name| !name.is_empty())
                .take(100)
                .map(|&name| name.into())
                .collect(),
            columns: trace.columns(),
            targets: trace.targets(),
            default_target: trace
                .default_target()
                .map(String::from)
                .filter(|name| trace.targets().contains(name)),
            capacity: trace.traits.capacity,
            pseudonymised: trace.traits.pseudonyms.is_some(),
            start: Time(start),
            end: Time(end),
            as_of: Time(trace.as_of),
            timezone: trace.zone.clone(),
            findings: findings.clone(),
        }
    }
}

fn name_taken(name: &str) -> Error {
    Code::NameTaken.because(format!(
        "a trace named {} exists: choose another name, or append at /traces/{name}/records",
        quoted(name)
    ))
}

/// The trace that an upload begins, and its report.
pub fn found(name: &str, import: &Import) -> Result<(Trace, Report)> {
    let trace = Trace::new(&import.upload)?;
    let mut report = Report { records: import.records, ..Report::new(name, &trace, &import.findings) };
    report.findings.notes.extend(trace.tail_note().or_else(|| trace.counter_note()));
    Ok((trace, report))
}

/// A trace with one more upload in it.
async fn merged(mut trace: Trace, import: Arc<Import>) -> Result<Trace> {
    compute(move || trace.append(&import.upload).map(|()| trace)).await
}

/// Encodes an upload for storage.
async fn seal(import: Import) -> Result<(Arc<Import>, StoredUpload)> {
    compute(move || {
        let stored = StoredUpload {
            manifest: import.upload.manifest.clone(),
            chunks: chunk::encode(&import.upload.rows)?,
        };
        Ok((Arc::new(import), stored))
    })
    .await
}

impl Service {
    /// Refuses a bad name before any of the file has been read.
    pub async fn begin_trace(&self, options: Options) -> Result<(String, Importer)> {
        let name = options.name.clone().unwrap_or_default();
        if options.name.is_some() || !options.dry_run {
            check_name("name", &name)?;
        }
        if self.store.trace_head(&name).await?.is_some() {
            return Err(name_taken(&name));
        }
        Ok((name, Importer::new(options, None, self.config.max_upload_bytes())?))
    }

    pub async fn create_trace(&self, name: &str, import: Import) -> Result<Report> {
        let (import, stored) = seal(import).await?;
        let owned = name.to_owned();
        let (trace, report) = compute(move || found(&owned, &import)).await?;
        let head = self.store.create_trace(name, &report, &stored).await?.ok_or_else(|| name_taken(name))?;
        self.catalog.slot(head.id).set(head, trace);
        Ok(report)
    }

    /// The report that creating a trace would give.
    pub async fn try_trace(&self, name: String, import: Import) -> Result<Report> {
        Ok(compute(move || found(&name, &import)).await?.1)
    }

    /// The report that an append would give.
    pub async fn try_append(&self, name: String, import: Import) -> Result<Report> {
        let import = Arc::new(import);
        let trace = merged(self.snapshot(&name).await?.trace.clone(), import.clone()).await?;
        Ok(Report { records: import.records, ..Report::new(&name, &trace, &import.findings) })
    }

    pub async fn begin_append(&self, name: &str, options: Options) -> Result<Importer> {
        if options.name.is_some() {
            refuse!(InvalidField, "an append takes its trace from the path: leave out `name`");
        }
        Importer::new(options, Some(self.snapshot(name).await?.trace.clone()), self.config.max_upload_bytes())
    }

    /// The merge is done before the transaction, and done again if another process appended meanwhile.
    pub async fn append(&self, name: &str, import: Import) -> Result<Report> {
        let (import, stored) = seal(import).await?;
        loop {
            let head = self.head(name).await?;
            let slot = self.catalog.slot(head.id);
            let _writing = slot.writing.lock().await;
            let base = self.catalog.catch_up(&slot, head).await?;
            let trace = merged(base.trace.clone(), import.clone()).await?;
            let report = Report::new(name, &trace, &import.findings);
            if let Some(head) = self.store.append_upload(base.head, &report, &stored).await? {
                slot.set(head, trace);
                return Ok(Report { records: import.records, ..report });
            }
        }
    }
}
