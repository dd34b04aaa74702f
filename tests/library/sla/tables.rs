use serde_json::json;
use tracecast::sla::features::Source;
use tracecast::trace::Trace;

use super::{assert_refused, predict, train, try_predict, try_train};
use crate::fixtures::trace;

/// Sorted by label, as tables often are. Hot disks of one make fail.
fn table([bad, good]: [&str; 2]) -> Trace {
    let row = |at: usize| {
        let (heat, make, label) =
            if at < 60 { (70 + at % 20, "acme", bad) } else { (at % 90, ["apex", "zed"][at % 2], good) };
        format!(
            "{heat},{make},{},{label}\n",
            if at.is_multiple_of(7) { String::new() } else { (at % 13).to_string() }
        )
    };
    trace("format=table", "heat,make,age,broke\n".to_owned() + &(0..300).map(row).collect::<String>())
}

#[test]
fn labelled_table_is_learnt_however_its_label_is_spelled() {
    for (labels, failing) in
        [(["1", "0"], None), (["True", "False"], None), (["dead", "fine"], Some(["dead"]))]
    {
        let table = table(labels);
        let (model, report) = train(&table, json!({"label": "broke", "failing": failing}));
        assert_eq!((report.source, report.jobs.violated, report.trained_until), (Source::Table, 60, None));
        assert_eq!(report.holdout.unwrap().model.average_precision, Some(1.0));
        assert_eq!(report.importance.features[0].feature, "make=acme");
        let disks = json!([{"heat": 80, "make": "acme", "age": null}, {"heat": 20, "make": "new", "age": 3}]);
        let found = predict(&model, &table, disks);
        assert!(found[0].probability > 0.9 && found[1].probability < 0.1 && !found[0].seen_in_training);
        assert_refused(
            try_predict(&model, &table, json!([{"heat": 80, "make": "acme"}])),
            "`jobs[0].age`: it is missing",
        );
    }
}

#[test]
fn grid_has_every_pair_with_counts_before_and_after() {
    let options = json!({"label": "broke", "columns": ["heat", "age"], "search": "grid", "holdout": 0,
        "classifiers": null, "resamplers": null, "folds": null});
    let (_, report) = train(&table(["1", "0"]), options);
    let (grid, validation) = (&report.validation.grid, &report.validation);
    assert_eq!((grid.len(), validation.folds, validation.untried), (52, 10, 0));
    assert!(grid.is_sorted_by(|a, b| a.metrics.f2 >= b.metrics.f2) && report.holdout.is_none());
    assert!(grid.iter().all(|trial| (trial.before.violated, trial.before.fulfilled) == (54, 216)));
    assert_eq!(grid.iter().filter(|trial| trial.after == trial.before).count(), 4);
    assert_eq!((validation.baseline.accuracy, validation.baseline.f2, validation.ideal.f2), (0.8, 0.0, 1.0));
    assert!(grid[0].metrics.f2 > 0.7 && report.importance.features.len() == 2);
}

#[test]
fn wrong_settings_are_refused_by_name() {
    let table = table(["dead", "fine"]);
    for (options, words) in [
        (json!({}), "name the outcome's column with `label`"),
        (json!({"label": "broke"}), "\"broke\" holds \"dead\", \"fine\""),
        (json!({"label": "broke", "columns": ["broke"]}), "`columns` has \"broke\""),
        (json!({"folds": 1}), "`folds`"),
        (json!({"holdout": 1}), "`holdout`"),
        (json!({"resamplers": ["smote"], "max_jobs": 100_000}), "from 100 to 50000"),
        (json!({"margin": 20}), "`margin`"),
        (json!({"penalty_rate": -1}), "`penalty_rate`"),
        (json!({"classifiers": []}), "`classifiers`"),
    ] {
        assert_refused(try_train(&table, &[], options), words);
    }
}
