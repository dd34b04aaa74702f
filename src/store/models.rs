//! Models and their versions.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::types::Json;

use super::{Store, Transaction, json};
use crate::error::{Error, Result, refuse};
use crate::forecast::model::{self, Saved};

/// A model's active version.
#[derive(Debug, Clone, PartialEq, sqlx::FromRow)]
pub struct Active {
    pub id: i64,
    pub name: String,
    pub version: i32,
    pub trace_id: i64,
}

#[derive(sqlx::FromRow)]
pub struct VersionRow<T> {
    pub name: String,
    pub version: i32,
    pub active: bool,
    pub trace: String,
    pub created_at: i64,
    pub report: Json<T>,
}

impl Store {
    pub async fn active_models(&self) -> Result<Vec<Active>> {
        let sql = "SELECT id, name, version, trace_id FROM models JOIN versions ON model_id = id AND version = active_version";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    /// The active version of the named model or of all models, or with `every` the other versions too.
    /// `prefix` is that of the kind of model, and is not part of the names.
    pub async fn versions<R: DeserializeOwned + Send + Unpin + 'static>(
        &self,
        prefix: &str,
        name: Option<&str>,
        every: bool,
    ) -> Result<Vec<VersionRow<R>>> {
        let sql = "SELECT substr(m.name, length($1) + 1) AS name, version, version = active_version AS active,
                       t.name AS trace, v.report, floor(extract(epoch FROM created_at))::bigint AS created_at
                   FROM models m JOIN versions v ON model_id = m.id JOIN traces t ON t.id = trace_id
                   WHERE coalesce(m.name = $1 || $2, m.name ~ ('^' || $1 || '[^/]+$')) AND ($3 OR version = active_version)
                   ORDER BY m.name, version DESC";
        Ok(sqlx::query_as(sql).bind(prefix).bind(name).bind(every).fetch_all(&self.pool).await?)
    }

    /// Activates a version or, given none, the one before the active one. Returns whether there was such a version.
    pub async fn activate(&self, name: &str, version: Option<i32>) -> Result<bool> {
        let mut transaction = self.lock_model(name).await?;
        let sql = "UPDATE models SET active_version = chosen FROM (
                       SELECT max(version) AS chosen FROM models JOIN versions ON model_id = id
                       WHERE name = $1 AND coalesce(version = $2, version < active_version)) choice
                   WHERE name = $1 AND chosen IS NOT NULL";
        let changed = sqlx::query(sql).bind(name).bind(version).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(changed.rows_affected() == 1)
    }

    /// Deletes all versions but the newest `keep` and the active one, and returns their numbers.
    pub async fn prune(&self, name: &str, keep: i64) -> Result<Vec<i32>> {
        let mut transaction = self.lock_model(name).await?;
        let sql = "DELETE FROM versions USING models WHERE model_id = id AND name = $1 AND version <> active_version
                       AND version NOT IN (SELECT version FROM versions WHERE model_id = id ORDER BY version DESC LIMIT $2)
                   RETURNING version";
        let deleted = sqlx::query_scalar(sql).bind(name).bind(keep).fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(deleted)
    }

    /// So that a version cannot be pruned while it is being activated.
    async fn lock_model(&self, name: &str) -> Result<Transaction> {
        let mut transaction = self.begin().await?;
        sqlx::query("SELECT FROM models WHERE name = $1 FOR UPDATE")
            .bind(name)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction)
    }

    pub async fn models_of_trace(&self, trace_id: i64) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT name FROM models JOIN versions ON model_id = id WHERE trace_id = $1 ORDER BY name";
        Ok(sqlx::query_scalar(sql).bind(trace_id).fetch_all(&self.pool).await?)
    }

    pub async fn saved_model(&self, id: i64, version: i32) -> Result<Option<Saved>> {
        let sql = "SELECT format, description::text,
                       array(SELECT weights FROM networks WHERE model_id = $1 AND version = $2 ORDER BY position)
                   FROM versions WHERE model_id = $1 AND version = $2";
        match sqlx::query_as::<_, (i16, _, _)>(sql).bind(id).bind(version).fetch_optional(&self.pool).await? {
            Some((format, ..)) if format > model::FORMAT => {
                Err(Error::internal("the model was stored by a later version of Tracecast: upgrade this one"))
            }
            row => Ok(row.map(|(_, description, weights)| Saved { description, weights })),
        }
    }

    /// Also cancels the model's jobs, which would bring it back. Returns whether there was anything to remove.
    pub async fn delete_model(&self, name: &str) -> Result<bool> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE jobs SET state = 'cancelled', stage = 'cancelled', finished_at = now()
                   WHERE model = $1 AND state IN ('queued', 'running')";
        let cancelled = sqlx::query(sql).bind(name).execute(&mut *transaction).await?;
        let deleted =
            sqlx::query("DELETE FROM models WHERE name = $1").bind(name).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(cancelled.rows_affected() + deleted.rows_affected() > 0)
    }
}

/// Adds a version and makes it the active one.
pub async fn add_version(
    transaction: &mut Transaction,
    name: &str,
    trace_id: i64,
    saved: &Saved,
    report: &impl Serialize,
) -> Result<i32> {
    let sql = "INSERT INTO models AS m (name, latest_version, active_version) VALUES ($1, 1, 1)
               ON CONFLICT (name) DO UPDATE SET latest_version = m.latest_version + 1, active_version = m.latest_version + 1
               RETURNING id, latest_version";
    let (id, version): (i64, i32) = sqlx::query_as(sql).bind(name).fetch_one(&mut **transaction).await?;

    let query = sqlx::query("INSERT INTO versions VALUES ($1, $2, $3, $4, $5::json, $6::json)")
        .bind(id)
        .bind(version);
    let query = query.bind(trace_id).bind(model::FORMAT).bind(&saved.description).bind(json(report)?);
    match query.execute(&mut **transaction).await {
        Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
            refuse!(NotFound, "the trace was deleted during training: upload it again, and train anew")
        }
        other => other?,
    };
    let sql = "INSERT INTO networks SELECT $1, $2, position - 1, weights FROM unnest($3) WITH ORDINALITY AS n (weights, position)";
    sqlx::query(sql).bind(id).bind(version).bind(&saved.weights).execute(&mut **transaction).await?;
    Ok(version)
}
