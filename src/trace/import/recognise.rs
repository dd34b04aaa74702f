//! Tells a file's format from its content, and hands it to that format's reader.

use super::archive::Content;
use super::context::{Context, Gathered};
use super::source::{Allowance, Source};
use super::table::Table;
use super::{
    Format, alibaba, delimited, header, jobs, json_lines, metrics, parquet, prometheus, roles, sacct, swf,
};
use crate::error::Result;

pub fn read(
    content: Content,
    file: Option<&str>,
    allowance: &Allowance,
    context: &Context,
    gathered: &mut Gathered,
) -> Result<Format> {
    let options = &context.options;
    let is = |format, source: &Source, test: fn(&Source) -> bool| {
        options.format.map_or_else(|| test(source), |asked| asked == format)
    };
    let (table, encoding) = match content {
        Content::Parquet(file) => (parquet::table(file, allowance)?, Some(Format::Parquet)),
        Content::Text(source) if is(Format::Prometheus, &source, prometheus::recognises) => {
            return prometheus::read(source, file, context, gathered).map(|()| Format::Prometheus);
        }
        Content::Text(source) if is(Format::SacctJson, &source, sacct::json::recognises) => {
            return sacct::read(sacct::json::table(source)?, context, gathered).map(|()| Format::SacctJson);
        }
        Content::Text(source) if source.is_json() => {
            (json_lines::table(source, allowance)?, Some(Format::JsonLines))
        }
        Content::Text(source) => {
            // Numbers under a header are a table, however many; under some other line they may be SWF.
            let swf = |lines| match options.format {
                None if options.columns.is_none() => swf::recognise(&source, lines),
                asked => asked.filter(|asked| matches!(asked, Format::Swf | Format::Gwf)),
            };
            let found = if swf(1).is_some() { None } else { delimited::find_header(&source, options) };
            match (found, swf(10)) {
                (Some((marks, header)), _) => (delimited::table(source, marks, header)?, None),
                (None, Some(format)) => return swf::read(source, format, context, gathered).map(|()| format),
                (None, None) => return Err(header::missing(&source, options)),
            }
        }
    };
    let format = read_table(table, file, context, gathered)?;
    Ok(encoding.filter(|_| matches!(format, Format::JobsCsv | Format::MetricsCsv)).unwrap_or(format))
}

fn read_table(
    table: Table,
    file: Option<&str>,
    context: &Context,
    gathered: &mut Gathered,
) -> Result<Format> {
    let options = &context.options;
    let says_metrics = options.time_column.is_some() || options.interval.is_some();
    let asked = options.format.filter(|format| !matches!(format, Format::JsonLines | Format::Parquet));
    let format = table.format.or(asked).unwrap_or_else(|| match &table.headers {
        _ if options.map.is_some() => Format::JobsCsv,
        headers if !says_metrics && sacct::recognises(headers) => Format::Sacct,
        headers if !says_metrics && roles::recognises(headers) => Format::JobsCsv,
        headers => metrics::recognise(headers),
    });
    match format {
        Format::Sacct => sacct::read(table, context, gathered)?,
        Format::AlibabaTasks | Format::AlibabaInstances => alibaba::read(table, context, gathered)?,
        Format::JobsCsv | Format::Swim | Format::Table => jobs::read(table, context, gathered)?,
        _ => return metrics::read(table, format, file, context, gathered),
    }
    Ok(format)
}
