//! The folder that holds a PostgreSQL cluster.
//!
//! It is always named through an open descriptor, as `/proc/self/fd/N`. That works below a folder
//! that the server's user cannot enter, such as root's home, and keeps the socket's path short.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgSslMode};

use super::programs::Programs;

pub const FOLDER: &str = "postgres";
const USER: &str = "tracecast";
const PORT: u16 = 5432;
/// How long the processes of a killed service get to leave.
const HANDOVER_LIMIT: Duration = Duration::from_secs(60);

pub struct Cluster {
    folder: File,
    log: PathBuf,
    programs: Programs,
}

fn path_of(folder: &File) -> String {
    format!("/proc/self/fd/{}", folder.as_raw_fd())
}

impl Cluster {
    /// Opens the cluster in a data folder, creating it on first use.
    pub fn open(data_dir: &Path) -> io::Result<Self> {
        let path = data_dir.join(FOLDER);
        let version = fs::read_to_string(path.join("PG_VERSION")).ok();
        let programs = Programs::find(version.as_deref().map(str::trim))?;
        if !path.exists() {
            // Built aside, so that a crash cannot leave half a cluster in its place.
            let draft = data_dir.join("postgres.new");
            if draft.exists() {
                wait_for_lock(&File::open(&draft)?)?;
                fs::remove_dir_all(&draft)?;
            }
            fs::DirBuilder::new().mode(0o700).create(&draft)?;
            initialise(&programs, &File::open(&draft)?)?;
            fs::rename(&draft, &path)?;
            File::open(data_dir)?.sync_all()?;
        }
        Ok(Self { folder: File::open(path)?, log: data_dir.join("postgres.log"), programs })
    }

    /// Only those who can enter the folder can reach the socket, so it needs no password.
    pub fn connect_options(&self) -> PgConnectOptions {
        let options = PgConnectOptions::new_without_pgpass().socket(path_of(&self.folder)).port(PORT);
        options.username(USER).database("postgres").ssl_mode(PgSslMode::Disable)
    }

    /// One of PostgreSQL's client programs, set to connect.
    pub fn client(&self, program: &str) -> Command {
        let mut command = self.programs.command(program, &self.folder);
        command.args(["-h", &path_of(&self.folder), "-p", &PORT.to_string(), "-U", USER, "-d", "postgres"]);
        command
    }

    pub fn spawn_server(&self) -> io::Result<Child> {
        // Every process of a server inherits this lock, so once it is free the last server is wholly gone.
        let folder = File::open(path_of(&self.folder))?;
        wait_for_lock(&folder)?;
        self.remove_stale_locks()?;
        let (path, log) = (path_of(&folder), File::options().create(true).append(true).open(&self.log)?);
        let mut command = self.programs.command("postgres", &folder);
        command.args(["-D", &path, "-k", &path, "-p", &PORT.to_string(), "-c", "listen_addresses="]);
        command.args(["-c", "log_checkpoints=off", "-c", "log_min_error_statement=panic"]);
        command.stdout(log.try_clone()?).stderr(log).spawn()
    }

    /// PostgreSQL believes a lock file while any process has its id, even a zombie or a stranger.
    /// A real server works in this folder, so one that somebody started by hand is left alone.
    fn remove_stale_locks(&self) -> io::Result<()> {
        let own = self.folder.metadata()?;
        let pid = self.status().lines().next().unwrap_or_default().to_owned();
        if !fs::metadata(format!("/proc/{pid}/cwd"))
            .is_ok_and(|cwd| (cwd.dev(), cwd.ino()) == (own.dev(), own.ino()))
        {
            for name in ["postmaster.pid".into(), format!(".s.PGSQL.{PORT}.lock")] {
                _ = fs::remove_file(Path::new(&path_of(&self.folder)).join(name));
            }
        }
        Ok(())
    }

    /// The server's id is on the first line of this file, and its state on the eighth.
    fn status(&self) -> String {
        fs::read_to_string(format!("{}/postmaster.pid", path_of(&self.folder))).unwrap_or_default()
    }

    pub fn is_ready(&self, server: &Child) -> bool {
        let status = self.status();
        let lines: Vec<_> = status.lines().map(str::trim).collect();
        lines.first() == Some(&server.id().to_string().as_str()) && lines.get(7) == Some(&"ready")
    }

    pub fn log_tail(&self) -> String {
        let log = String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(5)..].join("\n")
    }
}

fn initialise(programs: &Programs, folder: &File) -> io::Result<()> {
    wait_for_lock(folder)?;
    programs.give(folder)?;
    let mut command = programs.command("initdb", folder);
    // The trailing dot makes it a folder to every check, and not a link.
    command.args([
        "-D",
        &format!("{}/.", path_of(folder)),
        "-U",
        USER,
        "--auth=trust",
        "--encoding=UTF8",
        "--locale=C",
    ]);
    let output = command.output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("initdb failed: {}", String::from_utf8_lossy(&output.stderr))));
    }
    Ok(())
}

fn wait_for_lock(folder: &File) -> io::Result<()> {
    let began = Instant::now();
    while folder.try_lock().is_err() {
        if began.elapsed() > HANDOVER_LIMIT {
            return Err(io::Error::other("an earlier PostgreSQL is still running in it: stop that first"));
        }
        std::thread::sleep(super::POLL);
    }
    Ok(())
}
