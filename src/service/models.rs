//! Models and their versions, for forecasts and for SLA risk alike.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;

use super::sla::SlaVersion;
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

impl Version for ModelVersion {
    type Report = Report;
    const PREFIX: &str = "";
    const NOUN: &str = "model";

    fn new(VersionRow { name, version, active, trace, created_at, report }: VersionRow<Report>) -> Self {
        Self { name, version, active, trace, created_at: Time(created_at), report: report.0 }
    }
}

/// A version of one kind of model, as the API shows it.
pub trait Version {
    type Report: DeserializeOwned + Send + Unpin + 'static;
    /// Of its stored names and of its routes. No name has a slash, so the kinds can share their tables.
    const PREFIX: &str;
    const NOUN: &str;

    fn new(row: VersionRow<Self::Report>) -> Self;

    /// The name under which a model is stored.
    fn key(name: &str) -> Result<String> {
        check_name("model", name).map(|()| [Self::PREFIX, name].concat()).map_err(|_| Self::missing(name))
    }

    fn missing(name: &str) -> Error {
        Code::NotFound.because(format!(
            "there is no trained {} named {}: train one with POST /{}models, and wait for its job to succeed",
            Self::NOUN,
            quoted(name),
            Self::PREFIX
        ))
    }
}

/// The models of one kind.
pub struct Models<'a, V>(&'a Service, PhantomData<V>);

impl Service {
    pub fn models(&self) -> Models<'_, ModelVersion> {
        Models(self, PhantomData)
    }

    pub fn sla_models(&self) -> Models<'_, SlaVersion> {
        Models(self, PhantomData)
    }
}

impl<V: Version> Models<'_, V> {
    /// The active version of each.
    pub async fn list(self) -> Result<Vec<V>> {
        Ok(self.0.store.versions(V::PREFIX, None, false).await?.into_iter().map(V::new).collect())
    }

    pub async fn active(&self, name: &str) -> Result<V> {
        let (Service { store, catalog, .. }, key) = (self.0, V::key(name)?);
        let row =
            store.versions(V::PREFIX, Some(name), false).await?.pop().ok_or_else(|| V::missing(name))?;
        // Whoever has been shown a version must be served by it.
        if catalog.version(&key) != Some(row.version) {
            catalog.refresh().await?;
        }
        Ok(V::new(row))
    }

    /// The newest first.
    pub async fn versions(self, name: &str) -> Result<Vec<V>> {
        self.active(name).await?;
        Ok(self.0.store.versions(V::PREFIX, Some(name), true).await?.into_iter().map(V::new).collect())
    }

    /// Serves a version or, given none, the one before the active one.
    pub async fn activate(self, name: &str, version: Option<i32>) -> Result<V> {
        self.active(name).await?;
        if !self.0.store.activate(&V::key(name)?, version).await? {
            let wanted = version.map_or("earlier version".into(), |version| format!("version {version}"));
            refuse!(
                NotFound,
                "the model has no {wanted}: GET /{}models/{name}/versions lists them",
                V::PREFIX
            );
        }
        self.active(name).await
    }

    pub async fn prune(self, name: &str, keep: u32) -> Result<Vec<i32>> {
        self.active(name).await?;
        let mut deleted = self.0.store.prune(&V::key(name)?, keep.into()).await?;
        deleted.sort_unstable();
        Ok(deleted)
    }

    pub async fn delete(self, name: &str) -> Result<()> {
        if !self.0.store.delete_model(&V::key(name)?).await? {
            return Err(V::missing(name));
        }
        self.0.catalog.refresh().await
    }
}
