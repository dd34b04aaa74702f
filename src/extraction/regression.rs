//! Predicts one attribute of a job from its others, by linear regression, by SVR, and by whichever of the two
//! did better on earlier jobs. The folds run forward in time, and all choices are made within each one's past.

use std::ops::Range;

use rayon::prelude::*;
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Result, quoted, refuse};
use crate::extraction::sample::Attribute;
use crate::extraction::scaler::Scaler;
use crate::ml::regress::Rows;
use crate::ml::regress::linear::Linear;
use crate::ml::regress::svr::Svr;
use crate::ml::stats;
use crate::progress::Share;

const FOLDS: usize = 5;
const LEAST_RECORDS: usize = 120;
/// Subsets are searched whole, so only this many attributes, those most correlated with the target, take part.
const MOST_ATTRIBUTES: usize = 5;
/// The rows that each candidate is fitted on during the search.
const SEARCH_ROWS: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Regressor {
    Linear,
    Svr,
}

/// Root mean squared errors on the logarithm of the target, in its standard deviations.
#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = RegressionErrors)]
pub struct Errors {
    /// The baseline: the mean of the earlier jobs.
    pub mean: f64,
    pub linear: f64,
    pub svr: f64,
    /// Whichever did better on earlier jobs.
    pub flexible: f64,
    /// Whichever did better on the test jobs themselves. It is no predictor, and shows only what choosing could gain.
    pub hindsight: f64,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Fold {
    pub linear_attributes: Vec<String>,
    pub svr_attributes: Vec<String>,
    pub chosen: Regressor,
    pub errors: Errors,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Regression {
    pub target: String,
    /// The mean over the folds.
    pub errors: Errors,
    pub folds: Vec<Fold>,
}

/// The attributes' values are in order of submit.
pub fn run(target: &Attribute, attributes: &[Attribute], share: Share) -> Result<Regression> {
    let known: Vec<_> = (0..target.values.len()).filter(|&row| target.values[row].is_some()).collect();
    if known.len() < LEAST_RECORDS || attributes.is_empty() {
        refuse!(
            NotEnoughData,
            "this needs {LEAST_RECORDS} records with {} and another attribute that varies, and the sample has {} and {}",
            quoted(&target.name),
            known.len(),
            attributes.len()
        );
    }
    let edge = |fold: usize| fold * known.len() / (FOLDS + 1);
    let fold = |fold: usize| {
        share.one_of(FOLDS).done()?;
        Ok(assess(target, attributes, &known[..edge(fold + 1)], edge(fold)))
    };
    let folds = (1..=FOLDS).into_par_iter().map(fold).collect::<Result<Vec<_>>>()?;
    let mean =
        |error: fn(&Errors) -> f64| folds.iter().map(|fold| error(&fold.errors)).sum::<f64>() / FOLDS as f64;
    let errors = Errors {
        mean: mean(|errors| errors.mean),
        linear: mean(|errors| errors.linear),
        svr: mean(|errors| errors.svr),
        flexible: mean(|errors| errors.flexible),
        hindsight: mean(|errors| errors.hindsight),
    };
    Ok(Regression { target: target.name.clone(), errors, folds })
}

/// Learns from the first `earlier` of some records, and is scored on the rest.
fn assess(target: &Attribute, attributes: &[Attribute], records: &[usize], earlier: usize) -> Fold {
    let scaled = |attribute: &Attribute| {
        let values: Vec<_> = records.iter().map(|&row| attribute.values[row]).collect();
        let scaler = Scaler::fit(&values[..earlier]);
        values.into_iter().map(|value| scaler.scale(value)).collect::<Vec<_>>()
    };
    let targets = scaled(target);
    let mut columns: Vec<_> =
        attributes.iter().map(|attribute| (&attribute.name, scaled(attribute))).collect();
    let strength = |values: &[f64]| {
        stats::correlation((0..earlier).map(|row| (values[row], targets[row]))).unwrap_or(0.0).abs()
    };
    columns.sort_by(|a, b| strength(&b.1).total_cmp(&strength(&a.1)));
    columns.truncate(MOST_ATTRIBUTES);
    let mut rows = Rows::new(columns.len());
    (0..records.len()).for_each(|row| rows.push(columns.iter().map(|(_, values)| values[row]), targets[row]));

    let inner = earlier * 3 / 4;
    let [linear, svr] = [Regressor::Linear, Regressor::Svr].map(|regressor| {
        let subsets = (1..1_usize << columns.len())
            .map(|bits| (0..columns.len()).filter(|column| bits >> column & 1 == 1).collect::<Vec<_>>());
        let tried = subsets
            .map(|subset| (error(regressor, &rows, &subset, 0..inner, inner..earlier, SEARCH_ROWS), subset));
        let (searched, subset) = tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is an attribute");
        let tested = error(regressor, &rows, &subset, 0..earlier, earlier..records.len(), usize::MAX);
        (searched, tested, subset.iter().map(|&column| columns[column].0.clone()).collect())
    });
    let (chosen, flexible) =
        if linear.0 <= svr.0 { (Regressor::Linear, linear.1) } else { (Regressor::Svr, svr.1) };
    let mean = root_mean_square(targets[earlier..].iter().copied());
    let errors = Errors { mean, linear: linear.1, svr: svr.1, flexible, hindsight: linear.1.min(svr.1) };
    Fold { linear_attributes: linear.2, svr_attributes: svr.2, chosen, errors }
}

/// Fits on at most `most` of some rows, and scores on at most that many others.
fn error(
    regressor: Regressor,
    rows: &Rows,
    columns: &[usize],
    train: Range<usize>,
    test: Range<usize>,
    most: usize,
) -> f64 {
    let [train, test] = [train, test]
        .map(|range| rows.select(range.clone().step_by(range.len().div_ceil(most).max(1)), columns));
    let errors = |predict: &dyn Fn(&[f64]) -> Option<f64>| {
        root_mean_square((0..test.len()).map(|row| predict(test.row(row)).unwrap_or(0.0) - test.targets[row]))
    };
    match regressor {
        Regressor::Linear => {
            let linear = Linear::fit(&train);
            errors(&|row| Some(linear.as_ref()?.predict(row.iter().copied())))
        }
        Regressor::Svr => {
            let svr = Svr::fit(&train);
            errors(&|row| Some(svr.as_ref()?.predict(row)))
        }
    }
}

fn root_mean_square(errors: impl Iterator<Item = f64>) -> f64 {
    stats::mean(errors.map(|error| error * error)).unwrap_or(0.0).sqrt()
}
