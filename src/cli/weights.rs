//! `tracecast weights`, the only place where anything is downloaded.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hf_hub::api::tokio::{Api, ApiBuilder};
use indicatif::ProgressBar;
use tracecast::forecast::pretrained;
use tracecast::ml::network::chronos::{Chronos, FILES};

const MODEL: &str = "amazon/chronos-2";

#[derive(clap::Args)]
pub struct Flags {
    /// The folder to fill [default: tracecast/chronos-2 in your cache folder, where the service looks]
    #[arg(long, env = "TRACECAST_WEIGHTS_DIR")]
    weights_dir: Option<PathBuf>,
}

#[tokio::main]
pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let folder = flags.weights_dir.or_else(pretrained::default_folder);
    let folder = folder.context("you have no cache folder: give --weights-dir")?;
    if Chronos::load(&folder).is_err() {
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let hub = ApiBuilder::from_env().build()?;
        for file in FILES {
            fetch(&hub, file, &folder).await.with_context(|| format!("cannot fetch {file} of {MODEL}"))?;
        }
        Chronos::load(&folder).context("the files that were fetched cannot be read")?;
    }
    println!("The weights of {MODEL} (Apache-2.0) are in {}", folder.display());
    Ok(())
}

/// The file goes straight to the folder, not through the hub's cache, and has its name only once it is whole.
async fn fetch(hub: &Api, file: &str, folder: &Path) -> anyhow::Result<()> {
    let mut reply = hub.client().get(hub.model(MODEL.into()).url(file)).send().await?.error_for_status()?;
    // The service may run as another user.
    let partial =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o644)).tempfile_in(folder)?;
    let mut writer = ProgressBar::new(reply.content_length().unwrap_or(0)).wrap_write(partial.as_file());
    while let Some(bytes) = reply.chunk().await? {
        writer.write_all(&bytes)?;
    }
    partial.persist(folder.join(file))?;
    Ok(())
}
