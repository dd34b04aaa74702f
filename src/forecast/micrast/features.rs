//! Turns the past of a series into a network's inputs.

use serde::{Deserialize, Serialize};

use super::cycle::Cycle;
use super::frame::{Frame, LONG};
use super::season::{self, Season};
use super::{analogues, fleet};
use crate::forecast::carry::{self, Carried};
use crate::forecast::clock::Clock;
use crate::forecast::fleet::Companion;
use crate::forecast::history::{Past, WINDOW};
use crate::forecast::quantiles::LEVELS;
use crate::forecast::spec::Task;
use crate::ml::network::{Cell, Shape};
use crate::ml::stats;
use crate::trace::time::{DAY, WEEK};

/// The cell reads the window in patches of this many steps.
pub const PATCH: usize = 8;
const CONTEXT: usize = 20;
const STEP: usize = 28;
const CARRIED: usize = 6;

/// What the inputs are made from.
pub struct View<'a> {
    pub origin: i64,
    pub target: Past<'a>,
    pub inputs: Vec<Option<Past<'a>>>,
    pub carried: Option<&'a [Carried]>,
    pub companion: Option<&'a Companion>,
    /// Whether the series is a segment's share of a total.
    pub is_part: bool,
}

pub enum Encoded {
    /// The series is at rest, and nothing suggests that it will stir.
    Flat(f64),
    Row(Frame, Vec<f32>),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Features {
    /// Whether the day of the week is an input. It takes several weeks to learn rather than memorise.
    pub weekdays: bool,
    pub carry_over: bool,
    /// Whether a job log's load is given relative to what is held at the origin, and not to the last step's mean.
    #[serde(default)]
    pub from_present: bool,
    #[serde(default)]
    pub fleet: bool,
    #[serde(default)]
    pub analogues: bool,
}

impl Features {
    pub fn shape(self, task: &Task, cell: Cell, (hidden, head): (usize, usize)) -> Shape {
        Shape {
            cell,
            patches: WINDOW as usize / PATCH,
            patch: (1 + PATCH) * task.channels().count(),
            hidden,
            context: PATCH + CONTEXT + if self.fleet { fleet::INPUTS } else { 0 },
            horizon: task.horizon,
            step: STEP
                + if self.carry_over { CARRIED } else { 0 }
                + if self.analogues { analogues::INPUTS } else { 0 },
            head,
            outputs: LEVELS.len(),
        }
    }

    /// `None` if nothing in the window was observed.
    pub fn encode(self, view: &View, task: &Task) -> Option<Encoded> {
        let (past, mut frame, clock) = (view.target, Frame::of(view.target)?, Clock::new(task, view.origin));
        if frame.scale == 0.0 || !view.carried.is_some_and(carry::is_any) && clock.resting(past).is_some() {
            return Some(Encoded::Flat(frame.centre));
        }
        if let Some(carried) = view.carried.filter(|_| self.from_present) {
            frame.centre = carried[0].present;
        }
        let mut row = Vec::with_capacity(256 + (STEP + CARRIED) * task.horizon);
        let inputs = view.inputs.iter().map(|input| input.and_then(|past| Some((past, Frame::of(past)?))));
        let channels: Vec<_> = [Some((past, frame))].into_iter().chain(inputs).collect();
        for newest in (1..WINDOW as usize).step_by(PATCH).rev() {
            channels.iter().for_each(|&channel| row.extend(patch(channel, newest as i64)));
        }
        let cycle = Cycle::find(past);
        row.extend(&patch(channels[0], 1)[..PATCH]);
        let context = context(view, frame, &cycle, task.horizon as i64);
        row.extend(context);
        if self.fleet {
            row.extend(fleet::inputs(past, view.companion, frame));
        }
        let seasons = [(DAY, 7), (WEEK, 4)].map(|(period, count)| {
            let mut season = Season::new(past, &clock, period, count);
            (0..task.horizon as i64).map(|ahead| season.features(ahead, frame)).collect::<Vec<_>>()
        });
        let analogues = self.analogues.then(|| analogues::inputs(past, frame, task.horizon));
        for ahead in 0..task.horizon as i64 {
            row.extend(analogues.iter().flat_map(|steps| steps[ahead as usize]));
            row.extend(self.calendar(&clock, ahead));
            row.push(((ahead + 1) as f32 / task.horizon as f32).sqrt());
            row.extend([2.0 * context[3], context[7]]);
            for season in &seasons {
                row.extend(season[ahead as usize]);
                row.push(season::around(season, ahead as usize));
            }
            row.extend(
                cycle
                    .earlier(past, ahead)
                    .map(|value| value.map_or(0.0, |value| cycle.strength as f32 * frame.encode(value))),
            );
            if self.carry_over {
                row.extend(
                    view.carried.map_or([0.0; CARRIED], |carried| carry_over(carried, ahead as usize, frame)),
                );
            }
        }
        Some(Encoded::Row(frame, row))
    }

