//! On tables generated to the published schema, since the real `batch_instance` is not to hand.

use serde_json::{Value, json};
use tracecast::sla::features::{Layer, Source};
use tracecast::sla::history::History;
use tracecast::trace::Trace;

use super::{assert_refused, predict, train, try_train};
use crate::fixtures::trace;

const JOBS: usize = 400;

/// The tasks, instances and machines. Every fifth job fails, and `odd` names the feature that gives it away:
/// that of a failed job is twice as large, and every other is the same for all jobs.
fn tables(odd: &str) -> [Trace; 3] {
    let (mut tasks, mut instances) = (String::new(), String::new());
    for job in 0..JOBS {
        let (time, fails) = (100 + 10 * job, job % 5 == 0);
        let times = |feature: &str| if fails && feature == odd { 2.0 } else { 1.0 };
        for task in 0..2 * times("tasks") as usize {
            // The two kinds of task differ in size and in instances, so that a mean of means is not a plain mean.
            let (id, size) = (10 * job + task, (1 + 2 * (task % 2)) as f64);
            let state = if fails { ["Failed", "Running"][task % 2] } else { "Terminated" };
            let end = if state == "Running" { 0 } else { time + 5 };
            let (count, cpus) = (size * times("instances"), 50.0 * size * times("cpu_requested"));
            let memory = 0.125 * size * times("memory_requested");
            tasks += &format!("{time},{end},{job},{id},{count},{state},{cpus},{memory}\n");
            let machine = times("cpu_capacity") + 2.0 * (times("memory_capacity") - 1.0);
            let usage = [
                ("real_cpu_max", 2.0),
                ("real_cpu_avg", 1.0),
                ("real_memory_max", 0.0625),
                ("real_memory_avg", 0.03125),
            ];
            let usage = usage.map(|(feature, usual)| (usual * size * times(feature)).to_string()).join(",");
            instances +=
                &format!("{time},{end},{job},{id},{machine},{state},1,1,{usage}\n").repeat(count as usize);
        }
    }
    tasks += "-50,0,9000,1,1,Waiting,,\n-50,10,9000,2,1,Terminated,50,0.1\n";
    let machines =
        "0,1,add,,64,0.25,1\n0,2,add,,128,0.25,1\n0,3,add,,64,0.5,1\n900,1,softerror,agent_check,0,0,0\n";
    [trace("", tasks), trace("", instances), trace("", machines)]
}

/// Worked out by hand from the tables above, for a job that does not fail.
const USUAL: [(&str, f64, Layer); 10] = [
    ("cpu_requested", 100.0, Layer::Software),
    ("memory_requested", 0.25, Layer::Software),
    ("tasks", 2.0, Layer::Software),
    ("instances", 2.0, Layer::Platform),
    ("real_cpu_max", 4.0, Layer::Platform),
    ("real_cpu_avg", 2.0, Layer::Platform),
    ("real_memory_max", 0.125, Layer::Platform),
    ("real_memory_avg", 0.0625, Layer::Platform),
    ("cpu_capacity", 64.0, Layer::Infrastructure),
    ("memory_capacity", 0.25, Layer::Infrastructure),
];

#[test]
fn each_of_the_ten_features_has_its_value_and_its_layer() {
    let options = json!({"features": "runtime", "instances": "i", "machines": "m", "classifiers": ["logistic-regression"], "holdout": 0});
    for (feature, usual, layer) in USUAL {
        let [tasks, instances, machines] = tables(feature);
        let (model, report) = try_train(&tasks, &[instances, machines], options.clone()).unwrap();
        let (first, importance) = (&report.importance.features[0], &report.importance);
        assert_eq!((first.feature.as_str(), first.share, importance.layers[0].layer), (feature, 1.0, layer));
        assert_eq!(importance.features.len(), 10);

        // An effect is measured from the mean of the training jobs, so these cancel only at the values learnt.
        let job = |value: f64| {
            Value::from_iter(USUAL.map(|(name, own, _)| (name, if name == feature { value } else { own })))
        };
        let jobs: Vec<_> = serde_json::from_value(json!([job(usual), job(2.0 * usual)])).unwrap();
        let found = model.predict(&jobs, &tasks, &History::default(), None).unwrap();
        let effects = [found[0].reasons[0].effect, found[1].reasons[0].effect];
        assert!(
            effects[1] > 1.0 && (0.8 * effects[0] + 0.2 * effects[1]).abs() < 1e-9,
            "{feature}: {effects:?}"
        );
    }
}

#[test]
fn tasks_alone_give_four_features_and_a_failure_counts_while_other_tasks_run() {
    let [tasks, instances, machines] = tables("instances");
    let (model, report) = train(&tasks, json!({}));
    assert_eq!((report.source, report.importance.features.len()), (Source::Alibaba, 4));
    assert_eq!([report.jobs.violated, report.jobs.fulfilled, report.jobs.unfinished], [80, 320, 1]);
    let job = json!([{"cpu_requested": 100, "memory_requested": 0.25, "tasks": 2, "instances": 4}]);
    assert!(predict(&model, &tasks, job)[0].probability > 0.9);

    assert_refused(try_train(&tasks, &[], json!({"features": "runtime"})), "need `instances`");
    assert_refused(try_train(&tasks, &[instances], json!({"instances": "i"})), "only once a job has run");
    let swapped = json!({"features": "runtime", "instances": "m"});
    assert_refused(try_train(&tasks, &[machines], swapped), "name a `batch_instance` table");
}
