//! What a trace's attributes look like, and whether it suits these methods.

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::extraction::filter::{self, MOST_COMMON_SHARE};
use crate::extraction::population::Population;
use crate::extraction::sample::{Attribute, Sample, points};
use crate::ml::regress::stationarity::{STATIONARY_BELOW, dickey_fuller};
use crate::ml::stats;

/// The ranges that the thesis found among the logs on which SeQual did well.
const USUAL_VARIATION: std::ops::RangeInclusive<f64> = -2.0..=8.5;
const USUAL_SKEWNESS: std::ops::RangeInclusive<f64> = -1.8..=33.1;
/// Past this out-of-range level, the thesis does not recommend SeQual.
const WORST_LEVEL: f64 = 30.0;
const BUSIEST: usize = 50;
/// The series that are tested, and their steps.
const TESTED: (usize, usize) = (50, 5000);

#[derive(Debug, Serialize, ToSchema)]
pub struct AttributeProfile {
    pub attribute: String,
    pub distinct: usize,
    /// The share of the sample with the commonest value. Unknown counts as a value.
    pub commonest_share: f64,
    pub coefficient_of_variation: Option<f64>,
    pub skewness: Option<f64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Profile {
    pub attributes: Vec<AttributeProfile>,
    /// Between the scaled attributes, in their order.
    pub r_squared: Vec<Vec<f64>>,
    /// In percent: the coefficients of variation and skewnesses that are out of the usual range.
    pub out_of_range_level: f64,
    /// The share of the sample from the 50 busiest users.
    pub busiest_users_share: Option<f64>,
    /// The median augmented Dickey-Fuller statistic of the target's series. Under -2.86 is stationary.
    pub dickey_fuller: Option<f64>,
    pub stationary: Option<bool>,
    pub suitable: bool,
    pub verdict: String,
}

fn describe(attribute: &Attribute) -> AttributeProfile {
    let known = attribute.values.iter().flatten().copied();
    let moments = stats::mean_and_deviation(known.clone()).filter(|(_, deviation)| *deviation > 0.0);
    AttributeProfile {
        attribute: attribute.name.clone(),
        distinct: points(&[attribute]).len(),
        commonest_share: filter::commonest_share(attribute),
        coefficient_of_variation: moments
            .map(|(mean, deviation)| deviation / mean)
            .filter(|ratio| ratio.is_finite()),
        skewness: moments.and_then(|(mean, deviation)| {
            stats::mean(known.map(|value| ((value - mean) / deviation).powi(3)))
        }),
    }
}

pub fn of(sample: &Sample, population: &Population) -> Result<Profile> {
    let attributes: Vec<_> = sample.attributes.iter().map(describe).collect();
    let usable: Vec<_> =
        attributes.iter().filter(|attribute| attribute.commonest_share <= MOST_COMMON_SHARE).collect();
    let unusual = |attribute: &&AttributeProfile| {
        usize::from(attribute.coefficient_of_variation.is_some_and(|value| !USUAL_VARIATION.contains(&value)))
            + usize::from(attribute.skewness.is_some_and(|value| !USUAL_SKEWNESS.contains(&value)))
    };
    let out_of_range_level =
        50.0 * usable.iter().map(unusual).sum::<usize>() as f64 / usable.len().max(1) as f64;

    let mut counts = vec![0_usize; sample.users.iter().flatten().max().map_or(0, |last| last + 1)];
    sample.users.iter().flatten().for_each(|&user| counts[user] += 1);
    counts.sort_unstable_by(|a, b| b.cmp(a));
    let busiest = counts.iter().take(BUSIEST).sum::<usize>() as f64 / counts.iter().sum::<usize>() as f64;

    let statistics = population.series(TESTED.0, TESTED.1)?.into_iter().filter_map(|series| {
        let (mean, deviation) = stats::mean_and_deviation(series.values())?;
        dickey_fuller(
            &series
                .iter()
                .map(|value| value.map_or(f64::NAN, |value| (value - mean) / deviation))
                .collect::<Vec<_>>(),
        )
    });
    let dickey_fuller = stats::quantile(&stats::sorted(statistics), 0.5);
    let stationary = dickey_fuller.map(|statistic| statistic < STATIONARY_BELOW);

    let (suitable, patterns) = match usable.len() {
        0 => (false, "No attribute varies enough to cluster on, so a model will have a single network.".into()),
        _ if out_of_range_level > WORST_LEVEL => {
            (false, "A few extreme values dominate its attributes, so the ranking is unreliable: choose `attributes` yourself.".into())
        }
        count => (true, format!("It suits these methods: {count} of its attributes vary enough to cluster on.")),
    };
    let drift = if stationary == Some(false) {
        " Its load wanders from level to level, so trust short horizons most."
    } else {
        ""
    };
    let r_squared = sample
        .attributes
        .iter()
        .map(|a| sample.attributes.iter().map(|b| a.r_squared(b)).collect())
        .collect();
    let (busiest_users_share, verdict) = (Some(busiest).filter(|share| share.is_finite()), patterns + drift);
    Ok(Profile {
        attributes,
        r_squared,
        out_of_range_level,
        busiest_users_share,
        dickey_fuller,
        stationary,
        suitable,
        verdict,
    })
}
