//! Models and their versions.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Service, check_name};
use crate::error::{Code, Error, Result, quoted, refuse};
use crate::forecast::report::Report;
use crate::store::models::VersionRow;
use crate::trace::time::Time;

#[derive(Debug, Serialize, ToSchema)]
pub struct ModelVersion {
    pub name: String,
    pub version: i32,
    /// Whether this is the version that serves.
    pub active: bool,
    pub trace: String,
    pub created_at: Time,
    #[serde(flatten)]
    pub report: Report,
}

impl From<VersionRow> for ModelVersion {
    fn from(row: VersionRow) -> Self {
        Self {
            name: row.name,
            version: row.version,
            active: row.active,
            trace: row.trace,
            created_at: Time(row.created_at),
            report: row.report.0,
        }
    }
}

pub(super) fn no_model(name: &str) -> Error {
    let remedy = "train one with POST /models, and wait for its job to succeed";
    Code::NotFound.because(format!("there is no trained model named {}: {remedy}", quoted(name)))
}

pub(super) fn check_model_name(name: &str) -> Result<()> {
    check_name("model", name).map_err(|_| no_model(name))
}

impl Service {
    pub async fn models(&self) -> Result<Vec<ModelVersion>> {
        Ok(self.store.versions::<Report>(None, false).await?.into_iter().map(Into::into).collect())
    }

    pub async fn model(&self, name: &str) -> Result<ModelVersion> {
        check_model_name(name)?;
        let row =
            self.store.versions::<Report>(Some(name), false).await?.pop().ok_or_else(|| no_model(name))?;
        // Whoever has been shown a version must be served by it.
        if self
            .catalog
            .model(name)
            .is_none_or(|served| served.active.as_ref().map(|active| active.version) != Some(row.version))
        {
            self.catalog.refresh().await?;
        }
        Ok(row.into())
    }

    /// The newest first.
    pub async fn versions(&self, name: &str) -> Result<Vec<ModelVersion>> {
        self.model(name).await?;
        Ok(self.store.versions::<Report>(Some(name), true).await?.into_iter().map(Into::into).collect())
    }

    /// Serves a version or, given none, the one before the active one.
    pub async fn activate(&self, name: &str, version: Option<i32>) -> Result<ModelVersion> {
        self.model(name).await?;
        if !self.store.activate(name, version).await? {
            let wanted = version.map_or("earlier version".into(), |version| format!("version {version}"));
            refuse!(NotFound, "the model has no {wanted}: GET /models/{name}/versions lists them");
        }
        self.model(name).await
    }

    pub async fn prune(&self, name: &str, keep: u32) -> Result<Vec<i32>> {
        self.model(name).await?;
        let mut deleted = self.store.prune(name, keep.into()).await?;
        deleted.sort_unstable();
        Ok(deleted)
    }

    pub async fn delete_model(&self, name: &str) -> Result<()> {
        check_model_name(name)?;
        if !self.store.delete_model(name).await? {
            return Err(no_model(name));
        }
        self.catalog.refresh().await
    }
}
