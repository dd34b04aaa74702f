//! Settings: built-in defaults, then a TOML file, then `TRACECAST_*` variables, then flags.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use figment::Figment;
use figment::providers::{Env, Format, Serialized, Toml};
use serde::{Deserialize, Serialize};

use crate::error::{Code, Result, refuse};

/// `config/tracecast.toml` explains each setting. It has no `Debug`, so that secrets cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub token: Option<String>,
    pub database_url: Option<String>,
    pub data_dir: Option<PathBuf>,
    pub weights_dir: Option<PathBuf>,
    pub log: String,
    pub workers: usize,
    pub job_attempts: u16,
    pub job_lease_seconds: u16,
    pub max_queued_jobs: u32,
    pub max_upload_mb: u32,
    pub max_uploads: usize,
    pub max_request_mb: u16,
    pub max_requests: usize,
    pub timeout_seconds: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            token: None,
            database_url: None,
            data_dir: None,
            weights_dir: None,
            log: "info,sqlx=warn".into(),
            workers: 2,
            job_attempts: 3,
            job_lease_seconds: 10,
            max_queued_jobs: 1000,
            max_upload_mb: 2048,
            max_uploads: 32,
            max_request_mb: 32,
            max_requests: 1024,
            timeout_seconds: 60,
        }
    }
}

impl Config {
    pub fn load(file: Option<&Path>, flags: impl Serialize) -> Result<Self> {
        // Variables stay text until a setting asks for a number, so that a token of digits survives.
        let variables = |env: Env| -> BTreeMap<String, String> {
            env.iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(key, value)| (key.as_str().to_lowercase(), value))
                .collect()
        };
        let config: Self = file
            .map_or_else(Figment::new, |file| Figment::from(Toml::file_exact(file)))
            .merge(Serialized::defaults(variables(Env::raw().only(&["DATABASE_URL"]))))
            .merge(Serialized::defaults(variables(Env::prefixed("TRACECAST_").ignore(&["config"]))))
            .merge(Serialized::defaults(flags))
            .extract_lossy()
            .map_err(|error| {
                let key = error.path.join(".");
                let cause =
                    if key.is_empty() { error.to_string() } else { format!("`{key}`: {}", error.kind) };
                Code::InvalidField
                    .because(format!("bad setting in the config file or a TRACECAST_ variable: {cause}"))
            })?;
        let counts = [
            ("job_attempts", config.job_attempts.into()),
            ("job_lease_seconds", config.job_lease_seconds.into()),
            ("max_uploads", config.max_uploads),
            ("max_requests", config.max_requests),
            ("timeout_seconds", config.timeout_seconds.into()),
        ];
        if let Some((name, _)) = counts.iter().find(|(_, count)| !(1..=1_000_000).contains(count)) {
            refuse!(InvalidField, "the setting `{name}` must be from 1 to a million");
        }
        if config.token.as_ref().is_some_and(|token| token.trim().is_empty()) {
            refuse!(InvalidField, "the setting `token` is empty: give it a secret, or remove it");
        }
        Ok(config)
    }

    pub fn data_dir(&self) -> Result<PathBuf> {
        let base = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|base| base.is_absolute());
        let base = base.or_else(|| std::env::home_dir().map(|home| home.join(".local/share")));
        let folder = self.data_dir.clone().or(base.map(|base| base.join("tracecast")));
        folder.ok_or_else(|| {
            Code::InvalidField.because("there is no home folder to keep data in: set `--data-dir`")
        })
    }

    pub fn max_upload_bytes(&self) -> u64 {
        u64::from(self.max_upload_mb) << 20
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.into())
    }

    pub fn job_lease(&self) -> Duration {
        Duration::from_secs(self.job_lease_seconds.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn example_file_holds_the_defaults() {
        let example: Config =
            Figment::from(Toml::string(include_str!("../config/tracecast.toml"))).extract().unwrap();
        assert!(example == Config::default());
    }
}
