//! `token`, `backup` and `restore`, which work on the database and not through the API.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use serde::Serialize;
use tracecast::config::Config;
use tracecast::service::access::{self, Scope};
use tracecast::store::local::LocalPostgres;
use tracecast::store::{Database, Store};
use tracecast::trace::time::Time;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create, list and revoke access tokens
    Token {
        #[command(subcommand)]
        action: Token,
        #[command(flatten)]
        place: Place,
    },
    /// Copy the data folder's database to a file, while the service runs or not
    Backup {
        file: PathBuf,
        #[command(flatten)]
        place: Place,
    },
    /// Fill a new data folder from a backup
    Restore {
        file: PathBuf,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Subcommand)]
pub enum Token {
    /// Print a new token. Once there is one, every caller needs a token
    Create {
        name: String,
        /// What it may do; several are separated by commas
        #[arg(long, required = true, value_delimiter = ',')]
        scope: Vec<Scope>,
    },
    /// List the tokens, without their secrets
    List,
    /// End a token, on every replica
    Revoke { name: String },
}

/// Which settings, and so which database.
#[derive(clap::Args, Serialize)]
pub struct Place {
    /// A TOML file of settings
    #[arg(long, env = "TRACECAST_CONFIG", value_name = "FILE", global = true)]
    #[serde(skip)]
    pub config: Option<PathBuf>,
    /// Where PostgreSQL runs if there is no DATABASE_URL [default: ~/.local/share/tracecast]
    #[arg(long, value_name = "DIR", global = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    data_dir: Option<PathBuf>,
}

impl Place {
    fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::load(self.config.as_deref(), self)?)
    }

    fn folder(&self) -> anyhow::Result<PathBuf> {
        let config = self.config()?;
        ensure!(
            config.database_url.is_none(),
            "this is for a data folder: with DATABASE_URL, use pg_dump and pg_restore"
        );
        Ok(config.data_dir()?)
    }
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Token { action, place } => {
                action.run(&Database::open(&place.config()?, LocalPostgres::reach)?)
            }
            Self::Backup { file, place } => {
                let folder = place.folder()?;
                ensure!(
                    LocalPostgres::is_in(&folder),
                    "{} has no database: check --data-dir",
                    folder.display()
                );
                Ok(LocalPostgres::reach(&folder)?.back_up(&std::path::absolute(file)?)?)
            }
            Self::Restore { file, place } => {
                let folder = place.folder()?;
                LocalPostgres::start(&folder)?.restore(&file).map_err(|error| {
                    anyhow::anyhow!(
                        "nothing was restored. It takes a whole backup, and a new --data-dir.\n{error}"
                    )
                })
            }
        }
    }
}

impl Token {
    #[tokio::main]
    async fn run(self, database: &Database) -> anyhow::Result<()> {
        let store = Store::open(database.options.clone()).await?;
        match self {
            Self::Create { name, scope } => println!("{}", access::create(&store, &name, &scope).await?),
            Self::List => {
                for token in store.tokens().await?.iter().filter(|token| !token.revoked) {
                    let scopes: Vec<_> = token.scopes.iter().map(Scope::to_string).collect();
                    println!("{}\t{}\t{}", token.name, scopes.join(","), Time(token.created_at));
                }
            }
            Self::Revoke { name } if store.revoke_token(&name).await? => {}
            Self::Revoke { name } => {
                bail!("there is no token named {name}: `tracecast token list` lists them")
            }
        }
        Ok(())
    }
}
