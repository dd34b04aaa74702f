//! Finds PostgreSQL's programs, and runs them as a user that they accept.

use std::fs::File;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::unistd::{Uid, User};

pub struct Programs {
    folder: PathBuf,
    /// Who to run them as, if not ourselves. PostgreSQL refuses to run as root.
    user: Option<User>,
}

impl Programs {
    /// The newest installation, or the one of the major version that made an existing cluster.
    pub fn find(wanted: Option<&str>) -> io::Result<Self> {
        let versioned =
            ["/usr/lib/postgresql", "/usr"].into_iter().flat_map(fs::read_dir).flatten().flatten();
        let folders = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let folders = versioned.map(|entry| entry.path().join("bin")).chain(folders);
        let installed = folders
            // Where `initdb` is a link, the other programs are beside its target.
            .filter_map(|folder| Some(folder.join("initdb").canonicalize().ok()?.parent()?.to_owned()))
            .filter_map(|folder| Some((major_version(&folder)?, folder)));
        let Some((_, folder)) =
            installed.filter(|(version, _)| wanted.is_none_or(|wanted| wanted == version.to_string())).max()
        else {
            let package = wanted.map_or("postgresql".into(), |version| format!("postgresql-{version}"));
            let remedy = format!("install it (`apt-get install {package}`), or set DATABASE_URL");
            return Err(io::Error::other(format!(
                "the PostgreSQL server that it needs is not installed: {remedy}"
            )));
        };
        let user = match Uid::effective().is_root() {
            true => Some(User::from_name("postgres")?.ok_or_else(|| {
                io::Error::other("PostgreSQL cannot run as root, and there is no `postgres` user: add one, or run as another user")
            })?),
            false => None,
        };
        Ok(Self { folder, user })
    }

    /// Makes a folder the property of the user that the programs run as.
    pub fn give(&self, folder: &File) -> io::Result<()> {
        self.user.as_ref().map_or(Ok(()), |user| {
            std::os::unix::fs::fchown(folder, Some(user.uid.into()), Some(user.gid.into()))
        })
    }

    /// A command that inherits `folder`, and is interrupted if the thread that spawns it ends.
    pub fn command(&self, program: &str, folder: &File) -> Command {
        let mut command = Command::new(self.folder.join(program));
        // Its own process group keeps Ctrl-C from reaching it before the service has drained.
        command.env_clear().current_dir("/").stdin(Stdio::null()).process_group(0);
        if let Some(user) = &self.user {
            command.uid(user.uid.into()).gid(user.gid.into());
        }
        let descriptor = folder.as_raw_fd();
        // SAFETY: both calls are async-signal-safe, and callers keep `folder` open until they have spawned.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || {
                fcntl(BorrowedFd::borrow_raw(descriptor), FcntlArg::F_SETFD(FdFlag::empty()))?;
                Ok(set_pdeathsig(Signal::SIGINT)?)
            });
        }
        command
    }
}

/// Reads it from a line such as `postgres (PostgreSQL) 15.4`.
fn major_version(folder: &std::path::Path) -> Option<u32> {
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    String::from_utf8_lossy(&output.stdout)
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|digits| digits.parse().ok())
}
