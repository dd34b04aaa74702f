//! What a caller can say about an upload.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::numbers::Decimal;
use super::times::{DateOrder, TimeUnit};
use crate::trace::pseudonyms::Pseudonyms;
use crate::trace::time::{Seconds, Time, Zone};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Swf,
    Gwf,
    Sacct,
    SacctJson,
    AlibabaTasks,
    AlibabaInstances,
    Swim,
    JobsCsv,
    /// Rows with no times, which are numbered instead.
    Table,
    MetricsCsv,
    Bitbrains,
    Materna,
    AlibabaMachines,
    AlibabaContainers,
    Prometheus,
    /// One row a request.
    Events,
    JsonLines,
    Parquet,
}

impl Format {
    /// Whether a job id names one task, so that rows which repeat it are the same record.
    pub(super) fn has_task_ids(self) -> bool {
        matches!(self, Self::Swf | Self::Sacct | Self::SacctJson)
    }
}

#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Options {
    /// The new trace's name. An append takes it from the path.
    pub name: Option<String>,
    /// The moment up to which the file is complete. By default the latest submit of a job log,
    /// or the last sample plus the sampling interval.
    #[param(inline)]
    pub as_of: Option<Time>,
    /// The moment from which a job log is complete. Time that no upload covers is missing, not idle.
    #[param(inline)]
    pub since: Option<Time>,
    /// Overrides what is recognised from the content.
    #[param(inline)]
    pub format: Option<Format>,
    /// The zone of times that have none, and of a new trace's calendar. By default the SWF header's, or UTC.
    #[param(inline)]
    pub timezone: Option<Zone>,
    /// Comma-separated names for the columns of a file with no header.
    pub columns: Option<String>,
    /// The name of the series in a metrics file with no series column.
    pub series: Option<String>,
    /// The column that names the series, or several with commas between them.
    pub series_column: Option<String>,
    /// The column of a metrics file that holds the time.
    pub time_column: Option<String>,
    /// Which columns of a job log are which, as in `submit:Queued,processors:Slots,run_time[min]:Length`.
    pub map: Option<String>,
    /// Comma-separated columns of a job log to store although they hold job names, commands or the like.
    pub keep: Option<String>,
    /// Replaces users, groups and accounts with codes. A trace created so does the same to every append.
    #[serde(default, alias = "pseudonymize")]
    pub pseudonymise: bool,
    /// The codes of a trace that the rows are to be compared with.
    #[serde(skip)]
    pub pseudonyms: Option<Pseudonyms>,
    /// Gives the report, and stores nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The moment that a time of 0 stands for, in a file that counts from its own start.
    #[param(inline)]
    pub origin: Option<Time>,
    /// The time between rows, in a metrics file with no time column. The first row is at `origin`.
    #[param(inline)]
    pub interval: Option<Seconds>,
    /// The decimal mark, where the file does not show whether 1,234 is about one or about a thousand.
    #[param(inline)]
    pub decimal: Option<Decimal>,
    /// The order in dates such as 01/02/2024, where the file does not show it.
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    /// What times such as 45303.5 count: seconds, milliseconds, or a spreadsheet's days.
    #[param(inline)]
    pub time_unit: Option<TimeUnit>,
}

/// The names in an option that takes several.
pub fn names(list: Option<&str>) -> impl Iterator<Item = &str> {
    list.into_iter().flat_map(|list| list.split(',')).map(str::trim)
}
