//! Starts the service for a test, and calls it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

/// Monday 2024-01-01, in UTC.
pub const T0: i64 = 1_704_067_200;
pub const JOB_HEADER: &str = "job_id,submit,start,end,processors,requested_time,user,queue";

/// The binary, with none of the caller's settings.
pub fn tracecast() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tracecast"));
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("TRACECAST_") || name == "DATABASE_URL")
    {
        command.env_remove(name);
    }
    command.env("TRACECAST_WEIGHTS_DIR", "/nonexistent");
    command
}

/// A generated trace that ends at `T0`.
pub fn generate(kind: &str, days: u32, size: u32) -> String {
    let arguments = format!("generate {kind} --days {days} --size {size} --end {T0}");
    String::from_utf8(tracecast().args(arguments.split(' ')).output().unwrap().stdout).unwrap()
}

/// Polls until there is an answer.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(180), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    /// Asserts a problem whose detail has `words` in it.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str, words: &str) {
        assert_eq!((self.status, self.body["code"].as_str()), (status, Some(code)), "{}", self.body);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert!(self.body["detail"].as_str().unwrap().contains(words), "{words:?} is not in {}", self.body);
    }
}

/// A running process, which is stopped when this is dropped.
pub struct Process(pub Child);

impl Process {
    /// Returns the last word of its first line, which for a server is its address.
    pub fn start(command: &mut Command) -> (Self, String) {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        (Self(child), line.split_whitespace().last().expect("it should have started").into())
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        if self.0.try_wait().unwrap().is_none() {
            self.signal(signal);
        }
        self.0.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop(Signal::SIGTERM);
    }
}

pub struct Server {
    pub process: Process,
    client: Client,
    variables: Vec<(String, String)>,
    folder: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(variables: &[(&str, &str)]) -> Self {
        Self::inside(TempDir::new().unwrap(), variables)
    }

    /// Its data folder is `data` in the one given.
    pub fn inside(folder: TempDir, variables: &[(&str, &str)]) -> Self {
        let variables: Vec<_> = variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let (process, url) = Self::launch(&folder, &variables);
        Self { process, client: Client { url }, variables, folder }
    }

    fn launch(folder: &TempDir, variables: &[(String, String)]) -> (Process, String) {
        let mut command = tracecast();
        command.args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(folder.path().join("data"));
        Process::start(command.env("TRACECAST_LOG", "error").envs(variables.iter().cloned()))
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// For other processes to share this server's database.
    pub fn database_url(&self) -> String {
        format!("postgres:///postgres?user=tracecast&host={}", self.data_dir().join("postgres").display())
    }

    /// Another process on this server's database: `serve` or `worker`.
    pub fn join(&self, role: &str, variables: &[(&str, &str)]) -> (Process, Client) {
        let mut command = tracecast();
        command.args([role, "--listen", "127.0.0.1:0"]).env("DATABASE_URL", self.database_url());
        let (process, url) =
            Process::start(command.env("TRACECAST_LOG", "error").envs(variables.iter().copied()));
        (process, Client { url })
    }

    /// Runs a subcommand on this server's data folder, and returns what it printed.
    #[track_caller]
    pub fn command(&self, arguments: &[&str]) -> String {
        let output = tracecast().args(arguments).arg("--data-dir").arg(self.data_dir()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// A new token, once the server knows of it.
    pub fn token(&self, name: &str, scopes: &str) -> String {
        let token = self.command(&["token", "create", name, "--scope", scopes]);
        let status = |token: &str| self.with_token(token, "GET", "/scalers").status;
        eventually("the token works", || (status("wrong") == 401 && status(&token) != 401).then_some(()));
        token
    }

    /// Returns the id that its PostgreSQL had, if that was running.
    pub fn kill_postgres(&self) -> Option<i32> {
        let pid = self.postgres_id()?;
        kill(Pid::from_raw(pid), Signal::SIGKILL).ok().map(|()| pid)
    }

    /// The file may be stale, so the id counts only if it is a child of this server.
    pub fn postgres_id(&self) -> Option<i32> {
        let file = std::fs::read_to_string(self.data_dir().join("postgres/postmaster.pid")).ok()?;
        let pid = file.lines().next()?.parse().ok()?;
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        (status.contains(&format!("PPid:\t{}\n", self.process.0.id())) && !status.contains("zombie"))
            .then_some(pid)
    }

    pub fn restart(&mut self, signal: Signal) -> ExitStatus {
        let status = self.process.stop(signal);
        (self.process, self.client.url) = Self::launch(&self.folder, &self.variables);
        status
    }
}

impl std::ops::Deref for Server {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub struct Client {
    pub url: String,
}

impl Client {
    pub fn call(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        self.try_call(method, path, headers, body).unwrap()
    }

    pub fn with_token(&self, token: &str, method: &str, path: &str) -> Reply {
        self.call(method, path, &[("authorization", &format!("Bearer {token}"))], b"")
    }

    pub fn try_call(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let mut reply = match method {
            "GET" | "DELETE" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body).unwrap()),
        }?;
        let text = reply.body_mut().read_to_string()?;
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Ok(Reply { status: reply.status().as_u16(), headers: reply.headers().clone(), body })
    }

    pub fn get(&self, path: &str) -> Reply {
        self.call("GET", path, &[], b"")
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.call("DELETE", path, &[], b"")
    }

    pub fn send(&self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.call("POST", path, &[], body.as_ref())
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send(path, body.to_string())
    }

    pub fn put(&self, path: &str, body: Value) -> Reply {
        self.call("PUT", path, &[], body.to_string().as_bytes())
    }

    /// Waits for a job to be in one of some states.
    pub fn job_in(&self, job: &Value, states: &[&str]) -> Value {
        let look = || self.get(&format!("/jobs/{}", job["id"])).expect(200);
        eventually(&format!("a job is {states:?}"), || {
            Some(look()).filter(|job| states.contains(&job["state"].as_str().unwrap()))
        })
    }

    /// Asks for a job, and returns its result.
    #[track_caller]
    pub fn work(&self, path: &str, request: Value) -> Value {
        let job = self.job_in(&self.post(path, request).expect(202), &["succeeded", "failed", "cancelled"]);
        assert_eq!(job["state"], "succeeded", "{job}");
        job["result"].clone()
    }

    /// Uploads a trace and trains a model, both named `name`.
    #[track_caller]
    pub fn learn(&self, name: &str, file: &str, mut options: Value) -> Value {
        self.send(&format!("/traces?name={name}"), file).expect(201);
        (options["name"], options["trace"]) = (json!(name), json!(name));
        self.work("/models", options)
    }

    /// A forecast, less the one field that changes with the wall clock.
    #[track_caller]
    pub fn predict(&self, request: Value) -> Value {
        let mut forecast = self.post("/predict", request).expect(200);
        assert!(forecast["data_age_seconds"].take().is_u64());
        forecast
    }
}
