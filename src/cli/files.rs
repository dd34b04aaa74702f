//! The files of a trace, as the command line names them.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use indicatif::ProgressBar;

use super::output::bytes_bar;

#[derive(clap::Args)]
pub struct Files {
    /// A job log or metrics, in any format that Tracecast reads. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

impl Files {
    pub fn bar(&self) -> ProgressBar {
        bytes_bar(self.files.iter().filter_map(|path| path.metadata().ok()).map(|about| about.len()).sum())
    }

    /// Each with its name, which matters only among several, where it names the series.
    pub fn named(&self) -> impl Iterator<Item = (Option<String>, &Path)> {
        let name = |path: &Path| {
            path.file_name().filter(|_| self.files.len() > 1).map(|name| name.display().to_string())
        };
        self.files.iter().map(move |path| (name(path), path.as_path()))
    }

    /// A name for the trace: that of the first file up to its first dot, in the characters that a name may have.
    pub fn trace_name(&self) -> String {
        let stem = self.files[0].file_prefix().unwrap_or_default().to_string_lossy();
        let words = stem.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        Some(name.trim_start_matches('_')).filter(|name| !name.is_empty()).unwrap_or("trace").into()
    }
}

pub fn open(path: &Path) -> anyhow::Result<File> {
    ensure!(!path.is_dir(), "{} is a folder: name the files in it", path.display());
    File::open(if path == Path::new("-") { Path::new("/dev/stdin") } else { path })
        .with_context(|| format!("cannot read {}", path.display()))
}
