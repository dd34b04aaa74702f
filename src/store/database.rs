//! Which database the settings name.

use std::path::Path;

use sqlx::postgres::PgConnectOptions;

use super::local::LocalPostgres;
use crate::config::Config;
use crate::error::{Code, Result};

/// Dropping it stops the local server, if this process started one.
pub struct Database {
    pub options: PgConnectOptions,
    _local: Option<LocalPostgres>,
}

impl Database {
    /// The one at `DATABASE_URL`, or else what `local` makes of the data folder.
    pub fn open(config: &Config, local: fn(&Path) -> Result<LocalPostgres>) -> Result<Self> {
        if let Some(url) = &config.database_url {
            // The parser's message may quote the URL, with its password.
            let malformed = |_| {
                Code::InvalidField
                    .because("DATABASE_URL is not of the form postgres://user:password@host/database")
            };
            return Ok(Self { options: url.parse().map_err(malformed)?, _local: None });
        }
        let folder = config.data_dir()?;
        tracing::info!("keeping data in {}", folder.display());
        let local = local(&folder)?;
        Ok(Self { options: local.options(), _local: Some(local) })
    }
}
