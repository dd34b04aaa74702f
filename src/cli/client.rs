//! Calls a server's API.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::{TryStreamExt, stream};
use indicatif::ProgressBar;
use reqwest::multipart::{Form, Part};
use reqwest::{Body, Method, RequestBuilder, StatusCode, Url, redirect};
use serde_json::Value;
use tokio_util::io::ReaderStream;
use tracecast::view::{job, text};

use super::files::{self, Files};
use super::output::{JobBar, plain};

const POLL: Duration = Duration::from_millis(200);
/// A job outlives a restart of the server, so following it does too, for this many seconds.
const PATIENCE: u32 = 30;

#[derive(clap::Args)]
pub struct Server {
    /// The server's address. Its token, if it has one, is read from TRACECAST_TOKEN
    #[arg(long, env = "TRACECAST_URL", default_value = "http://127.0.0.1:8080", value_parser = address)]
    #[arg(hide_env_values = true)]
    url: Url,
}

fn address(text: &str) -> Result<Url, String> {
    let whole = if text.contains("://") { text.into() } else { format!("http://{text}") };
    let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("give an address such as http://localhost:8080".into())
}

pub struct Client {
    url: Url,
    token: Option<String>,
    http: reqwest::Client,
}

impl Server {
    pub fn client(&self) -> anyhow::Result<Client> {
        let mut http = reqwest::Client::builder()
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10));
        // A proxy would take this machine's address for its own.
        if matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            http = http.no_proxy();
        }
        let token = std::env::var("TRACECAST_TOKEN").ok().filter(|token| !token.trim().is_empty());
        Ok(Client { url: self.url.clone(), token, http: http.build()? })
    }
}

impl Client {
    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        _ = url.path_segments_mut().map(|mut segments| _ = segments.pop_if_empty().extend(path));
        let request = self.http.request(method, url);
        self.token.iter().fold(request, |request, token| request.bearer_auth(token.trim()))
    }

    async fn send(&self, request: RequestBuilder) -> anyhow::Result<Value> {
        let origin = self.url.origin().ascii_serialization();
        let reply = request.send().await.map_err(|error| {
            let advice = match error.is_connect() {
                true => format!("there is no answer at {origin}: start `tracecast serve`, or set --url"),
                false => format!("the request to {origin} failed"),
            };
            anyhow!(error.without_url()).context(advice)
        })?;
        let status = reply.status();
        let body: Value = reply
            .json()
            .await
            .map_err(|_| anyhow!("{origin} answered {status}, and not as Tracecast does"))?;
        match status {
            _ if status.is_success() => Ok(body),
            StatusCode::UNAUTHORIZED => bail!("the token is missing or wrong: set TRACECAST_TOKEN"),
            _ => bail!("{}", body["detail"].as_str().map_or(status.to_string(), plain)),
        }
    }

    /// Fields that are null are left out of the query.
    pub async fn get(&self, path: &[&str], query: &Value) -> anyhow::Result<Value> {
        let given = query.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        self.send(self.request(Method::GET, path).query(&given.collect::<Vec<_>>())).await
    }

    pub async fn post(&self, path: &[&str], body: &Value) -> anyhow::Result<Value> {
        self.send(self.request(Method::POST, path).json(body)).await
    }

    pub async fn upload(&self, path: &[&str], query: &Value, files: &Files) -> anyhow::Result<Value> {
        let (request, bar) = (self.request(Method::POST, path).query(query), files.bar());
        let mut form = Form::new();
        for (name, file) in files.named() {
            // A mistyped name is refused before anything is sent. A pipe can be opened only once.
            if !file.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir()) {
                files::open(file)?;
            }
            match name {
                Some(name) => form = form.part("file", Part::stream(content(file, &bar)).file_name(name)),
                None => return self.send(request.body(content(file, &bar))).await,
            }
        }
        self.send(request.multipart(form)).await
    }

    /// Waits for a job to succeed.
    pub async fn follow(&self, mut job: Value) -> anyhow::Result<Value> {
        let (id, bar, mut failures) = (job["id"].to_string(), JobBar::new(), 0);
        while job::is_open(&job) {
            let progress = &job["progress"];
            bar.show(
                &format!("job {id}: {}", text(&progress["stage"])),
                progress["fraction"].as_f64().unwrap_or(0.0),
            );
            tokio::time::sleep(if failures == 0 { POLL } else { Duration::from_secs(1) }).await;
            match self.get(&["jobs", &id], &Value::Null).await {
                Ok(latest) => (job, failures) = (latest, 0),
                Err(_) if failures < PATIENCE => failures += 1,
                Err(error) => {
                    return Err(error)
                        .context(format!("lost sight of the job: `tracecast job {id}` goes on"));
                }
            }
        }
        match text(&job["state"]) {
            "succeeded" => Ok(job),
            "cancelled" => bail!("job {id} was cancelled"),
            _ => bail!("job {id} failed: {}", plain(text(&job["error"]["detail"]))),
        }
    }
}

/// The file is opened when its turn comes, since a fleet can have more than may be open at once.
fn content(file: &Path, bar: &ProgressBar) -> Body {
    let (file, bar) = (file.to_owned(), bar.clone());
    let opened = async move { files::open(&file).map_err(std::io::Error::other) };
    let chunks =
        stream::once(opened).map_ok(|file| ReaderStream::with_capacity(tokio::fs::File::from(file), 1 << 18));
    Body::wrap_stream(chunks.try_flatten().inspect_ok(move |chunk| bar.inc(chunk.len() as u64)))
}
