//! Runs the system's Prometheus on loopback.

use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::server::{Client, Process, eventually};

pub struct Prometheus {
    process: Option<Process>,
    pub client: Client,
    folder: TempDir,
}

impl Prometheus {
    /// Chooses its address, so that the service can be told before it starts.
    pub fn new() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        Self {
            process: None,
            client: Client { url: format!("http://{address}") },
            folder: TempDir::new().unwrap(),
        }
    }

    pub fn start(&mut self, config: Value) {
        let (file, address) =
            (self.folder.path().join("config.yml"), self.client.url.trim_start_matches("http://"));
        std::fs::write(&file, config.to_string()).unwrap();
        let mut command = Command::new("prometheus");
        command
            .arg("--config.file")
            .arg(file)
            .arg("--storage.tsdb.path")
            .arg(self.folder.path().join("data"));
        command
            .args(["--web.listen-address", address, "--storage.remote.flush-deadline=1ms"])
            .stderr(Stdio::null());
        self.process =
            Some(Process(command.spawn().expect("Prometheus should be installed: `make test` does that")));
        eventually("Prometheus listens", || std::net::TcpStream::connect(address).ok());
        eventually("Prometheus is ready", || (self.client.get("/-/ready").status == 200).then_some(()));
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// The series that a query gives now.
    pub fn query(&self, query: &str) -> Vec<Value> {
        let query = serde_urlencoded::to_string([("query", query)]).unwrap();
        self.client.get(&format!("/api/v1/query?{query}")).expect(200)["data"]["result"]
            .as_array()
            .unwrap()
            .clone()
    }
}
