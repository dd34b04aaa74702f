//! A PostgreSQL server of the service's own, in its data folder.

mod archive;
mod cluster;
mod programs;

use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::process::Child;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::postgres::PgConnectOptions;

use crate::error::{Error, Result};
use cluster::Cluster;

const POLL: Duration = Duration::from_millis(20);
const RESTART_DELAY: Duration = Duration::from_secs(1);
/// Recovery after a crash replays the log, which can take a while.
const START_LIMIT: Duration = Duration::from_secs(300);

/// A running server, which is restarted if it dies and stopped when this is dropped.
pub struct LocalPostgres {
    cluster: Arc<Cluster>,
    /// `None` where the server is another process's.
    _supervisor: Option<Supervisor>,
}

struct Supervisor {
    stop: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
    _lock: File,
}

impl LocalPostgres {
    /// Blocks until the server accepts connections.
    pub fn start(data_dir: &Path) -> Result<Self> {
        Self::open(data_dir, false)
    }

    /// The same, unless a service is running one in the folder.
    pub fn reach(data_dir: &Path) -> Result<Self> {
        Self::open(data_dir, true)
    }

    pub fn is_in(data_dir: &Path) -> bool {
        data_dir.join(cluster::FOLDER).exists()
    }

    pub fn options(&self) -> PgConnectOptions {
        self.cluster.connect_options()
    }

    fn open(data_dir: &Path, may_share: bool) -> Result<Self> {
        let failed =
            |error| Error::internal(format!("cannot use the data folder {}: {error}", data_dir.display()));
        fs::DirBuilder::new().recursive(true).mode(0o700).create(data_dir).map_err(failed)?;
        let lock = File::create(data_dir.join("lock")).map_err(failed)?;
        let is_taken = lock.try_lock().is_err();
        if is_taken && !(may_share && Self::is_in(data_dir)) {
            let remedy = "stop it, or choose another `--data-dir`";
            return Err(Error::internal(format!(
                "another Tracecast is using {}: {remedy}",
                data_dir.display()
            )));
        }
        let cluster = Arc::new(Cluster::open(data_dir).map_err(failed)?);
        let supervisor = (!is_taken).then(|| Supervisor::start(cluster.clone(), lock));
        Ok(Self { cluster, _supervisor: supervisor.transpose().map_err(failed)? })
    }
}

impl Supervisor {
    fn start(cluster: Arc<Cluster>, lock: File) -> std::io::Result<Self> {
        // The server is told to stop when the thread that started it ends, so that thread must be one that lasts.
        let ((stop, stopped), (announce, started)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || match launch(&cluster) {
            Ok(server) => {
                _ = announce.send(Ok(()));
                supervise(&cluster, server, &stopped);
            }
            Err(error) => _ = announce.send(Err(error)),
        });
        started.recv().map_err(std::io::Error::other)??;
        Ok(Self { stop: Some(stop), thread: Some(thread), _lock: lock })
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop.take();
        self.thread.take().map(JoinHandle::join);
    }
}

fn launch(cluster: &Cluster) -> std::io::Result<Child> {
    let (mut server, began) = (cluster.spawn_server()?, Instant::now());
    while !cluster.is_ready(&server) {
        if server.try_wait()?.is_some() || began.elapsed() > START_LIMIT {
            shut_down(server);
            return Err(std::io::Error::other(format!(
                "PostgreSQL did not start. Its log ends:\n{}",
                cluster.log_tail()
            )));
        }
        thread::sleep(POLL);
    }
    Ok(server)
}

fn supervise(cluster: &Cluster, server: Child, stopped: &Receiver<()>) {
    let mut server = Some(server);
    while stopped.recv_timeout(RESTART_DELAY) == Err(RecvTimeoutError::Timeout) {
        if server.as_mut().is_none_or(|server| !matches!(server.try_wait(), Ok(None))) {
            tracing::warn!("PostgreSQL has stopped; starting it again");
            server = launch(cluster).inspect_err(|error| tracing::error!("{error}")).ok();
        }
    }
    server.into_iter().for_each(shut_down);
}

/// SIGINT is PostgreSQL's fast shutdown: it ends sessions and writes a checkpoint.
fn shut_down(mut server: Child) {
    if matches!(server.try_wait(), Ok(None)) {
        _ = kill(Pid::from_raw(server.id() as i32), Signal::SIGINT);
        _ = server.wait();
    }
}
