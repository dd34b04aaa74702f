//! What a caller can say about an upload.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::numbers::Decimal;
use super::times::{DateOrder, TimeUnit};
use crate::trace::time::{Time, Zone};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Swf,
    JobsCsv,
    MetricsCsv,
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
    /// The column that names the series, where its header is not `series`.
    pub series_column: Option<String>,
    /// The decimal mark, where the file does not show whether 1,234 is about one or about a thousand.
    #[param(inline)]
    pub decimal: Option<Decimal>,
    /// The order in dates such as 01/02/2024, where the file does not show it.
    #[param(inline)]
    pub date_order: Option<DateOrder>,
    /// Whether times such as 45303.5 are seconds, or a spreadsheet's days.
    #[param(inline)]
    pub time_unit: Option<TimeUnit>,
}
