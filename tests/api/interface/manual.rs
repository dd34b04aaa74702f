//! Runs the manual's curl commands as they are written.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tracecast::trace::time::Time;

use super::{ROOT, succeeded};
use crate::server::{Server, eventually, tracecast};

fn pages() -> Vec<PathBuf> {
    let mut docs: Vec<_> =
        std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|file| file.unwrap().path()).collect();
    docs.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.sort();
    [vec![Path::new(ROOT).join("README.md")], docs].concat()
}

/// Each command of an `sh` block that begins with `curl`, with the lines that it runs on to.
fn commands(page: &str) -> Vec<String> {
    let is_unfinished =
        |command: &str| command.ends_with(['\\', '|']) || command.matches('\'').count() % 2 == 1;
    let mut commands: Vec<String> = Vec::new();
    for line in page.split("```sh\n").skip(1).flat_map(|rest| rest.split("```").next().unwrap().lines()) {
        match commands.last_mut() {
            Some(command) if is_unfinished(command) => *command += &format!("\n{line}"),
            _ if line.starts_with("curl ") => commands.push(line.into()),
            _ => {}
        }
    }
    commands
}

/// Stands in for Prometheus, and answers every query with the last 100 minutes of one series.
fn prometheus() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let values: Vec<_> = (-100..0)
        .map(|minute| json!([(Time::now().0 / 60 + minute) * 60, (9 + minute % 7).to_string()]))
        .collect();
    let result = json!([{"metric": {"app": "web"}, "values": values}]);
    let body = json!({"status": "success", "data": {"resultType": "matrix", "result": result}}).to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(stream.try_clone().unwrap());
            _ = (&mut reader).lines().map_while(Result::ok).find(String::is_empty);
            _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
            _ = std::io::copy(&mut reader, &mut std::io::sink());
        }
    });
    address
}

fn jobs(server: &Server, state: &str) -> Vec<Value> {
    serde_json::from_value(server.get(&format!("/jobs?state={state}")).expect(200)["jobs"].take()).unwrap()
}

fn open_jobs(server: &Server) -> Vec<Value> {
    [jobs(server, "queued"), jobs(server, "running")].concat()
}

fn clear(server: &Server) {
    for job in open_jobs(server) {
        server.send(&format!("/jobs/{}/cancel", job["id"]), "");
    }
    for path in ["/scalers", "/models", "/sla/models", "/traces"] {
        for thing in server.get(path).expect(200)[path.rsplit('/').next().unwrap()].as_array().unwrap() {
            server.delete(&format!("{path}/{}", thing["name"].as_str().unwrap())).expect(204);
        }
    }
}

/// The last hour of one series, with `columns` after its name.
fn minutes(series: &str, columns: &[&str]) -> String {
    let row = |ago: i64| {
        let values = format!(",{}", 400 + ago % 7).repeat(columns.len());
        format!("{},{series}{values}\n", (Time::now().0 / 60 - ago) * 60)
    };
    format!("timestamp,series,{}\n", columns.join(",")) + &(0..60).rev().map(row).collect::<String>()
}

/// Whichever host a script names, it reaches only the two servers of its test.
fn run(script: &str, server: &Server, prometheus: &str, folder: &Path) {
    let own = server.url.trim_start_matches("http://");
    let curl = format!(
        "set -eo pipefail; curl() {{ command curl --disable --silent --show-error --fail-with-body --noproxy '*' \
         --connect-to :9090:{prometheus} --connect-to ::{own} \"$@\"; }}"
    );
    let mut bash = Command::new("timeout");
    bash.current_dir(folder).env("HOME", folder).env_remove("TRACECAST_TOKEN");
    succeeded(bash.args(["120", "bash", "-c", &format!("{curl}\n{script}")]).output().unwrap());
}

