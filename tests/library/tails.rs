//! The end of a job log: what is held at the origin, and what an export left out.

use serde_json::json;
use tracecast::forecast::model::Forecast;
use tracecast::trace::time::{DAY, HOUR};

use crate::fixtures::{T0, append, forecast, job_log, trace, train, train_briefly};

/// A job of 10 processors every 10 minutes for 20 days, each of 10 hours, as far as it ends by a time.
fn steady(ending_by: i64) -> String {
    let row = |job: i64| {
        let submit = T0 - 20 * DAY + 600 * job;
        (submit + 10 * HOUR <= ending_by)
            .then(|| format!("{job},{submit},{submit},{},10\n", submit + 10 * HOUR))
    };
    let brief = format!("-1,{0},{0},{0},1\n", T0 - 60);
    "job_id,submit,start,end,processors\n".to_owned()
        + &(0..20 * 144).filter_map(row).collect::<String>()
        + &brief
}

fn naive(log: &str, as_of: i64) -> Forecast {
    let trace = trace(&format!("as_of={as_of}"), log);
    forecast(&train(&trace, json!({"method": "naive"})).0, &trace, as_of)
}

#[test]
fn log_of_finished_jobs_is_forecast_at_its_true_load_and_says_so() {
    let (whole, cut) = (naive(&steady(i64::MAX), T0), naive(&steady(T0), T0));
    assert_eq!((whole.total.median()[0].round(), whole.note), (600.0, None));
    assert!((cut.total.median()[0] - 600.0).abs() < 15.0, "{:?}", cut.total.median());
    assert!(cut.note.unwrap().contains("finished jobs only"));
}

#[test]
fn cluster_that_has_gone_quiet_gets_no_stand_ins() {
    let later = naive(&steady(T0), T0 + 12 * HOUR);
    assert_eq!((later.total.median()[0], later.note), (0.0, None));

    // An exporter that has once sent an unfinished job would send any that there were.
    let mut trace = trace(&format!("as_of={T0}"), steady(T0));
    for end in [String::new(), (T0 - 20).to_string()] {
        let record = format!("job_id,submit,start,end,processors\n-2,{0},{0},{end},1\n", T0 - 30);
        append(&mut trace, &format!("as_of={T0}"), &record);
    }
    let (model, report) = train(&trace, json!({"method": "naive"}));
    let drained = forecast(&model, &trace, T0);
    assert!(report.notes.is_empty() && drained.note.is_none() && drained.total.median()[0] < 50.0);
}

#[test]
fn jobs_that_came_in_the_last_minute_count_in_full_in_the_first_step() {
    let mut trace = trace(&format!("as_of={T0}"), job_log(20, 16, 0));
    let (model, _) = train_briefly(&trace, json!({"method": "micrast", "target": "usage"}));
    let before = forecast(&model, &trace, T0).total.median()[0];
    let row = |job| format!("late{job},{0},{0},,16,86400\n", T0 - 30);
    let jobs = "job_id,submit,start,end,processors,requested_time\n".to_owned()
        + &(0..20).map(row).collect::<String>();
    append(&mut trace, &format!("as_of={T0}"), &jobs);
    let rise = forecast(&model, &trace, T0).total.median()[0] - before;
    assert!((0.75 * 320.0..1.25 * 320.0).contains(&rise), "{rise}");
}
