//! Models' upkeep, and the forecasts that they served.

use std::ops::Range;

use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};

use super::{Store, Transaction, json};
use crate::error::Result;
use crate::forecast::quantiles::{LEVELS, Quantiles};
use crate::forecast::spec::Spec;
use crate::scaling::accuracy::Kept;
use crate::scaling::upkeep::{Retraining, Upkeep};

/// How many of the versions that upkeep made are kept.
const AUTOMATIC_VERSIONS: i64 = 5;

/// Which kept forecasts to read: up to `limit`, either the newest or an even sample.
pub struct Selection<'a> {
    pub model_id: i64,
    pub versions: Vec<i32>,
    pub series: Option<&'a str>,
    pub origins: Range<i64>,
    pub limit: usize,
    pub newest: bool,
}

impl FromRow<'_, PgRow> for Kept {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let (numbers, _) = row.try_get::<&[u8], _>("quantiles")?.as_chunks();
        let (steps, _) = numbers.as_chunks::<{ LEVELS.len() }>();
        Ok(Self {
            version: row.try_get("version")?,
            series: String::from_utf8_lossy(row.try_get("series")?).into(),
            origin: row.try_get("origin")?,
            quantiles: Quantiles(steps.iter().map(|step| step.map(f64::from_le_bytes)).collect()),
            last: row.try_get("last")?,
            unmatched: row.try_get("unmatched")?,
        })
    }
}

impl Store {
    /// The ids of the models whose upkeep someone has set.
    pub async fn tended_models(&self) -> Result<Vec<i64>> {
        Ok(sqlx::query_scalar("SELECT id FROM models WHERE upkeep IS NOT NULL").fetch_all(&self.pool).await?)
    }

    /// A model's settings, and where the data ended when retraining was last tried.
    pub async fn upkeep(&self, model_id: i64) -> Result<(Upkeep, Option<i64>)> {
        let query = sqlx::query_as("SELECT upkeep, tried_until FROM models WHERE id = $1").bind(model_id);
        let (upkeep, tried_until): (Option<Json<_>>, _) =
            query.fetch_optional(&self.pool).await?.unwrap_or_default();
        Ok((upkeep.map(|upkeep| upkeep.0).unwrap_or_default(), tried_until))
    }

    pub async fn set_upkeep(&self, model_id: i64, upkeep: &Upkeep) -> Result<()> {
        let query = sqlx::query("UPDATE models SET upkeep = $2::json WHERE id = $1").bind(model_id);
        query.bind(json(upkeep)?).execute(&self.pool).await?;
        Ok(())
    }

    /// Takes the turn to retrain, unless another process just has, or the model has a job under way.
    pub async fn begin_retraining(&self, model_id: i64, last_tried: Option<i64>, as_of: i64) -> Result<bool> {
        let sql = "UPDATE models SET tried_until = $3 WHERE id = $1 AND tried_until IS NOT DISTINCT FROM $2
                       AND NOT EXISTS (SELECT FROM jobs WHERE model = name AND state IN ('queued', 'running'))";
        let query = sqlx::query(sql).bind(model_id).bind(last_tried).bind(as_of);
        Ok(query.execute(&self.pool).await?.rows_affected() == 1)
    }

    /// The first forecast of an origin stays. Those of versions that have gone are dropped.
    pub async fn keep_forecasts(&self, forecasts: &[(i64, Kept)]) -> Result<()> {
        fn column<T>(forecasts: &[(i64, Kept)], field: impl Fn(&Kept) -> T) -> Vec<T> {
            forecasts.iter().map(|(_, kept)| field(kept)).collect()
        }
        let bytes =
            |kept: &Kept| kept.quantiles.0.iter().flatten().flat_map(|value| value.to_le_bytes()).collect();
        let sql = "INSERT INTO forecasts SELECT f.* FROM unnest($1, $2, $3, $4, $5, $6, $7) AS f (model_id, version)
                   JOIN versions USING (model_id, version) ON CONFLICT DO NOTHING";
        sqlx::query(sql)
            .bind(forecasts.iter().map(|(model_id, _)| *model_id).collect::<Vec<_>>())
            .bind(column(forecasts, |kept| kept.version))
            .bind(column(forecasts, |kept| kept.origin))
            .bind(column(forecasts, |kept| kept.series.clone().into_bytes()))
            .bind(column::<Vec<u8>>(forecasts, bytes))
            .bind(column(forecasts, |kept| kept.last))
            .bind(column(forecasts, |kept| kept.unmatched))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn kept_forecasts(&self, wanted: Selection<'_>) -> Result<Vec<Kept>> {
        let sql = "SELECT * FROM forecasts JOIN (
                       SELECT model_id, origin, series, version FROM forecasts
                       WHERE model_id = $1 AND version = ANY($2) AND coalesce(series = $3, true)
                           AND origin >= $4 AND origin < $5
                       ORDER BY CASE WHEN $6 THEN origin END DESC, md5(series || int8send(origin)) LIMIT $7
                   ) chosen USING (model_id, origin, series, version) ORDER BY origin DESC, series";
        let query = sqlx::query_as(sql)
            .bind(wanted.model_id)
            .bind(wanted.versions)
            .bind(wanted.series.map(str::as_bytes));
        let query = query.bind(wanted.origins.start).bind(wanted.origins.end).bind(wanted.newest);
        Ok(query.bind(wanted.limit as i64).fetch_all(&self.pool).await?)
    }

    /// Deletes all but about the newest `keep`.
    pub async fn trim_forecasts(&self, model_id: i64, keep: usize) -> Result<()> {
        let sql = "DELETE FROM forecasts WHERE model_id = $1 AND origin < (
                       SELECT origin FROM forecasts WHERE model_id = $1 ORDER BY origin DESC OFFSET $2 LIMIT 1)";
        sqlx::query(sql).bind(model_id).bind(keep as i64).execute(&self.pool).await?;
        Ok(())
    }
}

/// Whether the challenged version still serves. It then does until the transaction ends.
pub async fn is_still_active(transaction: &mut Transaction, retraining: &Retraining) -> Result<bool> {
    let query = sqlx::query("SELECT FROM models WHERE id = $1 AND active_version = $2 FOR UPDATE");
    Ok(query
        .bind(retraining.model_id)
        .bind(retraining.against)
        .fetch_optional(&mut **transaction)
        .await?
        .is_some())
}

/// Notes how a new version came to be, and deletes the oldest of those that no person asked for.
pub async fn describe_version(
    transaction: &mut Transaction,
    spec: &Spec,
    version: i32,
    automatic: bool,
) -> Result<()> {
    let sql = "UPDATE versions SET spec = $3::json, automatic = $4 FROM models WHERE id = model_id AND name = $1 AND version = $2";
    sqlx::query(sql)
        .bind(&spec.name)
        .bind(version)
        .bind(json(spec)?)
        .bind(automatic)
        .execute(&mut **transaction)
        .await?;
    let sql = "DELETE FROM versions WHERE (model_id, version) IN (
                   SELECT model_id, version FROM versions JOIN models ON id = model_id
                   WHERE name = $1 AND automatic ORDER BY version DESC OFFSET $2)";
    sqlx::query(sql).bind(&spec.name).bind(AUTOMATIC_VERSIONS).execute(&mut **transaction).await?;
    Ok(())
}
