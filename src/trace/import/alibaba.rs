//! Alibaba's cluster traces: the tables of 2017, and the usage tables of 2018. None has a header.

use super::Format;
use super::context::{Context, Gathered};
use super::header::Layout;
use super::reader::Reader;
use super::table::{Table, plain};
use crate::error::{Result, refuse};
use crate::trace::records::{self, Life, PROCESSORS, RecordsBuilder};

pub const TASK_ID: &str = "task id";
pub const MACHINE_ID: &str = "machine id";
pub const INSTANCES: &str = "number of instances";
pub const TASK_CPUS: &str = "number of cpus requested per instance in the task";
pub const TASK_MEMORY: &str = "normalized memory requested per instance in the task";

/// Where both batch tables have their status.
const STATUS: usize = 5;

/// The columns have the names of the published schemas, except where a canonical name fits.
pub(super) const LAYOUTS: [Layout; 8] = [
    Layout {
        format: Format::AlibabaTasks,
        columns: "submit,end,job_id,task id,number of instances,state,number of cpus requested per instance in the task,\
                  normalized memory requested per instance in the task",
        fits: is_batch,
    },
    Layout {
        format: Format::AlibabaInstances,
        columns: "start,end,job_id,task id,machine id,state,sequence number,total sequence number,\
                  maximum real cpu number,average real cpu number,maximum normalized memory usage,\
                  average normalized memory usage",
        fits: is_batch,
    },
    Layout {
        format: Format::AlibabaMachines,
        columns: "timestamp,series,,,number of cpus,normalized memory,normalized disk space",
        fits: |row| ["add", "softerror", "harderror"].contains(&row[2].as_str()),
    },
    Layout {
        format: Format::AlibabaMachines,
        columns: "timestamp,series,used percent of cpus(%),used percent of memory(%),used percent of disk space(%),\
                  linux cpu load average of 1 minute,linux cpu load average of 5 minute,\
                  linux cpu load average of 15 minute",
        fits: is_usage,
    },
    Layout {
        format: Format::AlibabaMachines,
        columns: "series,timestamp,cpu_util_percent,mem_util_percent,mem_gps,mkpi,net_in,net_out,disk_io_percent",
        fits: |row| is_id(&row[0], "m_") && is_id(&row[1], ""),
    },
    Layout {
        format: Format::AlibabaContainers,
        columns: "timestamp,,series,,number of cpu requested,normalized memory requested,\
                  normalized disk space requested,",
        fits: |row| ["Create", "Remove"].contains(&row[1].as_str()) && is_id(&row[2], ""),
    },
    Layout {
        format: Format::AlibabaContainers,
        columns: "timestamp,series,used percent of requested cpus(%),used percent of requested memory(%),\
                  used percent of requested disk space(%),linux cpu load average of 1 minute,\
                  linux cpu load average of 5 minute,linux cpu load average of 15 minute,\
                  averaged cycles per instruction,average last-level cache misses per 1000 instructions,\
                  maximum cycles per instruction,maximum last-level cache misses per 1000 instructions",
        fits: is_usage,
    },
    Layout {
        format: Format::AlibabaContainers,
        columns: "series,,timestamp,cpu_util_percent,mem_util_percent,cpi,mem_gps,mpki,net_in,net_out,disk_io_percent",
        fits: |row| is_id(&row[0], "c_") && is_id(&row[1], "m_"),
    },
];

fn is_id(cell: &str, prefix: &str) -> bool {
    cell.strip_prefix(prefix).is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_batch(row: &[String]) -> bool {
    const STATES: [&str; 7] =
        ["Ready", "Waiting", "Running", "Terminated", "Failed", "Cancelled", "Interrupted"];
    let is_time = |cell: &String| cell.is_empty() || cell.parse::<f64>().is_ok_and(|time| time < 1e6);
    STATES.iter().any(|state| state.eq_ignore_ascii_case(&row[STATUS])) && row[..2].iter().all(is_time)
}

/// The usage tables are all numbers, but those of 2017 are known by their times: every 300 s, late in one day.
fn is_usage(row: &[String]) -> bool {
    let is_time = |time: u32| (39_600..86_400).contains(&time) && time.is_multiple_of(300);
    row[0].parse().is_ok_and(is_time) && is_id(&row[1], "") && row[2].parse::<f64>().is_ok()
}

/// Whether a header that someone added to a batch table has the columns in their published order.
pub(super) fn is_batch_header(row: &[String]) -> bool {
    row.get(2..4).is_some_and(|ids| plain(&ids[0]) == "jobid" && plain(&ids[1]) == "taskid")
}

/// The column in which -1 and 101 mark a bad reading.
pub(super) fn bounded_column(table: &Table) -> Option<usize> {
    table.format.and(table.headers.iter().position(|header| header == "disk_io_percent"))
}

/// Reads `batch_task` or `batch_instance`.
pub(super) fn read(table: Table, context: &Context, gathered: &mut Gathered) -> Result<()> {
    let Some(is_task) = table.format.map(|format| format == Format::AlibabaTasks) else {
        refuse!(InvalidFile, "the columns are not those of Alibaba's 2017 batch tables: leave out `format`");
    };
    let (numeric, labels) =
        if is_task { (vec![4, 6, 7], vec![2, 3]) } else { ((6..12).collect(), vec![2, 3, 4]) };
    let names = |columns: &[usize], more: Option<&str>| {
        columns
            .iter()
            .map(|&column| table.headers[column].clone())
            .chain(more.map(String::from))
            .collect::<Vec<_>>()
    };
    let mut builder =
        RecordsBuilder::new(names(&numeric, is_task.then_some(PROCESSORS)), names(&labels, Some("state")));
    let (reader, tally) = (Reader::new(&table, context, &numeric, &[0, 1])?, &mut gathered.tally);
    let mut values = Vec::new();
    table.read(tally, |row, _| {
        values.clear();
        for &column in &numeric {
            values.push(reader.number(row, column)?);
        }
        values.extend(is_task.then(|| Some(values[0]? * values[1]? / 100.0)));
        let state = records::state(row.cell(STATUS));
        let state = if state == "TERMINATED" { "COMPLETED".into() } else { state };
        let (submit, open) = (reader.submit(row, 0)?, records::is_active(&state));
        // The second time is that of the last change, so an end only for what is over.
        let end = reader.later(row, 1, submit)?.filter(|&end| !open && end >= submit);
        let life = Life { submit, start: (!records::is_queued(&state)).then_some(submit), end, open };
        life.check(context.latest)?;
        builder.push(life, &values, labels.iter().map(|&column| row.cell(column)).chain([&*state]));
        Ok(Some(submit))
    })?;
    reader.times.report(tally);
    tally.note(match is_task {
        true => "a task starts when created, and its size is its instances times their CPUs, of which 100 are a processor",
        false => "an instance is submitted when it starts, and has no size: count them with `resource=jobs`",
    });
    gathered.add(builder, true, true);
    Ok(())
}
