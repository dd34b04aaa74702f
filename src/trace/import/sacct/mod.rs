//! Slurm's accounting records, as `sacct` prints them.

pub mod json;
mod spelling;

use super::context::{Context, Gathered};
use super::header::{Layout, is_data};
use super::reader::{Column, Reader, seconds};
use super::table::{Fault, Row, Table, find, plain};
use super::{Format, jobs, roles};
use crate::error::{Result, refuse};
use crate::trace::records::{self, Life, PROCESSORS, REQUESTED_TIME, RecordsBuilder};
use spelling::{Per, Tres};

/// The fields that the docs ask for.
const FIELDS: &str = "JobID,Submit,Start,End,State,ReqCPUS,Timelimit,ReqTRES,User,Account,Partition,QOS";

/// The orders of fields that are known without a header: ours, and the one that Open XDMoD asks for.
pub const LAYOUTS: [Layout; 2] = [
    Layout {
        format: Format::Sacct,
        columns: FIELDS,
        fits: |row| is_data(&row[1]) && is_state(&row[4]) && row[7].contains("cpu="),
    },
    Layout {
        format: Format::Sacct,
        columns: "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed,\
                  ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName",
        fits: |row| is_data(&row[10]) && is_state(&row[16]) && row[21].contains("cpu="),
    },
];

const NUMBERS: [&str; 6] = [PROCESSORS, REQUESTED_TIME, "requested_memory", "gpus", "nodes", "cpu_time"];
/// Each label, and the fields that give it. A partition is Slurm's queue.
const LABELS: [(&str, &[&str]); 7] = [
    ("user", &["user", "uid"]),
    ("group", &["group", "gid"]),
    ("account", &["account"]),
    ("queue", &["partition"]),
    ("partition", &["partition"]),
    ("qos", &["qos"]),
    ("cluster", &["cluster"]),
];
/// One short line can stand for millions of tasks, and each takes memory.
const MAX_RANGE_TASKS: usize = 1_000_000;

pub fn command() -> String {
    format!("`sacct -aXDP -S now-90days -o {FIELDS}`")
}

fn is_state(cell: &str) -> bool {
    let state = records::state(cell);
    records::is_final(&state) || records::is_active(&state)
}

pub fn recognises(headers: &[String]) -> bool {
    const ONLY_SLURM: [&str; 8] =
        ["jobidraw", "reqcpus", "alloccpus", "reqmem", "reqtres", "alloctres", "elapsedraw", "timelimitraw"];
    const ALSO_SLURM: [&str; 7] =
        ["ncpus", "nnodes", "timelimit", "elapsed", "exitcode", "state", "partition"];
    /// The fields that `roles` has a part for too.
    const SHARED: &str = "jobid jobidraw submit start end state reqcpus ncpus alloccpus reqmem timelimit elapsed \
                          elapsedraw cputime user group account partition qos";
    // Other logs say `job_id` or `req_mem`, and in them rows that share an id are array tasks.
    let has = |names: &[&str]| {
        headers.iter().any(|header| names.iter().any(|name| header.eq_ignore_ascii_case(name)))
    };
    let is_field =
        |role: &roles::Role| SHARED.split_whitespace().any(|name| name == plain(&headers[role.column]));
    let is_slurm = |header: &String| ONLY_SLURM.contains(&&*header.replace(' ', "").to_lowercase());
    (headers.iter().any(is_slurm) || has(&["jobid"]) && has(&ALSO_SLURM))
        && !has(&["timestamp", "time"])
        && roles::by_name(headers, |_| false).iter().all(is_field)
}

/// The column of text that users typed, unless there are several.
pub fn free_text(headers: &[String]) -> Option<usize> {
    let is_typed = |header: &str| roles::is_private(header) || plain(header) == "constraints";
    let typed = || (0..headers.len()).filter(|&column| is_typed(&headers[column]));
    typed().next().filter(|_| typed().count() == 1)
}

/// Where the fields are.
struct Fields {
    id: Column,
    submit: Column,
    start: Column,
    end: Column,
    elapsed: Column,
    state: Column,
    /// The request, and then the allocation.
    cpus: [Column; 2],
    tres: [Column; 2],
    nodes: Column,
    limit: Column,
    memory: Column,
    gres: Column,
    total_cpu: Column,
}

impl Fields {
    fn life(&self, reader: &Reader, row: Row, state: &str) -> Result<Life, Fault> {
        let submit = reader.submit(row, self.submit)?;
        let elapsed = reader.duration(row, self.elapsed, Some(1.0))?.map(seconds);
        // What a job that is not over has there is an estimate, or the edge of the export's window.
        let start = reader.later(row, self.start.filter(|_| !records::is_queued(state)), submit)?;
        let (is_active, by_length) =
            (records::is_active(state), start.zip(elapsed).map(|(start, length)| start + length));
        let end =
            reader.later(row, self.end.filter(|_| !is_active), by_length.or(start).unwrap_or(submit))?;
        let is_over = records::is_final(state) || self.end.is_none() && !is_active;
        let end = end.or(by_length.filter(|_| is_over));
        Ok(Life { submit, start, end, open: end.is_none() && !is_over })
    }

