//! Traces, as a report and a list of uploads.

use std::ops::RangeInclusive;

use futures_util::TryStreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::types::Json;

use super::{Store, Transaction, json};
use crate::error::{Error, Result, refuse};
use crate::trace::{Manifest, chunk};

/// Which trace, and how many uploads it has had.
#[derive(Debug, Clone, Copy, PartialEq, sqlx::FromRow)]
pub struct Head {
    pub id: i64,
    pub revision: i32,
}

pub struct StoredUpload {
    pub manifest: Manifest,
    pub chunks: Vec<Vec<u8>>,
}

impl Store {
    pub async fn trace_head(&self, name: &str) -> Result<Option<Head>> {
        Ok(sqlx::query_as("SELECT id, revision FROM traces WHERE name = $1")
            .bind(name)
            .fetch_optional(&self.pool)
            .await?)
    }

    pub async fn trace_heads(&self) -> Result<Vec<Head>> {
        Ok(sqlx::query_as("SELECT id, revision FROM traces").fetch_all(&self.pool).await?)
    }

    /// The report of the named trace, or of all.
    pub async fn trace_reports<T: DeserializeOwned + Send + Unpin + 'static>(
        &self,
        name: Option<&str>,
    ) -> Result<Vec<T>> {
        let query =
            sqlx::query_scalar("SELECT report FROM traces WHERE $1::text IS NULL OR name = $1 ORDER BY name");
        Ok(query.bind(name).fetch(&self.pool).map_ok(|report: Json<T>| report.0).try_collect().await?)
    }

    /// Returns `None` if the name is taken.
    pub async fn create_trace(
        &self,
        name: &str,
        report: &impl Serialize,
        upload: &StoredUpload,
    ) -> Result<Option<Head>> {
        let mut transaction = self.begin().await?;
        let sql = "INSERT INTO traces (name, revision, report) VALUES ($1, 1, $2::json)
                   ON CONFLICT (name) DO NOTHING RETURNING id, revision";
        let head =
            sqlx::query_as(sql).bind(name).bind(json(report)?).fetch_optional(&mut *transaction).await?;
        commit_upload(transaction, head, upload).await
    }

    /// Returns `None` if the trace has changed since `base`.
    pub async fn append_upload(
        &self,
        base: Head,
        report: &impl Serialize,
        upload: &StoredUpload,
    ) -> Result<Option<Head>> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE traces SET revision = revision + 1, report = $3::json
                   WHERE id = $1 AND revision = $2 RETURNING id, revision";
        let query = sqlx::query_as(sql).bind(base.id).bind(base.revision).bind(json(report)?);
        let head = query.fetch_optional(&mut *transaction).await?;
        commit_upload(transaction, head, upload).await
    }

    /// The uploads whose revisions are in a range, each with its revision.
    /// Compaction moves rows to later revisions, so only a read to the last one is sure to be whole.
    pub async fn uploads(&self, id: i64, revisions: RangeInclusive<i32>) -> Result<Vec<(i32, StoredUpload)>> {
        let sql =
            "SELECT revision, format, manifest, data FROM uploads LEFT JOIN chunks USING (trace_id, revision)
                   WHERE trace_id = $1 AND revision BETWEEN $2 AND $3 ORDER BY revision, position";
        let query = sqlx::query_as::<_, (i32, i16, Json<Manifest>, Option<Vec<u8>>)>(sql);
        let mut rows = query.bind(id).bind(revisions.start()).bind(revisions.end()).fetch(&self.pool);
        let mut uploads = Vec::<(i32, StoredUpload)>::new();
        while let Some((revision, format, Json(manifest), data)) = rows.try_next().await? {
            if format > chunk::FORMAT {
                return Err(Error::internal(
                    "the trace was stored by a later version of Tracecast: upgrade this one",
                ));
            }
            match uploads.last_mut() {
                Some((last, upload)) if revision == *last => upload.chunks.extend(data),
                _ => uploads.push((revision, StoredUpload { manifest, chunks: data.into_iter().collect() })),
            }
        }
        Ok(uploads)
    }

    pub async fn delete_trace(&self, id: i64) -> Result<()> {
        match sqlx::query("DELETE FROM traces WHERE id = $1").bind(id).execute(&self.pool).await {
            Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
                refuse!(InUse, "a model uses this trace: delete the model first")
            }
            other => Ok(other.map(drop)?),
        }
    }
}

pub(super) async fn commit_upload(
    mut transaction: Transaction,
    head: Option<Head>,
    upload: &StoredUpload,
) -> Result<Option<Head>> {
    let Some(head) = head else { return Ok(None) };
    insert_upload(&mut transaction, head, upload).await?;
    transaction.commit().await?;
    Ok(Some(head))
}

pub(super) async fn insert_upload(
    transaction: &mut Transaction,
    Head { id, revision }: Head,
    upload: &StoredUpload,
) -> Result<()> {
    let query = sqlx::query("INSERT INTO uploads VALUES ($1, $2, $3, $4::json)").bind(id).bind(revision);
    query.bind(chunk::FORMAT).bind(json(&upload.manifest)?).execute(&mut **transaction).await?;
    for (position, data) in upload.chunks.iter().enumerate() {
        let query = sqlx::query("INSERT INTO chunks VALUES ($1, $2, $3, $4)").bind(id).bind(revision);
        query.bind(position as i32).bind(data).execute(&mut **transaction).await?;
    }
    Ok(())
}
