//! Access tokens, of which only the hashes are stored.

use super::Store;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, sqlx::Type, clap::ValueEnum)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Scope {
    /// Forecasts, SLA predictions, scalers' values and metrics
    Predict,
    /// Uploads, appends and remote write
    Ingest,
    /// Every GET, and so the dashboard, with no changes
    Read,
    /// Everything
    Admin,
}

impl std::fmt::Display for Scope {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(sqlx::FromRow)]
pub struct Token {
    pub hash: [u8; 32],
    pub name: String,
    pub scopes: Vec<Scope>,
    pub created_at: i64,
    pub revoked: bool,
}

impl Store {
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let sql = "SELECT hash, name, scopes, revoked_at IS NOT NULL AS revoked,
                       floor(extract(epoch FROM created_at))::bigint AS created_at FROM tokens ORDER BY name, 5";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?)
    }

    /// Returns whether the name was free.
    pub async fn add_token(&self, hash: [u8; 32], name: &str, scopes: &[Scope]) -> Result<bool> {
        let sql = "INSERT INTO tokens (hash, name, scopes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        Ok(sqlx::query(sql).bind(hash).bind(name).bind(scopes).execute(&self.pool).await?.rows_affected()
            == 1)
    }

    /// Returns whether there was such a token.
    pub async fn revoke_token(&self, name: &str) -> Result<bool> {
        let sql = "UPDATE tokens SET revoked_at = now() WHERE name = $1 AND revoked_at IS NULL";
        Ok(sqlx::query(sql).bind(name).execute(&self.pool).await?.rows_affected() == 1)
    }
}
