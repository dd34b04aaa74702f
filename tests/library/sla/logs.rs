use rand::RngExt;
use serde_json::{Value, json};
use tracecast::ml::rng;
use tracecast::sla::features::Layer;
use tracecast::sla::history::History;
use tracecast::sla::model::Decision;
use tracecast::trace::Trace;

use super::{assert_refused, predict, train, try_predict, try_train};
use crate::fixtures::{T0, append, trace};

#[derive(Clone)]
pub struct Job {
    pub submit: i64,
    pub end: i64,
    pub processors: u32,
    pub user: usize,
    pub state: &'static str,
}

/// A job each minute. Users have spells in which most jobs fail, and large jobs fail more often.
pub fn jobs(count: i64) -> Vec<Job> {
    let (mut rng, mut in_trouble) = (rng(0, 0), [false; 8]);
    let job = |minute: i64| {
        let (submit, user, processors) =
            (T0 + 60 * minute, rng.random_range(0..8), 1 << rng.random_range(0..8));
        in_trouble[user] ^= rng.random_bool(if in_trouble[user] { 0.1 } else { 0.02 });
        let risk = if in_trouble[user] {
            0.85
        } else if processors == 128 {
            0.5
        } else {
            0.02
        };
        let state = if rng.random_bool(risk) { "FAILED" } else { "COMPLETED" };
        Job { submit, end: submit + rng.random_range(20..900), processors, user, state }
    };
    (0..count).map(job).collect()
}

pub fn csv(jobs: &[Job]) -> String {
    let row = |Job { submit, end, processors, user, state }: &Job| {
        format!("{submit},{submit},{},{end},{processors},3600,u{user},batch,{state}\n", submit + 10)
    };
    "job_id,submit,start,end,processors,requested_time,user,queue,state\n".to_owned()
        + &jobs.iter().map(row).collect::<String>()
}

pub fn log(jobs: &[Job]) -> Trace {
    trace("", csv(jobs))
}

pub fn asked(jobs: &[Job]) -> Value {
    let fields = |job: &Job| {
        let user = format!("u{}", job.user);
        json!({"submit": job.submit, "processors": job.processors, "requested_time": "1h", "user": user, "queue": "batch"})
    };
    jobs.iter().map(fields).collect()
}

#[test]
fn model_beats_the_simple_rules_and_is_calibrated_after_resampling() {
    let (_, report) = train(&log(&jobs(4000)), json!({"resamplers": ["random-under"]}));
    let (holdout, trial) = (report.holdout.unwrap(), &report.validation.grid[0]);
    assert!(trial.before.violated < trial.before.fulfilled && trial.after.violated == trial.after.fulfilled);
    assert_eq!(holdout.jobs.violated + holdout.jobs.fulfilled, 1200);
    let rule = holdout.last_failed.unwrap().average_precision;
    assert!(holdout.model.average_precision > rule && rule > holdout.baseline.average_precision);
    let gap = holdout.reliability.iter().map(|group| group.predicted - group.observed).sum::<f64>() / 10.0;
    assert!(gap.abs() < 0.03 && holdout.brier < holdout.baseline_brier, "{:?}", holdout.reliability);
    assert!(
        holdout
            .profit
            .iter()
            .all(|scenario| scenario.ideal == Some(1.0) && scenario.model > scenario.baseline)
    );
    assert!(holdout.curve.len() <= 102 && holdout.curve.last().unwrap().recall == 1.0);
    assert_eq!(report.importance.layers[0].layer, Layer::User);
    assert!((report.importance.features.iter().map(|feature| feature.share).sum::<f64>() - 1.0).abs() < 1e-9);
}

#[test]
fn appended_failures_raise_their_users_risk_and_are_the_reason() {
    let (mut trace, later) = (log(&jobs(2000)), T0 + 200_000);
    let (model, _) = train(&trace, json!({}));
    let job = |user, minute: i64, state| Job {
        submit: later + 60 * minute,
        end: later + 60 * minute + 30,
        processors: 4,
        user,
        state,
    };
    let runs: Vec<_> =
        (0..6).flat_map(|at| [job(0, 2 * at, "COMPLETED"), job(1, 2 * at + 1, "FAILED")]).collect();
    append(&mut trace, "", &csv(&runs));
    let found = predict(&model, &trace, asked(&[job(1, 20, ""), job(0, 15, "")]));
    assert_eq!(
        [found[0].decision, found[1].decision],
        [Some(Decision::Reject), Some(Decision::Accept)],
        "{found:?}"
    );
    assert!(found[0].expected_profit < Some(0.0) && found[1].expected_profit > Some(0.0));
    assert!(found[0].reasons[0].layer == Layer::User && found[0].reasons[0].effect > 0.0, "{found:?}");
}

