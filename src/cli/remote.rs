//! The commands that work through a server.

use serde_json::{Value, json};
use tracecast::extraction::analysis;
use tracecast::forecast::spec::Spec;
use tracecast::trace::import::Options;
use tracecast::view::{self, Layout, Section, items, text};

use super::client::Server;
use super::files::Files;
use super::flags::Given;
use super::output::{self, Output, Picture};

#[derive(clap::Args)]
struct Remote {
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    output: Output,
}

impl Remote {
    /// Asks for a job, waits for it, and prints its result.
    async fn work(&self, path: &[&str], request: &Value) -> anyhow::Result<()> {
        let client = self.server.client()?;
        let job = client.follow(client.post(path, request).await?).await?;
        self.output.print(&job["result"], view::job::result(&job))
    }
}

#[derive(clap::Args)]
pub struct Upload {
    #[command(flatten)]
    files: Files,
    /// The trace to append to. Without this, a new trace is named after the file, or by --name
    #[arg(long, value_name = "TRACE", conflicts_with = "name")]
    append: Option<String>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    options: Given<Options>,
}

impl Upload {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        let mut options = self.options.0;
        if self.append.is_none() && options["name"].is_null() {
            options["name"] = self.files.trace_name().into();
        }
        let path = self.append.as_ref().map_or(vec!["traces"], |trace| vec!["traces", trace, "records"]);
        let report = self.remote.server.client()?.upload(&path, &options, &self.files).await?;
        let title = if options["dry_run"] == true { "Nothing was stored in" } else { "Stored in" };
        let head = Section {
            title: format!("{title} the trace {}", text(&report["name"])),
            ..view::trace::report(&report)
        };
        self.remote.output.print(&report, [head].into_iter().chain(view::trace::problems(&report)))
    }
}

#[derive(clap::Args)]
#[command(mut_arg("method", |method| method.default_value("segmentation")))]
pub struct Analyse {
    trace: String,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    request: Given<analysis::Request>,
}

impl Analyse {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        self.remote.work(&["traces", &self.trace, "analyses"], &self.request.0).await
    }
}

#[derive(clap::Args)]
pub struct Train {
    trace: String,
    /// The model's name. One that exists gets a new version [default: the trace's]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    spec: Given<Spec>,
}

impl Train {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        let mut spec = self.spec.0;
        (spec["name"], spec["trace"]) = (json!(self.name.as_ref().unwrap_or(&self.trace)), json!(self.trace));
        self.remote.work(&["models"], &spec).await
    }
}

#[derive(clap::Args)]
pub struct Predict {
    model: String,
    /// Needed where the trace has several
    #[arg(long)]
    series: Option<String>,
    /// The start of the first step [default: the end of the data]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Levels from 0.01 to 0.99 [default: 0.1,0.5,0.9]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    quantiles: Option<Vec<f64>>,
    #[command(flatten)]
    picture: Picture,
    #[command(flatten)]
    remote: Remote,
}

impl Predict {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, series) = (self.remote.server.client()?, self.series.as_deref());
        let request =
            json!({"model": self.model, "series": series, "at": self.at, "quantiles": self.quantiles});
        let forecast = client.post(&["predict"], &request).await?;
        // A token that may only predict cannot read the model, which is needed only for a chart.
        if let Some(path) = &self.picture.chart {
            let model = client.get(&["models", &self.model], &Value::Null).await?;
            let query = view::forecast::history_query(&model, series, &forecast);
            let history = client.get(&["traces", text(&model["trace"]), "series"], &query).await?;
            output::save_chart(path, &view::trace::quantity(&model, series), &history, &forecast)?;
        }
        self.remote.output.print(&forecast, [output::forecast(&self.model, &forecast)])
    }
}

#[derive(clap::Args)]
pub struct List {
    #[arg(value_parser = ["traces", "models", "scalers", "jobs"])]
    what: String,
    #[command(flatten)]
    remote: Remote,
}

impl List {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        let reply = self.remote.server.client()?.get(&[&self.what], &Value::Null).await?;
        let table = match self.what.as_str() {
            "traces" => view::trace::list,
            "models" => view::model::list,
            "scalers" => view::scaler::list,
            _ => view::job::list,
        };
        let (section, rows) = (Section::new(Layout::Wide, ""), items(&reply[&self.what]));
        let section =
            if rows.is_empty() { section.hint(format!("There are no {}.", self.what)) } else { section };
        self.remote.output.print(&reply, [section.table(table(rows))])
    }
}

#[derive(clap::Args)]
pub struct Job {
    id: u64,
    #[arg(long)]
    cancel: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Job {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, id) = (self.remote.server.client()?, self.id.to_string());
        if self.cancel {
            let job = client.post(&["jobs", &id, "cancel"], &Value::Null).await?;
            return self
                .remote
                .output
                .print(&job, [Section::new(Layout::Wide, "").hint(format!("Job {id} is cancelled."))]);
        }
        let job = client.follow(client.get(&["jobs", &id], &Value::Null).await?).await?;
        self.remote.output.print(&job, view::job::result(&job))
    }
}
