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
    pub columns: Vec<String>,
    /// What can be forecast.
    pub targets: Vec<String>,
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
        Self {
            name: name.into(),
            kind: trace.kind(),
            records: trace.records(),
            total_records: trace.records(),
            series: trace.series_names().len(),
            columns: trace.columns(),
            targets: trace.targets(),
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
        check_name("name", &name)?;
        if self.store.trace_head(&name).await?.is_some() {
            return Err(name_taken(&name));
        }
        Ok((name, Importer::new(options, None, self.config.max_upload_bytes())?))
    }

    pub async fn create_trace(&self, name: &str, import: Import) -> Result<Report> {
        let (import, stored) = seal(import).await?;
        let mut findings = import.findings.clone();
        let (note, trace) =
            compute(move || Trace::new(&import.upload).map(|trace| (trace.tail_note(), trace))).await?;
        findings.notes.extend(note);
        let report = Report::new(name, &trace, &findings);
        let head = self.store.create_trace(name, &report, &stored).await?.ok_or_else(|| name_taken(name))?;
        self.catalog.slot(head.id).set(head, trace);
        Ok(report)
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
            let (mut trace, arrived) = (base.trace.clone(), import.clone());
            let trace = compute(move || trace.append(&arrived.upload).map(|()| trace)).await?;
            let report = Report::new(name, &trace, &import.findings);
            if let Some(head) = self.store.append_upload(base.head, &report, &stored).await? {
                slot.set(head, trace);
                return Ok(Report { records: import.records, ..report });
            }
        }
    }
}
