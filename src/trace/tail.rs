//! The end of a log of finished jobs only. It lacks the jobs that were queued or running at its export.

use crate::trace::job_log::JobLog;
use crate::trace::load::Measure;
use crate::trace::records::{Content, Life, PROCESSORS, Records, RecordsBuilder};
use crate::trace::time::{DAY, Time, WEEK};
use crate::trace::{Data, Trace};

/// How far back a log's habits are read.
const RECENT: i64 = 4 * WEEK;
/// The fewest earlier days that tell what is usual.
const LEAST_DAYS: usize = 5;

/// Each recent record's life and size.
fn recent(log: &JobLog, until: i64) -> impl Iterator<Item = (Life, f64)> {
    log.touching(until - RECENT..i64::MAX).flat_map(|records| {
        let sizes = records.number(PROCESSORS);
        records.rows().map(move |row| (records.life(row), sizes.get(row).unwrap_or(1.0)))
    })
}

/// When such a log begins to understate the load. The absent jobs would reach back about as far as long jobs last.
pub fn understated_from(trace: &Trace, measure: Measure) -> Option<i64> {
    let (log, as_of) = (trace.log().filter(|log| log.is_of_finished_jobs())?, trace.as_of);
    let (mut lives, mut last_end) = (Vec::new(), as_of);
    for (life, size) in recent(log, as_of) {
        let Some(end) = life.end else { continue };
        last_end = last_end.max(end);
        let held = if measure == Measure::Arrivals { 1 } else { end - life.submit };
        lives.push((end - life.submit, size * held as f64));
    }
    lives.sort_unstable_by_key(|&(length, _)| length);
    let mut remaining = 0.9 * lives.iter().map(|(_, weight)| weight).sum::<f64>();
    let (long, _) = lives.into_iter().find(|(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    })?;
    Some(last_end - long.min(WEEK).min((as_of - log.start()?) / 10)).filter(|&from| from < as_of)
}

/// The jobs that were queued or running at one moment.
#[derive(Clone, Copy, Default)]
struct Moment {
    days_ago: i64,
    load: f64,
    /// How long the last of them lasted from then.
    drain: i64,
}

/// The moment of a usual day, if the log was plainly cut off near `origin`, and is not that of a cluster gone quiet:
/// jobs kept coming, yet the load is far below the usual, and it drains far sooner than it ever does.
fn usual_moment(log: &JobLog, origin: i64, as_of: i64) -> Option<(Moment, Moment)> {
    let days = (origin - log.start()?).min(RECENT) / DAY;
    let mut moments: Vec<_> = (0..days).map(|days_ago| Moment { days_ago, ..Moment::default() }).collect();
    let (mut last_submit, mut longest_silence) = (None, 0);
    for (life, size) in recent(log, origin).filter(|(life, _)| life.submit < origin) {
        longest_silence = longest_silence.max(life.submit - last_submit.unwrap_or(life.submit));
        last_submit = Some(life.submit).filter(|&submit| submit >= origin - RECENT);
        let earlier = ((origin - life.reach()).max(0) / DAY) as usize;
        for moment in
            moments.iter_mut().skip(earlier).take_while(|at| life.submit < origin - at.days_ago * DAY)
        {
            let left = life.reach() - (origin - moment.days_ago * DAY);
            if left >= 0 {
                *moment = Moment { load: moment.load + size, drain: moment.drain.max(left), ..*moment };
            }
        }
    }
    let (&mut now, earlier) = moments.split_first_mut().filter(|(_, earlier)| earlier.len() >= LEAST_DAYS)?;
    let slower = earlier.iter().filter(|moment| moment.drain > 2 * now.drain.max(as_of - origin)).count();
    earlier.sort_by(|a, b| a.load.total_cmp(&b.load));
    let usual = earlier[earlier.len() / 2];
    let is_cut = origin - last_submit? <= longest_silence && 2.0 * now.load < usual.load;
    (is_cut && 5 * slower >= 4 * earlier.len()).then_some((now, usual))
}

/// Where a log was cut off, a trace in which a usual day's unfinished jobs stand in for the absent ones, and a note.
/// It is for a forecast's inputs alone.
pub fn complete(trace: &Trace, origin: i64) -> Option<(Trace, String)> {
    let origin = Some(origin.min(trace.as_of)).filter(|&origin| origin > trace.as_of - DAY)?;
    let log = trace.log().filter(|log| log.is_of_finished_jobs())?;
    let (now, usual) = usual_moment(log, origin, trace.as_of)?;
    let (lag, then) = (usual.days_ago * DAY, origin - usual.days_ago * DAY);
    let named = |content| {
        log.columns().iter().filter(move |(_, own)| **own == content).map(|(name, _)| name.as_str())
    };
    let mut stand_ins = RecordsBuilder::new(
        named(Content::Number).collect::<Vec<_>>(),
        named(Content::Label).collect::<Vec<_>>(),
    );
    let mut add = |records: Records, row: usize, life: Life| {
        let numbers: Vec<_> = named(Content::Number).map(|name| records.number(name).get(row)).collect();
        let start = life.start.filter(|&start| start < then).map(|start| start + lag);
        let labels = named(Content::Label).map(|name| records.label(name).get(row).unwrap_or_default());
        stand_ins.push(Life { submit: life.submit + lag, start, end: None, open: true }, &numbers, labels);
    };
    for records in log.touching(then..then + 1) {
        // The log has those that ended as soon as its own last job did.
        let rows = records.submitted(&(i64::MIN..then)).map(|row| (row, records.life(row)));
        rows.filter(|(_, life)| life.reach() > then + now.drain)
            .for_each(|(row, life)| add(records, row, life));
    }
    let mut log = log.clone();
    log.upsert(&stand_ins.finish(), &[], Some(trace.as_of), trace.as_of);
    let note = format!(
        "the log has finished jobs only, so those that were queued or running at {} stand in for the present ones: \
         export unfinished jobs too",
        Time(then)
    );
    Some((Trace { data: Data::Jobs(log), ..trace.clone() }, note))
}
