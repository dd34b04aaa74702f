//! The subcommands.

mod admin;
mod generate;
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
