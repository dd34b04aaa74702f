//! What the columns of a job log are, going by the names that schedulers and their users give them.

use super::context::Context;
use super::numbers::time_unit;
use super::table::{find, named, plain};
use super::{options, repeated_column};
use crate::error::{Result, listed, quoted, refuse};

#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Time,
    Duration,
    Count,
    Memory,
    Label,
}

/// Each canonical column, and its other plain names. The earlier name wins, so requests come before allocations.
const ROLES: [(&str, Holds, &str); 20] = {
    use Holds::{Count, Duration, Label, Memory, Time};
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
            Count,
            "requestedprocessors requestedcpus requestedcores reqcpus reqnprocs reqprocs cpusreq numcoresreq processorsreq ncpus \
             ncpu cpus numcpus numcpu cpunum cpucount cores ncores numcores nprocs nproc procs numprocs \
             numprocessors slots alloccpus allocatedprocessors cpumilli",
        ),
        ("gpus", Count, "requestedgpus reqgpus gpusreq ngpus ngpu numgpus numgpu gpunum gpucount"),
        ("requested_memory", Memory, "reqmem reqmemory memreq memoryrequested requestedmem"),
        ("used_memory", Memory, "memused memoryused usedmem"),
        (
            "requested_time",
            Duration,
            "reqtime timelimit requestedwalltime reqwalltime walltimereq walltimelimit wallclockreq",
        ),
        ("wait_time", Duration, "wait waitingtime queuewait"),
        ("run_time", Duration, "elapsed elapsedraw elapsedtime duration executiontime wallclockused"),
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

/// A header, and the unit in its brackets or its last word, as in `Run time [h]` or `req_mem_gb`.
struct Name {
    whole: String,
    /// The plain name before the unit, what the unit measures, and how many base units it is.
    measured: Option<(String, Holds, f64)>,
}

impl Name {
    fn new(header: &str) -> Self {
        let last_word = header.trim_end_matches([']', ')']).rsplit_once(['[', '(', '_', ' ']);
        let measured = last_word.and_then(|(name, unit)| {
            let unit = unit.trim().to_lowercase();
            // Schedulers count memory in powers of 1,024, however they spell the unit.
            let power =
                ["bytes", "kb", "mb", "gb", "tb"].iter().position(|size| *size == unit.replace('i', ""));
            let size = power.map(|power| (Holds::Memory, 1024_f64.powi(power as i32)));
            let (holds, unit) = size.or_else(|| Some((Holds::Duration, time_unit(&unit)?)))?;
            Some((plain(name), holds, unit))
        });
        Self { whole: plain(header), measured }
    }

    /// `submit_ms` is the time of submission, but `submit_hour` is only a part of it.
    fn is(&self, name: &str, holds: Holds) -> bool {
        let fits = |measures, unit| {
            measures == holds || (holds, measures) == (Holds::Time, Holds::Duration) && unit <= 1.0
        };
        self.whole == name
            || self
                .measured
                .as_ref()
                .is_some_and(|(own, measures, unit)| own == name && fits(*measures, *unit))
    }

    fn unit(&self, holds: Holds) -> Option<f64> {
        let named = self.measured.as_ref().filter(|(_, measures, _)| *measures == holds);
        named.map(|&(.., unit)| unit).or((self.whole == "cpumilli").then_some(0.001))
    }
}

/// The roles that headers have by their names. Only a canonical name counts for a header that is `settled`.
pub fn by_name(headers: &[String], settled: impl Fn(&str) -> bool) -> Vec<Role> {
    let names: Vec<_> = headers.iter().map(|header| Name::new(header)).collect();
    let role = |&(name, holds, others): &(&'static str, Holds, &str)| {
        let (canonical, columns) = (plain(name), 0..names.len());
        let exact = names.iter().position(|own| own.whole == canonical);
        let other = |other| {
            columns.clone().find(|&column| names[column].is(other, holds) && !settled(&headers[column]))
        };
        let column =
            exact.or_else(|| [&*canonical].into_iter().chain(others.split_whitespace()).find_map(other))?;
        Some(Role { name, holds, column, unit: names[column].unit(holds) })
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
        let wanted = Name::new(wanted);
        let Some(&(name, holds, _)) = ROLES.iter().find(|(name, holds, _)| wanted.is(&plain(name), *holds))
        else {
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
        roles.push(Role {
            name,
            holds,
            column,
            unit: wanted.unit(holds).or(Name::new(&headers[column]).unit(holds)),
        });
    }
    // An append goes on using the names that the trace has.
    for role in by_name(headers, |header| context.has_column(header)) {
        let is_twin = |header: &&String| header.eq_ignore_ascii_case(&headers[role.column]);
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
                           args argv arguments comment description dir directory cwd path stdin stdout stderr mail";
    let name = plain(header);
    ["name", "jname", "extra"].contains(&name.as_str())
        || ENDINGS.split_whitespace().any(|ending| name.ends_with(ending))
}
