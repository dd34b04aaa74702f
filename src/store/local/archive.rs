//! Backups of the local database, in `pg_dump`'s custom format.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use super::LocalPostgres;
use crate::error::{Code, Error, Result};

impl LocalPostgres {
    /// One consistent snapshot, which has the file's name only once it is whole.
    pub fn back_up(&self, file: &Path) -> Result<()> {
        let failed = |error| Error::internal(format!("cannot write {}: {error}", file.display()));
        let partial = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file)).map_err(failed)?;
        let output = partial.as_file().try_clone().map_err(failed)?;
        run(self.cluster.client("pg_dump").args(["--format=custom", "--no-owner"]).stdout(output))?;
        partial.as_file().sync_all().map_err(failed)?;
        partial.persist(file).map(drop).map_err(|error| failed(error.error))
    }

    /// All or nothing, so a database that has any of the tables is left as it was.
    pub fn restore(&self, file: &Path) -> Result<()> {
        let input = File::open(file)
            .map_err(|error| Error::internal(format!("cannot read {}: {error}", file.display())))?;
        run(self.cluster.client("pg_restore").args(["--single-transaction", "--no-owner"]).stdin(input))
    }
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().map_err(Error::internal)?;
    let cause = String::from_utf8_lossy(&output.stderr);
    output.status.success().then_some(()).ok_or_else(|| Code::InvalidFile.because(cause.trim()))
}
