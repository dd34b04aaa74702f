//! Scalers.

use serde::Serialize;
use sqlx::types::Json;

use super::{Store, json};
use crate::error::Result;
use crate::forecast::spec::Spec;
use crate::scaling::policy::Policy;
use crate::scaling::schedule::Override;

/// The documents stay text, so that a row that has not changed need not be parsed.
#[derive(Debug, PartialEq, sqlx::FromRow)]
pub struct ScalerRow {
    pub name: String,
    pub policy: String,
    pub baseline: String,
    pub r#override: Option<String>,
    /// The baseline's trace, if it exists.
    pub trace_id: Option<i64>,
}

impl Store {
    pub async fn scalers(&self) -> Result<Vec<ScalerRow>> {
        let sql = "SELECT s.name, policy::text, baseline::text, override::text, t.id AS trace_id
                   FROM scalers s LEFT JOIN traces t ON t.name = s.trace";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    pub async fn put_scaler(
        &self,
        name: &str,
        policy: &Policy,
        trace: &str,
        baseline: &impl Serialize,
    ) -> Result<()> {
        let sql = "INSERT INTO scalers VALUES ($1, $2::json, $3, $4::json) ON CONFLICT (name)
                   DO UPDATE SET policy = excluded.policy, trace = excluded.trace, baseline = excluded.baseline";
        sqlx::query(sql)
            .bind(name)
            .bind(json(policy)?)
            .bind(trace)
            .bind(json(baseline)?)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Returns whether there is such a scaler.
    pub async fn set_override(&self, name: &str, value: Option<&Override>) -> Result<bool> {
        let query = sqlx::query("UPDATE scalers SET override = $2::json WHERE name = $1").bind(name);
        Ok(query.bind(value.map(json).transpose()?).execute(&self.pool).await?.rows_affected() == 1)
    }

    /// Returns whether there was such a scaler.
    pub async fn delete_scaler(&self, name: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM scalers WHERE name = $1").bind(name);
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    /// The request behind a model's active version or, if it has none, the last request to train it.
    pub async fn spec_of(&self, model: &str) -> Result<Option<Spec>> {
        let sql = "SELECT coalesce(
                       (SELECT spec FROM models JOIN versions ON model_id = id AND version = active_version WHERE name = $1),
                       (SELECT request FROM jobs WHERE model = $1 AND kind = 'training' ORDER BY id DESC LIMIT 1))";
        let spec: Option<Json<_>> = sqlx::query_scalar(sql).bind(model).fetch_one(&self.pool).await?;
        Ok(spec.map(|spec| spec.0))
    }
}
