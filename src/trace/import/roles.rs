//! What the columns of a job log are, going by the names that schedulers and their users give them.

use super::context::Context;
use super::numbers::factor;
use super::table::{find, named, plain};
use super::{options, repeated_column};
use crate::error::{Result, listed, quoted, refuse};

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Time,
    Duration,
    Amount,
    Label,
}

/// Each canonical column, and its other plain names. The earlier name wins, so requests come before allocations.
const ROLES: [(&str, Holds, &str); 20] = {
    use Holds::{Amount, Duration, Label, Time};
    [
        (
            "submit",
            Time,
            "submittime submitted submittedtime submittedat submitat submitdate submitts submittimestamp submission \
             submissiontime queued queuedat queuedtime qtime arrival arrivaltime creationtime createtime created createdat",
        ),
        (
            "start",
            Time,
            "starttime started startedat startat startdate startts starttimestamp startingtime begin begintime scheduledtime",
        ),
        (
            "end",
            Time,
            "endtime ended endedat endat enddate endts endtimestamp finish finishtime finished finishedat \
             completiontime completedat deletiontime",
        ),
        (
            "processors",
            Amount,
            "requestedprocessors requestedcpus requestedcores reqcpus reqnprocs reqprocs cpusreq numcoresreq ncpus \
             ncpu cpus numcpus numcpu cpunum cpucount cores ncores numcores nprocs nproc procs numprocs \
             numprocessors slots alloccpus allocatedprocessors cpumilli",
        ),
        ("gpus", Amount, "requestedgpus reqgpus ngpus ngpu numgpus numgpu gpunum gpucount"),
        ("requested_memory", Amount, "reqmem reqmemory memreq memoryrequested requestedmem"),
        ("used_memory", Amount, "memused memoryused usedmem"),
        (
            "requested_time",
            Duration,
            "reqtime timelimit requestedwalltime reqwalltime walltimereq walltimelimit",
        ),
        ("wait_time", Duration, "wait waitingtime queuewait"),
        ("run_time", Duration, "elapsed elapsedraw elapsedtime duration executiontime"),
        ("cpu_time", Duration, "usedcputime averagecputimeused"),
        ("job_id", Label, "jobnumber jobno jobidraw job id"),
        ("state", Label, "jobstate status jobstatus podphase phase"),
        ("user", Label, "username userid owner"),
        ("queue", Label, "queuename queueid"),
        ("group", Label, "groupname groupid"),
        ("account", Label, "accountname"),
        ("partition", Label, "partitionname partitionid"),
        ("project", Label, "projectname projectid"),
        ("qos", Label, ""),
    ]
};

/// A column that has a canonical name.
#[derive(Clone, Copy)]
pub struct Role {
    pub name: &'static str,
    pub holds: Holds,
    pub column: usize,
    /// What a bare number counts, in base units, where the header says.
    pub unit: Option<f64>,
}

/// A header's plain name, and the unit in its brackets or its last word, as in `Run time [h]` or `req_mem_gb`.
fn split_unit(header: &str) -> (String, Option<f64>) {
    let last_word = header.trim_end_matches([']', ')']).rsplit_once(['[', '(', '_', ' ']);
    let unit = last_word.and_then(|(name, unit)| {
        let unit = unit.trim().to_lowercase();
        // Schedulers count memory in powers of 1,024, however they spell the unit.
        let power = ["bytes", "kb", "mb", "gb", "tb"].iter().position(|size| *size == unit.replace('i', ""));
        let size = power.map(|power| 1024_f64.powi(power as i32));
        Some((
            plain(name),
            size.or_else(|| factor(&unit).filter(|_| !["", "k", "b", "c", "p"].contains(&&*unit))),
        ))
    });
    match unit.filter(|(_, unit)| unit.is_some()) {
        Some(split) => split,
        None => (plain(header), (plain(header) == "cpumilli").then_some(0.001)),
    }
}

/// The roles that headers have by their names. Only a canonical name counts for a header that is `settled`.
fn by_name(headers: &[String], settled: impl Fn(&str) -> bool) -> Vec<Role> {
    let split: Vec<_> = headers.iter().map(|header| split_unit(header)).collect();
    let role = |&(name, holds, others): &(&'static str, Holds, &str)| {
        let canonical = split.iter().position(|(own, _)| *own == plain(name));
        let other =
            |other| (0..split.len()).find(|&column| split[column].0 == other && !settled(&headers[column]));
        let column = canonical.or_else(|| others.split_whitespace().find_map(other))?;
        Some(Role { name, holds, column, unit: split[column].1 })
    };
    ROLES.iter().filter_map(role).collect()
}

/// Whether headers are a job log's. `created_at` could be the time of anything, so it takes more than that.
pub fn recognises(headers: &[String]) -> bool {
    let roles = by_name(headers, |_| false);
    let has = |name| roles.iter().any(|role| role.name == name);
    let has_company = || ["start", "end", "processors", "wait_time", "requested_time"].into_iter().any(has);
    let submits = || headers.iter().any(|header| plain(header).starts_with("submi"));
    find(headers, &["submit"]).is_some()
        || has("submit") && find(headers, &["timestamp", "time"]).is_none() && (has_company() || submits())
}

/// The roles that `map` gives, and then those that the other columns have by their names.
pub fn assign(headers: &[String], context: &Context) -> Result<Vec<Role>> {
    let mut roles: Vec<Role> = Vec::new();
    for pair in options::names(context.options.map.as_deref()) {
        let (wanted, header) = pair.split_once([':', '=']).unwrap_or((pair, ""));
        let (wanted, unit) = split_unit(wanted);
        let Some(&(name, holds, _)) = ROLES.iter().find(|(name, ..)| plain(name) == wanted) else {
            let names = listed(ROLES.map(|(name, ..)| name));
            refuse!(
                InvalidField,
                "`map` has {}: write NAME:COLUMN, where NAME is one of {names}",
                quoted(pair)
            );
        };
        if roles.iter().any(|role| role.name == name) {
            refuse!(InvalidField, "`map` gives `{name}` twice: leave one out");
        }
        let column = named(headers, "map", header.trim())?;
        roles.push(Role { name, holds, column, unit: unit.or(split_unit(&headers[column]).1) });
    }
    // An append goes on using the names that the trace has.
    for role in by_name(headers, |header| context.has_column(header)) {
        let is_twin = |header: &&String| split_unit(header).0 == split_unit(&headers[role.column]).0;
        if roles
            .iter()
            .any(|given| given.name == role.name || given.column == role.column && role.name != "start")
        {
            continue;
        }
        if headers.iter().filter(is_twin).count() > 1 {
            return Err(repeated_column(role.name));
        }
        roles.push(role);
    }
    Ok(roles)
}

/// Whether a column identifies or classifies, even where it holds digits.
pub fn identifies(header: &str) -> bool {
    let last_word = header.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    last_word.eq_ignore_ascii_case("id")
        || header.ends_with("ID")
        || ["uid", "gid", "executable"].contains(&&*plain(header))
}

/// Whether a column is named as one that users type into, which can hold anything from project names to passwords.
pub fn is_private(header: &str) -> bool {
    const ENDINGS: &str = "jobname taskname podname stepname title command cmd cmdline commandline submitline script \
                           args argv arguments comment description dir directory cwd path stdin stdout stderr env mail";
    let name = plain(header);
    ["name", "jname", "extra"].contains(&name.as_str())
        || ENDINGS.split_whitespace().any(|ending| name.ends_with(ending))
}