    fn calendar(self, clock: &Clock, ahead: i64) -> [f32; 7] {
        let ([a, b], [c, d], [e, f]) =
            (clock.wave(ahead, DAY), clock.wave(ahead, DAY / 2), clock.wave(ahead, WEEK));
        let [e, f, weekend] =
            if self.weekdays { [e, f, f64::from(clock.is_weekend(ahead))] } else { [0.0; 3] };
        [a, b, c, d, e, f, weekend].map(|value| value as f32)
    }
}

/// The values of one patch, oldest first, and the share of them that is missing.
fn patch(channel: Option<(Past, Frame)>, newest: i64) -> [f32; PATCH + 1] {
    let mut patch = [0.0; PATCH + 1];
    for (slot, ago) in (newest..newest + PATCH as i64).rev().enumerate() {
        match channel.and_then(|(past, frame)| Some(frame.encode(past.ago(ago)?))) {
            Some(value) => patch[slot] = value,
            None => patch[PATCH] += 1.0 / PATCH as f32,
        }
    }
    patch
}

/// Where the last value stands in the longer past, and how restless the series is on several time scales.
fn context(view: &View, frame: Frame, cycle: &Cycle, horizon: i64) -> [f32; CONTEXT] {
    let past = view.target;
    let [latest, window, long] = [12, WINDOW, LONG].map(|steps| stats::sorted(past.values(steps)));
    let restlessness = |steps, lag| frame.ratio(stats::mean(past.changes(steps, lag)));
    let usual = |lag| frame.ratio(stats::quantile(&stats::sorted(past.changes(WINDOW, lag)), 0.5));
    let silence = past.recent(WINDOW).next().map_or(0, |(ago, _)| ago - 1);
    [
        0.5 * frame.encode(0.0).clamp(-4.0, 4.0),
        0.5 * frame.quantile(&long, 0.0),
        0.5 * frame.quantile(&long, 0.1),
        0.5 * frame.quantile(&long, 0.5),
        0.5 * frame.quantile(&long, 0.9),
        0.5 * frame.quantile(&long, 1.0),
        frame.quantile(&window, 0.2),
        frame.quantile(&window, 0.5),
        frame.quantile(&window, 0.8),
        frame.quantile(&latest, 0.5),
        restlessness(8, 1),
        restlessness(WINDOW, 1),
        restlessness(LONG, 1),
        restlessness(WINDOW, horizon.min(WINDOW)),
        restlessness(LONG, horizon.min(WINDOW)),
        usual(1),
        usual(6),
        cycle.strength as f32,
        (silence as f32).ln_1p(),
        f32::from(view.is_part),
    ]
}

fn carry_over(carried: &[Carried], ahead: usize, frame: Frame) -> [f32; CARRIED] {
    let (first, step) = (carried[0], carried[ahead]);
    [
        1.0,
        frame.encode(first.target),
        frame.encode(step.target),
        frame.change(step.running - first.running),
        frame.change(step.by_limits - first.by_limits),
        0.5 * frame.change(step.held - step.running),
    ]
}