/// These call curl from within scripts. A generated log stands in for what `sacct` prints.
#[test]
fn scripts_for_kubernetes_and_sacct_succeed() {
    let (prometheus, folder) = (prometheus(), TempDir::new().unwrap());
    let server = Server::with(&[("TRACECAST_SOURCES__PROD__URL", &format!("http://{prometheus}"))]);
    let guide = include_str!("../../../docs/kubernetes.md").lines();
    let calls: Vec<_> = guide
        .filter(|line| ["api()", "api /", "until api "].iter().any(|start| line.starts_with(start)))
        .collect();
    run(&calls.join("\n"), &server, &prometheus, folder.path());
    eventually("its jobs are over", || open_jobs(&server).is_empty().then_some(()));
    assert_eq!(jobs(&server, "succeeded").len(), 2, "{:?}", jobs(&server, "failed"));

    let page = include_str!("../../../docs/formats.md");
    let first = page
        .split("```")
        .find_map(|block| block.strip_prefix("sh\n").filter(|block| block.contains("sacct -")));
    let cron = page.lines().find_map(|line| line.strip_prefix("*/10 * * * * ")).unwrap().replace("\\%", "%");
    let sacct =
        format!("sacct() {{ '{}' generate jobs --days 1 --size 8; }}", env!("CARGO_BIN_EXE_tracecast"));
    for script in [first.unwrap(), &cron] {
        run(&format!("{sacct}\n{script}"), &server, &prometheus, folder.path());
    }
    assert!(
        std::fs::read_to_string(folder.path().join(".tracecast-jobs.report"))
            .unwrap()
            .contains("total_records")
    );
}

/// Each job must succeed, but for those on the long log: they would train networks, so it is enough that they are
/// accepted. The other traces are too short for that.
#[test]
fn curl_examples_succeed() {
    let prometheus = prometheus();
    let server = Server::with(&[("TRACECAST_SOURCES__PROD__URL", &format!("http://{prometheus}"))]);
    let log = |days| {
        succeeded(tracecast().args(["generate", "jobs", "--size", "8", "--days", days]).output().unwrap())
    };
    let (short, folder) = (log("3"), TempDir::new().unwrap());
    let [vm1, vm2] = ["vm1", "vm2"].map(|name| minutes(name, &["cpu"]));
    for (name, text) in [("jobs.txt", &short), ("jobs.swf.gz", &short), ("vm1.csv", &vm1), ("vm2.csv", &vm2)]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let traces = [
        ("cluster", log("12"), "demand"),
        ("fleet", minutes("vm12", &["cpu", "memory"]), "cpu"),
        ("web", minutes("web", &["value"]), "value"),
    ];

    let mut count = 0;
    for page in pages() {
        let commands = commands(&std::fs::read_to_string(&page).unwrap());
        let is_given =
            |trace: &str| !commands.iter().any(|command| command.contains(&format!("/traces?name={trace}")));
        for (name, file, target) in traces.iter().filter(|(name, ..)| !commands.is_empty() && is_given(name))
        {
            server.learn(name, file, json!({"method": "naive", "target": target}));
        }
        for command in &commands {
            println!("{}: {command}", page.display());
            run(command, &server, &prometheus, folder.path());
            let is_long = |job: &Value| job["trace"] == "cluster" && is_given("cluster");
            eventually("its job is over", || open_jobs(&server).iter().all(is_long).then_some(()));
            assert_eq!(jobs(&server, "failed"), [Value::Null; 0]);
        }
        clear(&server);
        count += commands.len();
    }
    assert!(count >= 15, "only {count} commands were found");
}

#[test]
fn readme_lists_every_page_and_links_lead_to_files() {
    let readme = std::fs::read_to_string(&pages()[0]).unwrap();
    for page in &pages()[1..] {
        assert!(
            readme.contains(&format!("(docs/{})", page.file_name().unwrap().display())),
            "{}",
            page.display()
        );
    }
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.is_empty() && !link.contains("://")) {
            assert!(page.with_file_name(link).exists(), "{} links to {link}", page.display());
        }
    }
}
