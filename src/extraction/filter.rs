//! Drops the attributes that are too uniform to cluster on.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::extraction::sample::{Attribute, Sample, points};

pub const MOST_COMMON_SHARE: f64 = 0.8;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Dropped {
    pub attribute: String,
    pub reason: String,
}

/// The share of rows with the commonest value. Unknown counts as a value.
pub fn commonest_share(attribute: &Attribute) -> f64 {
    let points = points(&[attribute]);
    points.weights.iter().copied().reduce(f64::max).map_or(1.0, |most| most / points.total_weight())
}

pub fn apply(sample: &mut Sample) -> Vec<Dropped> {
    let (mut kept, mut dropped) = (Vec::new(), Vec::new());
    for attribute in sample.attributes.drain(..) {
        match commonest_share(&attribute) {
            share if share > MOST_COMMON_SHARE => {
                let reason = format!("{:.0}% of the sample has one value, or none", 100.0 * share);
                dropped.push(Dropped { attribute: attribute.name, reason });
            }
            _ => kept.push(attribute),
        }
    }
    sample.attributes = kept;
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attribute_is_dropped_only_above_four_fifths_and_unknown_counts_as_a_value() {
        let attribute = |name, same, value| {
            Attribute::new(
                name,
                (0..100).map(|row| if row < same { value } else { Some(f64::from(row)) }).collect(),
            )
        };
        let mut sample = Sample {
            attributes: vec![
                attribute("at", 80, Some(1.0)),
                attribute("over", 81, Some(1.0)),
                attribute("unknown", 81, None),
            ],
            users: Vec::new(),
        };
        let dropped = apply(&mut sample);
        assert_eq!(sample.attributes.iter().map(|kept| &kept.name).collect::<Vec<_>>(), ["at"]);
        assert_eq!(dropped.iter().map(|dropped| &dropped.attribute).collect::<Vec<_>>(), ["over", "unknown"]);
    }
}
