use rand::seq::SliceRandom;
use serde_json::{Value, json, to_value};
use tracecast::ml::classify::metrics::Metrics;
use tracecast::ml::rng;
use tracecast::sla::model::Model;

use super::logs::{Job, asked, csv, jobs, log};
use super::{predict, train};
use crate::fixtures::trace;

fn flipped(job: &Job) -> Job {
    Job {
        state: if job.state == "FAILED" { "COMPLETED" } else { "FAILED" },
        end: job.end + 500,
        ..job.clone()
    }
}

/// The model, less the stage that was fitted again after the holdout had been scored.
fn as_evaluated(model: &Model) -> Value {
    let mut stored = to_value(model).unwrap();
    stored["stages"].as_array_mut().unwrap().truncate(1);
    stored
}

#[test]
fn held_out_rows_change_nothing_that_is_chosen_fitted_or_calibrated() {
    let (all, options) = (jobs(600), json!({"classifiers": null, "resamplers": ["none", "smote-enn"]}));
    let cut = all[420].submit;
    let change = |job: &Job| match job {
        _ if job.submit >= cut => Job { processors: 1000 * job.processors, user: 99, ..flipped(job) },
        _ if job.end >= cut => flipped(job),
        _ => job.clone(),
    };
    let (model, report) = train(&log(&all), options.clone());
    let (other, changed) = train(&log(&all.iter().map(change).collect::<Vec<_>>()), options);
    assert!(as_evaluated(&model) == as_evaluated(&other));
    assert_eq!(to_value(report.validation).unwrap(), to_value(changed.validation).unwrap());
    assert_ne!(report.holdout.unwrap().model, changed.holdout.unwrap().model);
}

#[test]
fn nothing_after_a_submit_changes_its_prediction_even_through_training() {
    let all = jobs(1000);
    let (job, trace) = (&all[800..=800], log(&all));
    let expected = predict(&train(&trace, json!({})).0, &trace, asked(job));
    assert!(!expected[0].seen_in_training);
    let with_changes_from = |time: i64| {
        let changed: Vec<_> =
            all.iter().map(|job| if job.end >= time { flipped(job) } else { job.clone() }).collect();
        predict(&train(&log(&changed), json!({})).0, &log(&changed), asked(job))
    };
    assert_eq!(with_changes_from(job[0].submit), expected);
    assert_ne!(with_changes_from(job[0].submit - 3600), expected);
}

#[test]
fn predicting_the_holdout_gives_the_reported_scores_and_earlier_jobs_are_flagged() {
    let all = jobs(1000);
    // Complete until after the last end, so that the second fit has seen every job.
    let trace = trace("as_of=1710000000", csv(&all));
    let (model, report) = train(&trace, json!({}));
    let scores: Vec<_> =
        predict(&model, &trace, asked(&all[700..])).iter().map(|one| one.probability).collect();
    let labels: Vec<_> = all[700..].iter().map(|job| job.state == "FAILED").collect();
    assert_eq!(Metrics::new(&scores, &labels, model.terms.threshold()), report.holdout.unwrap().model);
    assert!(predict(&model, &trace, asked(&all[..1]))[0].seen_in_training);
}

#[test]
fn shuffled_labels_give_chance() {
    let mut all = jobs(3000);
    let mut states: Vec<_> = all.iter().map(|job| job.state).collect();
    states.shuffle(&mut rng(0, 0));
    all.iter_mut().zip(states).for_each(|(job, state)| job.state = state);
    // Oversampling before the split would show skill here.
    let options = json!({"classifiers": ["random-forest"], "resamplers": ["random-over", "smote"], "folding": "stratified"});
    let (_, report) = train(&log(&all), options);
    let holdout = report.holdout.unwrap();
    for metrics in report.validation.grid.iter().map(|trial| &trial.metrics).chain([&holdout.model]) {
        assert!((metrics.roc_auc.unwrap() - 0.5).abs() < 0.05, "{metrics:?}");
    }
    assert!(
        holdout
            .reliability
            .iter()
            .all(|group| (group.predicted - holdout.baseline.average_precision.unwrap()).abs() < 0.07)
    );
}
