use std::collections::HashMap;

use rand::RngExt;
use tracecast::ml::classify::calibration::Calibration;
use tracecast::ml::classify::folds::Folding;
use tracecast::ml::classify::metrics::{Confusion, Metrics};
use tracecast::ml::classify::{Classifier, Examples, Fitted};
use tracecast::ml::stats::sigmoid;
use tracecast::ml::{rng, stats};
use tracecast::sla::profit::Terms;

use super::{reference, reference_rows};

#[test]
fn logistic_regression_gives_the_log_odds_of_scikit_learn() {
    let (examples, tests) = reference_rows();
    let fitted = Classifier::LogisticRegression.fit(&examples, &mut rng(0, 0));
    for (row, expected) in tests.rows().zip(reference::<Vec<f64>>("/log_odds")) {
        assert!((fitted.score(row) - expected).abs() < 1e-5, "{} is not {expected}", fitted.score(row));
    }
}

#[test]
fn each_classifier_is_as_good_as_its_peer_and_the_same_once_reloaded() {
    let (examples, tests) = reference_rows();
    for (name, peer) in reference::<HashMap<String, f64>>("/log_loss") {
        let classifier: Classifier = serde_json::from_value(name.into()).unwrap();
        let fitted = classifier.fit(&examples, &mut rng(0, 0));
        let loss = |(row, &label)| -sigmoid(fitted.score(row) * if label { 1.0 } else { -1.0 }).ln();
        let own = stats::mean(tests.rows().zip(tests.labels()).map(loss)).unwrap();
        assert!(own < 1.03 * peer, "{classifier:?} has a log loss of {own}, and its peer {peer}");

        let reloaded: Fitted = serde_json::from_str(&serde_json::to_string(&fitted).unwrap()).unwrap();
        assert!(tests.rows().all(|row| reloaded.score(row) == fitted.score(row)));
        // The third input is noise.
        let effects = fitted.effects(&[2.0, 0.0, 2.0]);
        assert!(effects[0] > 2.0 * effects[2].abs(), "{classifier:?}: {effects:?}");
    }
}

#[test]
fn one_class_or_separate_classes_give_finite_scores() {
    let inputs: Vec<_> = (0..60).map(|step| f64::from(step) / 30.0 - 1.0).collect();
    for labels in [vec![false; 60], inputs.iter().map(|&input| input > 0.0).collect()] {
        for classifier in Classifier::ALL {
            let fitted = classifier.fit(&Examples::new(1, inputs.clone(), labels.clone()), &mut rng(0, 0));
            let (low, high) = (fitted.score(&[-0.9]), fitted.score(&[0.9]));
            assert!(
                low.is_finite() && high.is_finite() && low < 0.0 && (high > 0.0) == labels[59],
                "{classifier:?}"
            );
        }
    }
}

#[test]
fn metrics_are_those_of_scikit_learn_even_with_ties() {
    let metrics = Metrics::new(&reference::<Vec<f64>>("/scores"), reference_rows().1.labels(), 0.0);
    let metrics = serde_json::to_value(metrics).unwrap();
    for (name, expected) in reference::<HashMap<String, f64>>("/metrics") {
        assert!((metrics[&name].as_f64().unwrap() - expected).abs() < 1e-12, "{name}: {metrics}");
    }
}

#[test]
fn folds_share_out_the_rarer_class_evenly() {
    let (examples, _) = reference_rows();
    for folding in [Folding::Stratified, Folding::Blocked] {
        let folds = folding.assign(examples.labels(), 10, &mut rng(0, 0));
        let is_even = |label| {
            let rows = examples.class(label);
            (0..10).all(|fold| {
                rows.iter().filter(|&&row| folds[row] == fold).count().abs_diff(rows.len() / 10) <= 1
            })
        };
        assert!(is_even(true) && (folding == Folding::Blocked || is_even(false)));
        assert_eq!(folds.is_sorted(), folding == Folding::Blocked);
    }
}

#[test]
fn calibration_undoes_a_distortion_and_ignores_backward_scores() {
    let mut rng = rng(0, 0);
    let truths: Vec<f64> = (0..20_000).map(|_| rng.random_range(-5.0..1.0)).collect();
    let labels: Vec<_> = truths.iter().map(|&truth| rng.random_bool(sigmoid(truth))).collect();
    let fit =
        |distort: fn(&f64) -> f64| Calibration::fit(&truths.iter().map(distort).collect::<Vec<_>>(), &labels);
    let (inflated, backward) = (fit(|truth| 3.0 * truth + 2.0), fit(|truth| -truth));
    let rate = stats::mean(labels.iter().map(|&label| label.into())).unwrap();
    for truth in [-4.0, -2.0, 0.0] {
        assert!((inflated.probability(3.0 * truth + 2.0) - sigmoid(truth)).abs() < 0.015);
        assert!((backward.probability(truth) - rate).abs() < 1e-6);
    }
}

#[test]
fn profit_follows_the_formula_and_breaks_even_at_the_threshold() {
    let counts = Confusion { true_positives: 7, false_positives: 10, true_negatives: 90, false_negatives: 3 };
    // (0.2 * 90 - 1.25 * 0.8 * 3) / (0.2 * 100)
    assert!((Terms::default().profit_ratio(counts).unwrap() - 0.75).abs() < 1e-12);
    assert_eq!(Terms::scenarios().count(), 9);
    assert!(Terms::scenarios().all(|terms| terms.expected_profit(terms.threshold()).abs() < 1e-12));
}
