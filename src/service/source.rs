//! Asks the Prometheus servers that the settings name.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Certificate, Client, StatusCode, Url};
use tokio::sync::Semaphore;

use super::compute;
use crate::config::{self, Config};
use crate::error::{Code, Error, Result, listed, quoted, refuse};
use crate::trace::import::prometheus::{self, Matrix};

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_REPLY: usize = 64 << 20;
/// The pages under way at once from one source.
const AT_ONCE: usize = 4;

pub(super) struct Sources(BTreeMap<String, Source>);

pub(super) struct Source {
    name: String,
    settings: config::Source,
    client: Client,
    url: Url,
    pub turns: Semaphore,
}

impl Sources {
    pub fn new(config: &Config) -> Result<Self> {
        let source = |(name, settings): (&String, _)| {
            let bad = |cause| Code::InvalidField.because(format!("bad setting in `sources.{name}`: {cause}"));
            Ok((name.clone(), Source::new(name, settings).map_err(bad)?))
        };
        config.sources.iter().map(source).collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Result<&Source> {
        self.0.get(name).ok_or_else(|| {
            Code::InvalidField.because(format!(
                "`source` is {}, and the settings name {}: a source is added there, under `sources`",
                quoted(name),
                listed(self.0.keys())
            ))
        })
    }
}

impl Source {
    /// No message quotes a setting, since any may hold a secret.
    fn new(name: &str, settings: &config::Source) -> Result<Self, &'static str> {
        let url = Url::parse(&settings.url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or("`url` must be of the form http://host:9090")?;
        url.set_path(&format!("{}/api/v1/query_range", url.path().trim_end_matches('/')));
        let header = |(name, value): (&String, &String)| {
            Some((name.parse().ok()?, HeaderValue::from_str(value).ok()?))
        };
        let headers: Option<HeaderMap> = settings.headers.iter().map(header).collect();
        // A redirect would lead to an address that the settings do not name.
        let mut client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .timeout(TIMEOUT)
            .default_headers(headers.ok_or("`headers` has a name or a value that HTTP does not allow")?);
        if let Some(file) = &settings.ca_file {
            let bundle = std::fs::read(file).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
            let bundle =
                bundle.filter(|bundle| !bundle.is_empty()).ok_or("`ca_file` is not a readable PEM file")?;
            client = bundle
                .into_iter()
                .fold(client, |client, certificate| client.add_root_certificate(certificate));
        }
        let client = client
            .build()
            .map_err(|_| "TLS cannot be set up: check `ca_file` and the system's certificates")?;
        Ok(Self {
            name: name.into(),
            settings: settings.clone(),
            client,
            url,
            turns: Semaphore::new(AT_ONCE),
        })
    }

    /// A query's values at each step of a period. An error is `SourceUnavailable` unless the query is at fault.
    pub async fn range(&self, query: &str, period: RangeInclusive<i64>, step: i64) -> Result<Matrix> {
        let [start, end, step] = [*period.start(), *period.end(), step].map(|seconds| seconds.to_string());
        let form = [("query", query), ("start", &start), ("end", &end), ("step", &step)];
        let mut request = self.client.post(self.url.clone()).form(&form);
        let config::Source { bearer_token, bearer_token_file, username, password, .. } =
            self.settings.clone();
        let from_file =
            compute(move || Ok(bearer_token_file.map(std::fs::read_to_string).transpose())).await?;
        let from_file =
            from_file.map_err(|error| self.unavailable(format!("`bearer_token_file`: {error}")))?;
        if let Some(token) = from_file.or(bearer_token) {
            request = request.bearer_auth(token.trim());
        } else if let Some(username) = username {
            request = request.basic_auth(username, password);
        }

        let failed = |error: reqwest::Error| {
            self.unavailable(format!("{:#}", anyhow::Error::new(error.without_url())))
        };
        let mut reply = request.send().await.map_err(failed)?;
        let is_refusal =
            [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY].contains(&reply.status());
        if !is_refusal && reply.status() != StatusCode::OK {
            return Err(self.unavailable(format!("it answered {}", reply.status())));
        }
        let mut body = Vec::new();
        while let Some(chunk) = reply.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > LARGEST_REPLY {
                refuse!(
                    InvalidField,
                    "the reply to `query` is over {} MiB: aggregate its series",
                    LARGEST_REPLY >> 20
                );
            }
            body.extend(chunk);
        }
        // Anything but Prometheus's JSON comes from something in front of it, such as a login page.
        let is_json = body.trim_ascii_start().starts_with(b"{");
        compute(move || prometheus::parse(&body)).await.map_err(|error| match is_json {
            true => Code::InvalidField.because(format!("`query`: {error}")),
            false => {
                self.unavailable(format!("it answered {} with something other than JSON", reply.status()))
            }
        })
    }

    fn unavailable(&self, cause: String) -> Error {
        Code::SourceUnavailable.because(format!("the source {} cannot be read: {cause}", quoted(&self.name)))
    }
}
