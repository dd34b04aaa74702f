//! Views as text, progress bars, and saved charts.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use comfy_table::{CellAlignment, ContentArrangement, LineStyle, TableStyle};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tracecast::view::table::{Cell, Table};
use tracecast::view::{self, Block, Layout, Section, items, text};

const WIDTH: u16 = 120;
/// The longest bar beside a forecast.
const BAR: f64 = 30.0;

#[derive(clap::Args)]
pub struct Output {
    /// Print JSON, as the API gives it, in place of tables
    #[arg(long)]
    json: bool,
}

impl Output {
    pub fn print(&self, reply: &Value, sections: impl IntoIterator<Item = Section>) -> anyhow::Result<()> {
        let sections = sections.into_iter().filter(|section| section.layout != Layout::Folded);
        let text = match self.json {
            true => serde_json::to_string_pretty(reply)?,
            false => sections.filter_map(|section| spell(&section)).collect::<Vec<_>>().join("\n\n"),
        };
        match writeln!(std::io::stdout(), "{text}") {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Text from a file or a server cannot be allowed to command the terminal.
pub fn plain(text: &str) -> String {
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() })
        .collect()
}

/// Nothing for a section that has only charts.
fn spell(section: &Section) -> Option<String> {
    let block = |block: &Block| match block {
        Block::Hint(text) => Some(plain(text)),
        Block::Note(text) => Some(format!("Note: {}", plain(text))),
        Block::Facts(facts) => {
            let width = facts.iter().map(|(name, _)| name.len()).max()?;
            let lines = facts.iter().map(|(name, cell)| format!("  {name:width$}  {}", plain(&cell.text)));
            Some(lines.collect::<Vec<_>>().join("\n"))
        }
        Block::Table(table) => Some(grid(table)),
        Block::Chart(_) => None,
    };
    let body = section.blocks.iter().filter_map(block).reduce(|all, next| all + "\n" + &next)?;
    Some(if section.title.is_empty() { body } else { format!("{}\n{body}", plain(&section.title)) })
}

fn grid(table: &Table) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')))
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(WIDTH)
        .set_header(table.headings.iter().map(|(heading, _)| heading))
        .add_rows(
            table.rows.iter().map(|row| {
                row.iter().map(|cell| cell.as_ref().map_or(String::new(), |cell| plain(&cell.text)))
            }),
        );
    for (column, (_, kind)) in grid.column_iter_mut().zip(&table.headings) {
        column.set_cell_alignment(if kind.is_numeric() { CellAlignment::Right } else { CellAlignment::Left });
    }
    grid.trim_fmt()
}

/// A forecast step by step, with a bar for each median.
pub fn forecast(quantity: &str, forecast: &Value) -> Section {
    let mut table = view::forecast::table(forecast);
    let medians = || items(&forecast["point"]).iter().filter_map(Value::as_f64);
    let highest = medians().fold(f64::MIN_POSITIVE, f64::max);
    let kind = view::table::As::Text;
    table.headings.push((String::new(), kind));
    for (row, median) in table.rows.iter_mut().zip(medians()) {
        row.push(Some(Cell {
            text: "▇".repeat((BAR * median / highest).round() as usize), kind, bar: None
        }));
    }
    Section::new(Layout::Wide, format!("Forecast: {quantity}, by {}", text(&forecast["method"])))
        .table(table)
        .notes(view::forecast::notes(forecast))
}

#[derive(clap::Args)]
pub struct Picture {
    /// Also save the history and the forecast as a chart
    #[arg(long, value_name = "FILE.svg", value_parser = svg_path)]
    pub chart: Option<PathBuf>,
}

/// Checked before the work, which may be long.
fn svg_path(path: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(path);
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        return Err("a chart is saved as SVG: end its name in .svg");
    }
    Path::new(".")
        .join(&path)
        .parent()
        .filter(|folder| folder.is_dir())
        .ok_or("its folder does not exist")?;
    Ok(path)
}

pub fn save_chart(path: &Path, quantity: &str, history: &Value, forecast: &Value) -> anyhow::Result<()> {
    let svg = view::forecast::chart(quantity, history, forecast).file();
    std::fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Saved the chart as {}", path.display());
    Ok(())
}

/// Bars go to standard error, if that is a terminal, and leave nothing behind.
fn bar(length: u64, measure: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{bar:30.blue}} {measure} {{elapsed}} {{wide_msg}}"));
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn bytes_bar(length: u64) -> ProgressBar {
    bar(length, "{bytes}")
}

pub struct JobBar(ProgressBar);

impl JobBar {
    pub fn new() -> Self {
        Self(bar(1000, "{percent:>3}%"))
    }

    pub fn show(&self, stage: &str, fraction: f64) {
        self.0.set_position((1000.0 * fraction) as u64);
        self.0.set_message(plain(stage));
    }
}
