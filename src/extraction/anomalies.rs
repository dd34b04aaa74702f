//! Records or series that fit no segment, and the attribute that puts them there.

use serde::Serialize;
use utoipa::ToSchema;

use crate::error::Result;
use crate::extraction::population::Population;
use crate::extraction::segments::{Segment, Segmentation};
use crate::trace::time::Time;

/// An anomaly is this many radii from every centroid.
const FAR: f64 = 1.5;
const SHOWN: usize = 100;

#[derive(Debug, Serialize, ToSchema)]
pub struct Anomaly {
    /// The record's `job_id`, or the series.
    pub id: String,
    pub time: Time,
    /// The record's user, or the series.
    pub owner: Option<String>,
    /// The segment that it comes nearest to fitting, and how many of its radii away it is.
    pub segment: String,
    pub radii: f64,
    /// The attribute on which it is farthest from that segment, its value, and the segment's centre.
    pub attribute: String,
    pub value: Option<f64>,
    pub usual: Option<f64>,
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Anomalies {
    /// How many records or windows were examined, and how many fit no segment.
    pub examined: usize,
    pub count: usize,
    /// The farthest 100. A series appears once, with its farthest window.
    pub anomalies: Vec<Anomaly>,
}

pub fn find(population: &Population, segmentation: &Segmentation) -> Result<Anomalies> {
    let (mut found, mut point) = (Anomalies::default(), Vec::new());
    let by_series = population.trace.log().is_none();
    let keep_farthest = |anomalies: &mut Vec<Anomaly>| {
        anomalies.sort_by(|a, b| b.radii.total_cmp(&a.radii));
        let mut seen = std::collections::HashSet::new();
        anomalies.retain(|anomaly| !by_series || seen.insert(anomaly.id.clone()));
        anomalies.truncate(SHOWN);
    };
    population.each(&segmentation.attributes, |item| {
        found.examined += 1;
        point.splice(.., segmentation.scale(item.values.iter().copied()));
        // A job that has not ended yet is no anomaly for lacking a run time.
        let gap = |segment: &Segment, axis: usize| {
            item.values[axis].map_or(0.0, |_| (point[axis] - segment.scaled_centroid[axis]).powi(2))
        };
        let radii =
            |segment| (0..point.len()).map(|axis| gap(segment, axis)).sum::<f64>().sqrt() / segment.radius;
        let nearest = segmentation
            .segments
            .iter()
            .map(|segment| (radii(segment), segment))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((radii, segment)) = nearest.filter(|(radii, _)| *radii > FAR)
            && let Some(axis) = (0..point.len()).max_by(|&a, &b| gap(segment, a).total_cmp(&gap(segment, b)))
        {
            let attribute = segmentation.attributes[axis].clone();
            let (id, time, owner) = (item.id.into(), Time(item.time), item.owner.map(String::from));
            let (value, usual) = (item.values[axis], segment.centroid[&attribute]);
            found.anomalies.push(Anomaly {
                id,
                time,
                owner,
                segment: segment.label.clone(),
                radii,
                attribute,
                value,
                usual,
            });
            found.count += 1;
        }
        if found.anomalies.len() > 10 * SHOWN {
            keep_farthest(&mut found.anomalies);
        }
        Ok(())
    })?;
    keep_farthest(&mut found.anomalies);
    Ok(found)
}
