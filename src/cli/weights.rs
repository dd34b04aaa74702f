//! `tracecast weights`, the only place where anything is downloaded.

use std::path::PathBuf;

use anyhow::Context;
use hf_hub::api::tokio::ApiBuilder;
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
        // A file moves into place only when it is whole.
        let staging = tempfile::tempdir_in(&folder)?;
        let hub = ApiBuilder::from_env().with_cache_dir(staging.path().into()).build()?.model(MODEL.into());
        for file in FILES {
            let link = hub.get(file).await.with_context(|| format!("cannot fetch {file} of {MODEL}"))?;
            std::fs::rename(link.canonicalize()?, folder.join(file))?;
        }
        Chronos::load(&folder).context("the files that were fetched cannot be read")?;
    }
    println!("The weights of {MODEL} (Apache-2.0) are in {}", folder.display());
    Ok(())
}