#[test]
fn history_kept_up_through_appends_equals_one_read_afresh() {
    let all = jobs(10_000);
    let mut trace = log(&all[100..700]);
    let (model, mut history) = (train(&trace, json!({})).0, History::default());
    let corrected: Vec<_> =
        all[5000..5100].iter().map(|job| Job { state: "FAILED", ..job.clone() }).collect();
    let sample = asked(&all.iter().step_by(53).cloned().collect::<Vec<_>>());
    let applicants: Vec<_> = serde_json::from_value(sample.clone()).unwrap();
    let mut before = Vec::new();
    for part in [&all[700..9000], &all[9000..], &corrected, &all[..100]] {
        append(&mut trace, "as_of=1710000000", &csv(part));
        model.follow(&trace, &mut history);
        let kept_up = model.predict(&applicants, &trace, &history, Some(model.terms)).unwrap();
        assert!(kept_up == predict(&model, &trace, sample.clone()) && kept_up != before);
        before = kept_up;
    }
}

#[test]
fn failing_states_are_a_setting_and_the_rest_are_counted() {
    let mut all = jobs(600);
    all.iter_mut().step_by(10).for_each(|job| job.state = "TIMEOUT");
    all.iter_mut().skip(1).step_by(20).for_each(|job| job.state = "CANCELLED by 12");
    let failed = all.iter().filter(|job| job.state == "FAILED").count();
    let trace = trace("", csv(&all) + &format!("open,{T0},,,1,60,u1,batch,PENDING\n"));
    let census = |options| {
        let jobs = train(&trace, options).1.jobs;
        [jobs.violated, jobs.other, jobs.unfinished, jobs.older]
    };
    assert_eq!(census(json!({})), [failed + 60, 30, 1, 0]);
    assert_eq!(census(json!({"failing": ["cancelled", "Timeout"]})), [90, failed, 1, 0]);
    assert_eq!(census(json!({"max_jobs": 500}))[2..], [0, 101]);
}

#[test]
fn trace_that_cannot_teach_is_refused_with_the_cause() {
    let with = |state: fn(usize) -> &'static str| {
        csv(&jobs(200)
            .into_iter()
            .enumerate()
            .map(|(at, job)| Job { state: state(at), ..job })
            .collect::<Vec<_>>())
    };
    for (file, words) in [
        (with(|_| "COMPLETED"), "one class, with no failures"),
        (with(|_| "FAILED"), "one class, with no successes"),
        (with(|at| if at % 50 == 0 { "FAILED" } else { "COMPLETED" }), "too few failures"),
        (with(|_| "GONE"), "no job has a usable state: \"state\" holds \"GONE\""),
        (with(|_| ""), "no usable \"state\" column"),
        ("timestamp,value\n0,1\n60,2\n".into(), "holds metrics"),
    ] {
        assert_refused(try_train(&trace("", file), &[], json!({})), words);
    }
}

#[test]
fn log_with_no_ids_or_ends_still_gives_risk_by_user() {
    let row =
        |at: i64| format!("{},u{},{}\n", T0 + at, at % 5, if at % 5 == 0 { "FAILED" } else { "COMPLETED" });
    let trace = trace("", "submit,user,state\n".to_owned() + &(0..300).map(row).collect::<String>());
    let (model, report) = train(&trace, json!({}));
    assert!(report.notes[0].contains("no ends") && report.holdout.unwrap().last_failed.is_none());
    let found = predict(&model, &trace, json!([{"user": "u0", "processors": 4}, {"user": "u1"}]));
    assert!(found[0].probability > 0.9 && found[1].probability < 0.1, "{found:?}");
}

#[test]
fn runtime_features_never_reach_admission_advice() {
    let (all, later) = (jobs(500), json!([{"user": "u1", "run_time": 5}]));
    let trace = log(&all);
    assert_refused(try_train(&trace, &[], json!({"columns": ["run_time"]})), "only once a job has run");
    let (model, report) = train(&trace, json!({"features": "runtime"}));
    assert!(report.importance.layers.iter().any(|share| share.layer == Layer::Runtime));
    assert_refused(try_predict(&model, &trace, later.clone()), "no admission advice");
    let found =
        model.predict(&serde_json::from_value::<Vec<_>>(later).unwrap(), &trace, &History::default(), None);
    assert_eq!(found.unwrap()[0].decision, None);
}

#[test]
fn jobs_are_read_leniently_or_refused_by_field() {
    let trace = log(&jobs(500));
    let (model, _) = train(&trace, json!({}));
    let submit = T0 + 30_000;
    let spellings = json!([
        {"submit": submit, "processors": 128, "requested_time": 3600, "user": "u1", "gpus": null},
        {"submit": "2024-01-01T08:20:00Z", "processors": "128", "requested_time": "1h", "user": " u1", "queue": ""},
        {"submit": submit, "processors": 128.0, "requested_time": 3600, "user": "u1", "state": "FAILED", "end": 1},
    ]);
    let found = predict(&model, &trace, spellings);
    assert!(found[0] == found[1] && found[0] == found[2]);
    assert!((0.0..1.0).contains(&predict(&model, &trace, json!([{"user": "newcomer"}]))[0].probability));
    for (job, words) in [
        (json!({"procesors": 1}), "`jobs[1]` has the unknown field \"procesors\""),
        (json!({"processors": "many"}), "`jobs[1].processors`: \"many\" is not a number"),
        (json!({"processors": -4}), "negative"),
        (json!({"submit": "soon"}), "`jobs[1].submit`"),
    ] {
        assert_refused(try_predict(&model, &trace, json!([{}, job])), words);
    }
}
