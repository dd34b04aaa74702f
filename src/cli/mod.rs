//! The subcommands.

mod admin;
mod client;
mod files;
mod flags;
mod forecast;
mod generate;
mod output;
mod remote;
mod serve;
mod weights;

use clap::Parser;

/// Forecasts cloud and HPC workloads from their traces.
#[derive(Parser)]
#[command(name = "tracecast", version)]
pub enum Command {
    /// Run the API and the workers
    Serve(serve::Flags),
    /// Run workers only, on the API's database
    Worker(serve::Flags),
    /// Forecast a file, with no server or database
    Forecast(forecast::Flags),
    /// Upload files to a server as a trace, or append them to one
    Upload(remote::Upload),
    /// Find a trace's usage patterns, telling attributes or anomalies
    #[command(alias = "analyze")]
    Analyse(remote::Analyse),
    /// Train a model on a trace, and show its backtest
    Train(remote::Train),
    /// Show a model's forecast
    Predict(remote::Predict),
    /// List what a server has
    List(remote::List),
    /// Wait for a job and show its result, or cancel it
    Job(remote::Job),
    #[command(flatten)]
    Admin(admin::Command),
    /// Fetch the pretrained forecaster's weights (480 MB) from Hugging Face
    Weights(weights::Flags),
    /// Write a generated trace to standard output
    Generate(generate::Flags),
    /// Write the OpenAPI spec to standard output
    Openapi,
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Serve(flags) => serve::run(flags, tracecast::app::App::serve),
            Self::Worker(flags) => serve::run(flags, tracecast::app::App::work),
            Self::Forecast(flags) => forecast::run(flags),
            Self::Upload(command) => command.run(),
            Self::Analyse(command) => command.run(),
            Self::Train(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Job(command) => command.run(),
            Self::Admin(command) => command.run(),
            Self::Weights(flags) => weights::run(flags),
            Self::Generate(flags) => generate::run(&flags),
            Self::Openapi => {
                println!("{}", tracecast::http::openapi().to_pretty_json()?);
                Ok(())
            }
        }
    }
}
