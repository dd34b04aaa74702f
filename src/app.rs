//! Wiring and shutdown.

use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::Config;
use crate::error::{Result, refuse};
use crate::forecast::pretrained;
use crate::http::server::Server;
use crate::service::clock::Clock;
use crate::service::{Service, compute};
use crate::store::local::LocalPostgres;
use crate::store::{Database, Store};
use crate::{http, worker};

/// How long requests get to finish, which is within the 30 s that Kubernetes allows.
const DRAIN_LIMIT: Duration = Duration::from_secs(20);

/// A running service.
pub struct App {
    /// Where the API listens, unless this process has only workers.
    pub url: Option<String>,
    store: Store,
    tasks: TaskTracker,
    stop: CancellationToken,
    database: Database,
}

impl App {
    /// Starts the API and the workers.
    pub async fn serve(config: Config) -> Result<Self> {
        Self::serve_by(Clock::Wall, config).await
    }

    pub async fn serve_by(clock: Clock, config: Config) -> Result<Self> {
        // The usual soft limit of 1,024 files would run out before `max_requests` sheds anything.
        let files = getrlimit(Resource::Nofile);
        _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        let server = Server::bind(&config).await?;
        Self::start(config, clock, Some(server)).await
    }

    /// Starts workers alone.
    pub async fn work(config: Config) -> Result<Self> {
        if config.database_url.is_none() {
            refuse!(InvalidField, "a worker shares the API's database: set DATABASE_URL");
        }
        Self::start(config, Clock::Wall, None).await
    }

    async fn start(config: Config, clock: Clock, server: Option<Server>) -> Result<Self> {
        if let Some(folder) = config.weights_dir.clone().or_else(pretrained::default_folder) {
            pretrained::look_in(&folder);
            // Loaded now, so that the first forecast does not wait for it.
            tokio::task::spawn_blocking(|| _ = pretrained::network());
        }
        let settings = config.clone();
        let database = compute(move || Database::open(&settings, LocalPostgres::start)).await?;
        let (store, listen) = (Store::open(database.options.clone()).await?, config.listen);
        let service = Service::new(config, store.clone(), clock, server.is_some()).await?;
        if server.is_some() && !listen.ip().to_canonical().is_loopback() && !service.access.needs_token() {
            refuse!(
                Forbidden,
                "listening on {listen} would open the service to the network: \
                 set TRACECAST_TOKEN first, or run `tracecast token create`"
            );
        }

        let (tasks, stop) = (TaskTracker::new(), service.stop.clone());
        tasks.spawn(service.clone().run());
        for _ in 0..service.config.workers {
            tasks.spawn(worker::run(service.clone(), stop.clone()));
        }
        let url = server.as_ref().map(Server::url).transpose()?;
        if let Some(server) = server {
            tasks.spawn(server.run(http::router(service), tasks.clone(), stop.clone()));
        }
        Ok(Self { url, store, tasks, stop, database })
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
        _ = tokio::task::spawn_blocking(move || drop(self.database)).await;
    }
}
