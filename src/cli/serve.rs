//! `serve` and `worker`: run until a signal, then drain.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tracecast::app::App;
use tracecast::config::{Config, LogFormat};
use tracecast::error::Result;
use tracecast::service::{self, in_background};
use tracing_subscriber::EnvFilter;

use super::admin::Place;

#[derive(clap::Args, Serialize)]
pub struct Flags {
    #[command(flatten)]
    #[serde(flatten)]
    place: Place,
    /// The API's address [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDRESS")]
    #[serde(skip_serializing_if = "Option::is_none")]
    listen: Option<SocketAddr>,
    /// Jobs to run at once [default: 2]
    #[arg(long, value_name = "COUNT")]
    #[serde(skip_serializing_if = "Option::is_none")]
    workers: Option<usize>,
}

pub fn run(flags: Flags, start: impl AsyncFnOnce(Config) -> Result<App>) -> anyhow::Result<()> {
    let config = Config::load(flags.place.config.as_deref(), &flags)?;
    let filter = EnvFilter::try_new(&config.log).context("the setting `log` is not a tracing filter")?;
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    match config.log_format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }

    let runtime = service::runtime()?;
    runtime.spawn(return_memory());
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let app = start(config).await?;
        match &app.url {
            Some(url) => println!("Tracecast is listening on {url}"),
            None => println!("Tracecast is waiting for jobs"),
        }
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("shutting down");
        app.shut_down().await;
        Ok(())
    });
    // Whatever outlasted the drain is not waited for.
    runtime.shutdown_background();
    outcome
}

/// Gives freed memory back to the system. The allocator would do it on whichever thread it was next called
/// from, and after a job that holds up a request for tens of milliseconds.
async fn return_memory() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, std::ffi::c_long::MAX);
    let collect = || {
        mimalloc::collect(true);
        Ok(())
    };
    loop {
        tokio::time::sleep(Duration::from_secs(4)).await;
        _ = in_background(1, collect).await;
    }
}
