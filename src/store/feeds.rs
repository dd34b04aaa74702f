//! Live traces: their feeds, and the compaction of their uploads.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::types::Json;
use sqlx::{PgExecutor, Postgres};

use super::traces::{Head, StoredUpload, commit_upload, insert_upload};
use super::{Store, json};
use crate::error::Result;

/// What to do with the uploads that are not sealed.
pub struct Compaction {
    /// Their revisions, as they were when this was planned.
    pub loose: Vec<i32>,
    /// Revisions, each with the second of its last sample.
    pub sealed: Vec<(i32, i64)>,
    /// What takes the place of one revision.
    pub merged: Option<(i32, StoredUpload)>,
    /// Sealed uploads that end before this second are deleted.
    pub cutoff: i64,
}

async fn loose(executor: impl PgExecutor<'_>, head: Head) -> Result<Vec<i32>> {
    let sql = "SELECT revision FROM uploads WHERE trace_id = $1 AND revision <= $2 AND sealed_until IS NULL ORDER BY revision";
    Ok(sqlx::query_scalar::<Postgres, _>(sql).bind(head.id).bind(head.revision).fetch_all(executor).await?)
}

impl Store {
    /// The id and the name of each.
    pub async fn live_traces(&self) -> Result<Vec<(i64, String)>> {
        Ok(sqlx::query_as("SELECT id, name FROM feeds JOIN traces ON id = trace_id")
            .fetch_all(&self.pool)
            .await?)
    }

    pub async fn feed<T: DeserializeOwned + Send + Unpin + 'static>(
        &self,
        trace_id: i64,
    ) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT feed FROM feeds WHERE trace_id = $1").bind(trace_id);
        Ok(query.fetch_optional(&self.pool).await?.map(|feed: Json<T>| feed.0))
    }

    /// Sets or removes a feed. It changes what the trace holds, so it is a revision, with an `empty` upload.
    pub async fn set_feed(
        &self,
        trace_id: i64,
        feed: Option<&impl Serialize>,
        empty: &StoredUpload,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE traces SET revision = revision + 1 WHERE id = $1 RETURNING id, revision";
        let head = sqlx::query_as(sql).bind(trace_id).fetch_optional(&mut *transaction).await?;
        sqlx::query("DELETE FROM feeds WHERE trace_id = $1")
            .bind(trace_id)
            .execute(&mut *transaction)
            .await?;
        if let Some(feed) = feed.filter(|_| head.is_some()) {
            let query = sqlx::query("INSERT INTO feeds VALUES ($1, $2::json)").bind(trace_id);
            query.bind(json(feed)?).execute(&mut *transaction).await?;
        }
        commit_upload(transaction, head, empty).await.map(drop)
    }

    pub async fn loose_uploads(&self, head: Head) -> Result<Vec<i32>> {
        loose(&self.pool, head).await
    }

    /// Does nothing if another process has compacted, or changed the feed, since `head`.
    pub async fn compact<T>(&self, head: Head, feed: &T, plan: &Compaction) -> Result<()>
    where
        T: DeserializeOwned + PartialEq + Send + Unpin + 'static,
    {
        let mut transaction = self.begin().await?;
        let query = sqlx::query_scalar("SELECT feed FROM feeds WHERE trace_id = $1 FOR UPDATE").bind(head.id);
        let held: Option<Json<T>> = query.fetch_optional(&mut *transaction).await?;
        if held.as_deref() != Some(feed) || loose(&mut *transaction, head).await? != plan.loose {
            return Ok(());
        }
        if let Some((revision, upload)) = &plan.merged {
            let query = sqlx::query("DELETE FROM uploads WHERE trace_id = $1 AND revision = $2");
            query.bind(head.id).bind(revision).execute(&mut *transaction).await?;
            insert_upload(&mut transaction, Head { revision: *revision, ..head }, upload).await?;
        }
        let (revisions, ends): (Vec<_>, Vec<_>) = plan.sealed.iter().copied().unzip();
        let sql = "UPDATE uploads u SET sealed_until = s.until FROM unnest($2, $3) AS s (revision, until)
                   WHERE trace_id = $1 AND u.revision = s.revision";
        sqlx::query(sql).bind(head.id).bind(revisions).bind(ends).execute(&mut *transaction).await?;
        // The first manifest gives the trace its time zone, and the last its revision, so those two stay.
        for sql in [
            "DELETE FROM uploads WHERE trace_id = $1 AND sealed_until < $2 AND revision BETWEEN 2 AND $3 - 1",
            "DELETE FROM chunks c USING uploads u WHERE c.trace_id = $1 AND u.trace_id = $1
                 AND c.revision = u.revision AND sealed_until < $2 AND u.revision <= $3",
        ] {
            sqlx::query(sql)
                .bind(head.id)
                .bind(plan.cutoff)
                .bind(head.revision)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}
