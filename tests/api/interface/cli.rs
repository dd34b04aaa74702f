use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::succeeded;
use crate::server::{Server, T0, generate, tracecast};

/// A folder of files to run commands in.
struct Shell(TempDir);

impl Shell {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    fn run(&self, variables: &[(&str, &str)], line: &str) -> Output {
        tracecast()
            .current_dir(&self.0)
            .envs(variables.iter().copied())
            .args(line.split(' '))
            .output()
            .unwrap()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[track_caller]
fn says(output: Output, words: &str) {
    let text = succeeded(output);
    words.split('|').for_each(|word| assert!(text.contains(word), "{word:?} is not in {text}"));
    assert!(!text.contains('\x1b'), "{text:?}");
}

#[track_caller]
fn fails(output: Output, words: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && output.stdout.is_empty() && errors.contains(words), "{errors}");
}

fn json(output: Output) -> Value {
    serde_json::from_str(&succeeded(output)).unwrap()
}

/// A value an hour, which is the hour of the day.
fn hours(header: &str, hours: std::ops::Range<i64>) -> String {
    hours.fold(format!("timestamp,{header}\n"), |file, hour| {
        file + &format!("{},{}\n", T0 + 3600 * hour, hour % 24)
    })
}

#[test]
fn commands_upload_analyse_train_and_predict() {
    let server = Server::with(&[("TRACECAST_TOKEN", "secret")]);
    let (first, later) = (hours("load", 0..240), hours("load", 240..243));
    let shell =
        Shell::with(&[("jobs.csv", &generate("jobs", 8, 6)), ("vm1.csv", &first), ("vm2.csv", &later)]);
    let run = |line: &str| shell.run(&[("TRACECAST_URL", &server.url), ("TRACECAST_TOKEN", "secret")], line);

    fails(shell.run(&[("TRACECAST_URL", &server.url)], "list traces"), "set TRACECAST_TOKEN");
    says(run("list traces"), "There are no traces");
    says(run("upload jobs.csv --dry-run"), "Nothing was stored");
    says(run("upload jobs.csv --timezone Asia/Tokyo"), "the trace jobs|jobs-csv|Asia/Tokyo");
    fails(run("upload jobs.csv"), "a trace named \"jobs\" exists");
    fails(run("upload vm1.csv vm3.csv"), "cannot read vm3.csv");
    assert_eq!(json(run("upload vm1.csv vm2.csv --name fleet --json"))["series"], 2);

    // A later export with another file name is more of the same series.
    succeeded(run("upload vm1.csv --name web"));
    let report = json(run("upload vm2.csv --append web --json"));
    assert_eq!((&report["series"], &report["total_records"]), (&json!(1), &json!(243)));

    says(run("analyse jobs --method sequal --sample 200"), "SeQual|ranks first|Mean silhouette");
    says(run("analyse jobs --sample 200"), "Share of the load");
    says(run("train web --method seasonal-naive --horizon 3 --compare sma,ar"), "Leaderboard|sma|100.0%");
    fails(run("train web --horizon soon"), "`horizon`");
    assert_eq!(json(run("predict web --json --chart web.svg"))["point"], json!([3.0, 4.0, 5.0]));
    assert!(shell.read("web.svg").contains("10% to 90%"));
    says(run("predict web --quantiles 0.5,0.95"), "95%|2024-01-11 05:00|▇");
    says(run("list jobs"), "training|succeeded");
    says(run("job 1"), "SeQual");
    fails(run("job 1 --cancel"), "already finished");
}

#[test]
fn file_is_forecast_with_no_server_as_the_server_would() {
    let jobs = generate("jobs", 10, 6);
    let shell =
        Shell::with(&[("jobs.csv", &jobs), ("odd.csv", &hours("\x1b[2J<load>", 0..240)), ("empty.csv", "")]);
    let local = json(shell.run(&[], "forecast jobs.csv --method ar --json"));
    let server = Server::start();
    let model = server.learn("jobs", &jobs, json!({"method": "ar"}));
    let served = server.predict(json!({"model": "jobs"}));
    assert_eq!(local["model"]["backtest"], model["backtest"]);
    assert_eq!(
        (&local["forecast"]["start"], &local["forecast"]["quantiles"]),
        (&served["start"], &served["quantiles"])
    );

    says(
        shell.run(&[], "forecast odd.csv --method sma --chart odd.svg"),
        "Leaderboard|naive|2024-01-11 00:00",
    );
    let chart = shell.read("odd.svg");
    assert!(chart.contains("&lt;load&gt;") && !chart.contains('\x1b'));
    fails(shell.run(&[], "forecast jobs.csv --chart jobs.csv"), "end its name in .svg");
    fails(shell.run(&[], "forecast jobs.csv --step soon"), "--step: \"soon\" is not a duration");
    fails(shell.run(&[], "forecast empty.csv"), "empty");
}
