//! Wiring and shutdown.

use std::net::SocketAddr;
use std::time::Duration;

use axum::serve::ListenerExt;
use sqlx::postgres::PgConnectOptions;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::error::{Code, Error, Result, refuse};
use crate::forecast::pretrained;
use crate::service::clock::Clock;
use crate::service::{Service, compute};
use crate::store::Store;
use crate::store::local::LocalPostgres;
use crate::{http, worker};

/// How long requests get to finish, which is within the 30 s that Kubernetes allows.
const DRAIN_LIMIT: Duration = Duration::from_secs(20);

/// A running service.
pub struct App {
    /// Where the API listens, unless this process has only workers.
    pub address: Option<SocketAddr>,
    store: Store,
    tasks: TaskTracker,
    stop: CancellationToken,
    postgres: Option<LocalPostgres>,
}

impl App {
    /// Starts the API and the workers.
    pub async fn serve(config: Config) -> Result<Self> {
        Self::serve_by(Clock::Wall, config).await
    }

    pub async fn serve_by(clock: Clock, config: Config) -> Result<Self> {
        let listen = config.listen;
        if !listen.ip().to_canonical().is_loopback() && config.token.is_none() {
            refuse!(
                Forbidden,
                "listening on {listen} would open the service to the network: set TRACECAST_TOKEN first"
            );
        }
        let listener = TcpListener::bind(listen).await.map_err(|error| {
            Error::internal(format!(
                "cannot listen on {listen} ({error}): choose another address with `--listen`"
            ))
        })?;
        Self::start(config, clock, Some(listener)).await
    }

    /// Starts workers alone.
    pub async fn work(config: Config) -> Result<Self> {
        if config.database_url.is_none() {
            refuse!(InvalidField, "a worker shares the API's database: set DATABASE_URL");
        }
        Self::start(config, Clock::Wall, None).await
    }

    async fn start(config: Config, clock: Clock, listener: Option<TcpListener>) -> Result<Self> {
        if let Some(folder) = config.weights_dir.clone().or_else(pretrained::default_folder) {
            pretrained::look_in(&folder);
            // Loaded now, so that the first forecast does not wait for it.
            tokio::task::spawn_blocking(|| _ = pretrained::network());
        }
        let (options, postgres) = database(&config).await?;
        let store = Store::open(options).await?;
        let service = Service::new(config, store.clone(), clock, listener.is_some()).await?;

        let (tasks, stop) = (TaskTracker::new(), service.stop.clone());
        tasks.spawn(service.clone().run());
        for _ in 0..service.config.workers {
            tasks.spawn(worker::run(service.clone(), stop.clone()));
        }
        let address = listener.as_ref().map(TcpListener::local_addr).transpose().map_err(Error::internal)?;
        if let Some(listener) = listener {
            let server = axum::serve(
                listener.tap_io(|stream| _ = stream.set_nodelay(true)),
                http::router(service).into_make_service(),
            );
            tasks.spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
        }
        Ok(Self { address, store, tasks, stop, postgres })
    }

    /// Lets requests finish, gives running jobs back to the queue, and then stops the database.
    pub async fn shut_down(self) {
        self.stop.cancel();
        self.tasks.close();
        let drain = async {
            self.tasks.wait().await;
            self.store.close().await;
        };
        if tokio::time::timeout(DRAIN_LIMIT, drain).await.is_err() {
            tracing::warn!("some requests did not finish in time");
        }
        _ = tokio::task::spawn_blocking(move || drop(self.postgres)).await;
    }
}

async fn database(config: &Config) -> Result<(PgConnectOptions, Option<LocalPostgres>)> {
    if let Some(url) = &config.database_url {
        // The parser's message may quote the URL, with its password.
        let malformed = |_| {
            Code::InvalidField
                .because("DATABASE_URL is not of the form postgres://user:password@host/database")
        };
        return Ok((url.parse().map_err(malformed)?, None));
    }
    let folder = config.data_dir()?;
    tracing::info!("keeping data in {}", folder.display());
    let postgres = compute(move || LocalPostgres::start(&folder)).await?;
    Ok((postgres.options.clone(), Some(postgres)))
}