    /// A row's `NUMBERS`.
    fn numbers(&self, reader: &Reader, row: Row) -> Result<[Option<f64>; 6], Fault> {
        let count = |column: Column| {
            Ok::<_, Fault>(reader.with(row, column, spelling::count)?.filter(|&count| count > 0.0))
        };
        let tres = |column: Column| Ok::<_, Fault>(reader.with(row, column, Tres::read)?.unwrap_or_default());
        let (asked, given) = (tres(self.tres[0])?, tres(self.tres[1])?);
        let allocated = count(self.cpus[1])?.or(given.cpus);
        let cpus = count(self.cpus[0])?.or(asked.cpus).or(allocated);
        let nodes = count(self.nodes)?.or(asked.nodes).or(given.nodes);
        let memory = reader.with(row, self.memory, spelling::memory)?.and_then(|(bytes, per)| match per {
            Per::Cpu => Some(bytes * cpus?),
            Per::Node => Some(bytes * nodes?),
            Per::Job => Some(bytes),
        });
        let per_node = self.gres.map(|column| spelling::gpus_per_node(row.cell(column)));
        let gpus = [asked.gpus, given.gpus, per_node.map(|gpus| gpus * nodes.unwrap_or(1.0))];
        let gpus = gpus.into_iter().flatten().reduce(|first, next| if first > 0.0 { first } else { next });
        let limit = reader.duration(row, self.limit, Some(60.0))?.filter(|&limit| limit > 0.0);
        // Without its steps a job shows no CPU time. As in SWF, it is the mean over the processors.
        let used = reader.duration(row, self.total_cpu, Some(1.0))?.filter(|&used| used > 0.0);
        let cpu_time = used.zip(allocated.or(cpus)).map(|(used, cpus)| used / cpus);
        Ok([cpus, limit, memory.or(asked.memory).or(given.memory), gpus, nodes, cpu_time])
    }
}

pub fn read(table: Table, context: &Context, gathered: &mut Gathered) -> Result<()> {
    let (headers, tally) = (&table.headers, &mut gathered.tally);
    headers.iter().for_each(|header| tally.role(header, "left out"));
    let mut field = |role: &str, names: &[&str]| {
        find(headers, names).inspect(|&column| tally.role(&headers[column], role))
    };
    let fields = Fields {
        id: field("job_id", &["jobid", "jobidraw"]),
        submit: field("submit", &["submit"]),
        start: field("start", &["start"]),
        end: field("end", &["end"]),
        elapsed: field("run_time", &["elapsedraw", "elapsed"]),
        state: field("state", &["state"]),
        cpus: [field(PROCESSORS, &["reqcpus"]), field(PROCESSORS, &["ncpus", "alloccpus"])],
        tres: [field("resources", &["reqtres"]), field("resources", &["alloctres"])],
        nodes: field("nodes", &["nnodes", "reqnodes", "allocnodes"]),
        limit: field(REQUESTED_TIME, &["timelimitraw", "timelimit"]),
        memory: field("requested_memory", &["reqmem"]),
        gres: field("gpus", &["reqgres", "allocgres"]),
        total_cpu: field("cpu_time", &["totalcpu"]),
    };
    if fields.submit.is_none() {
        refuse!(InvalidFile, "this sacct export has no `Submit` column: export {}", command());
    }
    let mut labels: Vec<_> =
        LABELS.iter().filter_map(|&(name, names)| Some((name.to_owned(), field(name, names)?))).collect();
    for column in jobs::kept(&table, context)? {
        if !labels.iter().any(|(name, _)| *name == plain(&headers[column]))
            && ![fields.submit, fields.start, fields.end, fields.state].contains(&Some(column))
        {
            tally.role(&headers[column], "label");
            labels.push((headers[column].clone(), column));
        }
    }
    // A step has an id with a dot in it, and no user or partition.
    let owners: Vec<_> =
        [find(headers, &["user"]), find(headers, &["partition"])].into_iter().flatten().collect();
    let is_step = |row: Row| match fields.id {
        Some(id) => row.cell(id).contains('.') && !row.cell(id).contains('['),
        None => !owners.is_empty() && owners.iter().all(|&column| row.cell(column).is_empty()),
    };

    let timed: Vec<_> = [fields.submit, fields.start, fields.end].into_iter().flatten().collect();
    let reader = Reader::new(&table, context, &[], &timed)?;
    let names = ["job_id", "state"].into_iter().chain(labels.iter().map(|(name, _)| name.as_str()));
    let (mut builder, mut room) =
        (RecordsBuilder::new(NUMBERS, names), MAX_RANGE_TASKS.saturating_sub(gathered.expanded));
    table.read(tally, |row, tally| {
        if is_step(row) {
            tally.count("rows are steps of a job, and were left out");
            return Ok(None);
        }
        let state = records::state(row.cell(fields.state));
        let (life, numbers) = (fields.life(&reader, row, &state)?, fields.numbers(&reader, row)?);
        life.check(context.latest)?;
        let mut push = |id: &str| {
            builder.push(
                life,
                &numbers,
                [id, &*state].into_iter().chain(labels.iter().map(|&(_, column)| row.cell(column))),
            );
        };
        match row.cell(fields.id).split_once("_[") {
            None => push(row.cell(fields.id)),
            Some((array, range)) => {
                let tasks = spelling::tasks(range, room)?;
                room -= tasks.len();
                tasks.into_iter().for_each(|task| push(&format!("{array}_{task}")));
                tally.count("rows are ranges of array tasks, and each of their tasks is a record");
            }
        }
        Ok(Some(life.submit))
    })?;
    reader.times.report(tally);
    gathered.expanded = MAX_RANGE_TASKS - room;
    let has_end = fields.end.or(fields.start.and(fields.elapsed)).is_some();
    gathered.add(builder, fields.start.is_some(), has_end);
    Ok(())
}
