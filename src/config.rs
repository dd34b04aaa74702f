//! Settings: built-in defaults, then a TOML file, then `TRACECAST_*` variables, then flags.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use figment::Figment;
use figment::error::Kind;
use figment::providers::{Env, Format, Serialized, Toml};
use serde::{Deserialize, Serialize};

use crate::error::{Code, Result, refuse};

/// `config/tracecast.toml` explains each setting. It has no `Debug`, so that secrets cannot reach a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    pub token: Option<String>,
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub database_url: Option<String>,
    pub data_dir: Option<PathBuf>,
    pub weights_dir: Option<PathBuf>,
    pub log: String,
    pub log_format: LogFormat,
    pub workers: usize,
    pub job_attempts: u16,
    pub job_lease_seconds: u16,
    pub max_queued_jobs: u32,
    pub max_upload_mb: u32,
    pub max_uploads: usize,
    pub max_request_mb: u16,
    pub max_requests: usize,
    pub timeout_seconds: u16,
    pub max_idle_models: usize,
    pub max_live_series: usize,
    pub forecast_budget: f64,
    pub sources: BTreeMap<String, Source>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

/// A Prometheus that traces may follow. Only the settings name addresses, so no caller can choose one.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub url: String,
    pub bearer_token: Option<String>,
    pub bearer_token_file: Option<PathBuf>,
    pub username: Option<String>,
    pub password: Option<String>,
    pub ca_file: Option<PathBuf>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8080).into(),
            token: None,
            tls_certificate: None,
            tls_key: None,
            database_url: None,
            data_dir: None,
            weights_dir: None,
            log: "info,sqlx=warn".into(),
            log_format: LogFormat::Text,
            workers: 2,
            job_attempts: 3,
            job_lease_seconds: 10,
            max_queued_jobs: 1000,
            max_upload_mb: 2048,
            max_uploads: 32,
            max_request_mb: 32,
            max_requests: 1024,
            timeout_seconds: 60,
            max_idle_models: 100,
            max_live_series: 2000,
            forecast_budget: 0.5,
            sources: BTreeMap::new(),
        }
    }
}

impl Config {
    pub fn load(file: Option<&Path>, flags: impl Serialize) -> Result<Self> {
        // Variables stay text until a setting asks for a number, so that a token of digits survives.
        let variables = |env: Env| {
            let set = env.iter().filter(|(_, value)| !value.is_empty());
            set.fold(Figment::new(), |all, (key, value)| {
                all.merge(Serialized::default(&key.as_str().to_lowercase(), value))
            })
        };
        let config: Self = file
            .map_or_else(Figment::new, |file| Figment::from(Toml::file_exact(file)))
            .merge(variables(Env::raw().only(&["DATABASE_URL"])))
            .merge(variables(Env::prefixed("TRACECAST_").ignore(&["config", "url"]).split("__")))
            .merge(Serialized::defaults(flags))
            .extract_lossy()
            .map_err(|error| {
                Code::InvalidField.because(format!(
                    "bad setting in the config file or a TRACECAST_ variable: {}",
                    cause(&error)
                ))
            })?;
        let counts = [
            ("job_attempts", config.job_attempts.into()),
            ("job_lease_seconds", config.job_lease_seconds.into()),
            ("max_idle_models", config.max_idle_models),
            ("max_live_series", config.max_live_series),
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
        if config.forecast_budget != 0.0 && !(0.01..=1.0).contains(&config.forecast_budget) {
            refuse!(
                InvalidField,
                "the setting `forecast_budget` is a share of one core: give 0, or from 0.01 to 1"
            );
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

    pub fn max_request_bytes(&self) -> usize {
        usize::from(self.max_request_mb) << 20
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.into())
    }

    pub fn job_lease(&self) -> Duration {
        Duration::from_secs(self.job_lease_seconds.into())
    }
}

/// Says where and why, but quotes no value or line, which may hold a secret.
fn cause(error: &figment::Error) -> String {
    let cause = match &error.kind {
        Kind::InvalidType(_, expected) | Kind::InvalidValue(_, expected) => format!("expected {expected}"),
        other => other.to_string().lines().filter(|line| !line.contains(" |")).collect::<Vec<_>>().join(": "),
    };
    if error.path.is_empty() { cause } else { format!("`{}`: {cause}", error.path.join(".")) }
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
