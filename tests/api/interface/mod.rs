//! What people use: the dashboard, the command line, the manual and generated clients.

mod cli;
mod grafana;
mod manual;
mod pages;

use std::process::{Command, Output};

use crate::server::Server;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The standard output of a program that must succeed.
#[track_caller]
fn succeeded(output: Output) -> String {
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}{errors}");
    out.into()
}

fn run_python(script: &str, server: &Server) {
    let mut python = Command::new(format!("{ROOT}/target/python/bin/python"));
    let output = python.args([&format!("{ROOT}/{script}"), &server.url]).output();
    succeeded(output.expect("the tests' Python should be installed: `make test` does that"));
}

#[test]
fn browser_goes_from_upload_to_forecast_and_hostile_names_stay_text() {
    run_python("tests/browser/journey.py", &Server::start());
}

#[test]
fn generated_client_uploads_trains_and_predicts() {
    run_python("tests/api/interface/generated_client.py", &Server::start());
}
