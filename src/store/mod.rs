//! All SQL, and the local PostgreSQL.

mod database;
pub mod feeds;
pub mod jobs;
pub mod local;
pub mod models;
pub mod scalers;
pub mod tokens;
pub mod traces;
pub mod upkeep;

use std::time::Duration;

use serde::Serialize;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::{ConnectOptions, Executor, PgPool, Postgres};

use crate::error::{Code, Error, Result};
pub use database::Database;

pub type Transaction = sqlx::Transaction<'static, Postgres>;

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
}

/// What another connection changed.
#[derive(Debug, PartialEq)]
pub enum Change {
    /// A trace, a model or a scaler.
    Catalog,
    Jobs,
    Tokens,
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub async fn open(options: PgConnectOptions) -> Result<Self> {
        let options = options.application_name("tracecast").disable_statement_logging();
        // A pool hides why it cannot connect behind a timeout, and a lone connection does not.
        sqlx::migrate!().run(&mut options.connect().await?).await.map_err(Error::internal)?;
        let pool = PgPoolOptions::new().max_connections(16).acquire_timeout(Duration::from_secs(2));
        // A process that is paused within a transaction would otherwise keep its locks, and its job, for ever.
        let impatient = "SET idle_in_transaction_session_timeout = '30s'";
        let pool = pool.after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(impatient).await.map(drop) })
        });
        Ok(Self { pool: pool.connect_lazy_with(options) })
    }

    pub async fn begin(&self) -> Result<Transaction> {
        Ok(self.pool.begin().await?)
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1").execute(&self.pool).await?;
        Ok(())
    }

    pub async fn listen(&self) -> Result<Changes> {
        let mut listener = PgListener::connect_with(&self.pool).await?;
        listener.listen("tracecast").await?;
        Ok(Changes(listener))
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

pub struct Changes(PgListener);

impl Changes {
    pub async fn next(&mut self) -> Result<Change> {
        Ok(match self.0.recv().await?.payload() {
            "jobs" => Change::Jobs,
            "tokens" => Change::Tokens,
            _ => Change::Catalog,
        })
    }
}

/// A document as text, to be cast to `json`. Bound directly, it would go through `jsonb`.
fn json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Tls};
        // SQLSTATE classes: connection exception, rollback, insufficient resources, operator intervention.
        // 25006 is a write to a server that a failover has made read-only.
        let passing =
            |code: &str| ["08", "40", "53", "57", "25006"].iter().any(|class| code.starts_with(class));
        match &error {
            Database(cause) if !cause.code().is_some_and(|code| passing(&code)) => Self::internal(error),
            Database(_) | Io(_) | Tls(_) | PoolTimedOut | PoolClosed => Code::DatabaseUnavailable
                .because(format!("the database is unavailable ({error}): try again shortly")),
            _ => Self::internal(error),
        }
    }
}
