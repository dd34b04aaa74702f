//! Segments: the clusters of a sample, kept as centroids so that new data can be matched to them.

use std::collections::BTreeMap;

use ndarray::Axis;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Result, refuse};
use crate::extraction::efection::{self, LARGEST_SHARE, Search};
use crate::extraction::filter::{self, Dropped};
use crate::extraction::sample::{Attribute, MOST_CLUSTERS, Sample, points};
use crate::extraction::scaler::Scaler;
use crate::extraction::{label, sequal};
use crate::ml::cluster::{Clusterer, Sweep};
use crate::ml::points::{Clustering, Points, distance, nearest};
use crate::ml::{scores, stats};
use crate::progress::Share;

const DEFAULT_SEGMENTS: usize = 6;
/// A cluster with less of the sample has too little to train on, and joins its neighbours.
const SMALLEST_SHARE: f64 = 0.01;
const RADIUS_QUANTILE: f64 = 0.99;
/// In standard deviations. Without a floor, a segment of one repeated value would match nothing else.
const LEAST_RADIUS: f64 = 0.25;

/// A request's `max_segments`, checked, or the default.
pub fn most(asked: Option<usize>) -> Result<usize> {
    match asked.unwrap_or(DEFAULT_SEGMENTS) {
        most @ 1..=MOST_CLUSTERS => Ok(most),
        _ => refuse!(InvalidField, "`max_segments` must be from 1 to {MOST_CLUSTERS}"),
    }
}

/// What picks the attributes to cluster on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Selector {
    /// One attribute, with k-means.
    #[default]
    Sequal,
    /// One or several attributes, and the clustering method.
    Efection,
    /// Every attribute that passes the filter, with k-means.
    All,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Segment {
    /// It stays the same across retraining, where the pattern does.
    pub id: usize,
    pub label: String,
    /// The centre in the attributes' own units; null where an attribute is unknown.
    pub centroid: BTreeMap<String, Option<f64>>,
    /// The centre in the scaled space, where distances are measured.
    pub scaled_centroid: Vec<f64>,
    /// Data farther than this from the centroid is unmatched.
    pub radius: f64,
    /// Its share of the records or windows.
    pub share: f64,
}

/// With no attributes, there is one segment that holds everything.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Segmentation {
    pub attributes: Vec<String>,
    scalers: Vec<Scaler>,
    pub method: Option<Clusterer>,
    pub segments: Vec<Segment>,
    pub dropped: Vec<Dropped>,
    pub given: Option<Given>,
}

/// Segments that a column of text defines, in place of clustering.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Given {
    pub column: String,
    /// Each has a segment, and all other values share the one after.
    values: Vec<String>,
}

impl Given {
    pub fn segment(&self, value: Option<&str>) -> usize {
        self.values.iter().position(|known| Some(known.as_str()) == value).unwrap_or(self.values.len())
    }
}

/// The stored segment nearest to an incoming centroid.
#[derive(Debug, Clone, Copy)]
pub struct Match {
    /// Its place among the segments.
    pub segment: usize,
    pub distance: f64,
    /// Whether it lies within that segment's radius.
    pub matched: bool,
}

impl Segmentation {
    /// Filters the sample, picks attributes, and clusters them into at most `most` segments.
    pub fn find(
        mut sample: Sample,
        selector: Selector,
        most: usize,
        seed: u64,
        share: Share,
    ) -> Result<Self> {
        let (dropped, counts) = (filter::apply(&mut sample), (2..=most).collect::<Vec<_>>());
        let search = Search { methods: &Clusterer::ALL, counts: &counts, most_attributes: 3, seed };
        let best = match selector {
            Selector::Efection => efection::search(&sample, &search, share)?.best,
            _ => share.done().map(|()| None)?,
        };
        let names = match (&best, selector) {
            (Some(best), _) => best.attributes.clone(),
            (None, Selector::All) => {
                sample.attributes.iter().map(|attribute| attribute.name.clone()).collect()
            }
            (None, _) => sequal::rank(&sample).into_iter().take(1).map(|top| top.attribute).collect(),
        };
        let attributes: Vec<_> =
            sample.attributes.iter().filter(|attribute| names.contains(&attribute.name)).collect();
        if attributes.is_empty() {
            return Ok(Self::whole(dropped));
        }
        let (points, method) =
            (points(&attributes), best.as_ref().map_or(Clusterer::KMeans, |best| best.method));
        let merit = |clustering: &Clustering| match &best {
            Some(best) => -(scores::davies_bouldin(&points, clustering) - best.davies_bouldin).abs(),
            // The clearest, among the balanced ones if there are any.
            None => {
                scores::sampled_silhouette(&points, clustering)
                    + 2.0 * f64::from(clustering.largest_share() <= LARGEST_SHARE)
            }
        };
        let options = Sweep::new(&points, &counts, seed)
            .run(method)
            .into_iter()
            .map(|clustering| (merit(&clustering), clustering));
        let Some((_, clustering)) = options.max_by(|a, b| a.0.total_cmp(&b.0)) else {
            return Ok(Self::whole(dropped));
        };
        Ok(Self {
            segments: describe(&attributes, &points, &absorb_small(&points, &clustering)),
            scalers: attributes.iter().map(|attribute| attribute.scaler.clone()).collect(),
            attributes: names,
            method: Some(method),
            dropped,
            given: None,
        })
    }

    /// Gives each segment the id of the earlier one with the same pattern, and the others ids never seen there.
    pub fn inherit_ids(&mut self, earlier: &[Segment]) {
        let mut pairs = Vec::new();
        for (index, segment) in self.segments.iter().enumerate() {
            for old in earlier.iter().filter(|old| old.centroid.keys().eq(segment.centroid.keys())) {
                let centroid: Vec<_> =
                    self.scale(self.attributes.iter().map(|name| old.centroid[name])).collect();
                let apart = distance(&centroid, &segment.scaled_centroid);
                let same = if self.attributes.is_empty() {
                    old.label == segment.label
                } else {
                    apart <= segment.radius
                };
                pairs.extend(same.then_some((apart, index, old.id)));
            }
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ids = vec![None; self.segments.len()];
        for (_, index, id) in pairs {
            if ids[index].is_none() && !ids.contains(&Some(id)) {
                ids[index] = Some(id);
            }
        }
        let mut unused = earlier.iter().map(|old| old.id + 1).max().unwrap_or(0)..;
        self.segments
            .iter_mut()
            .zip(ids)
            .for_each(|(segment, id)| segment.id = id.or_else(|| unused.next()).unwrap_or_default());
    }

    /// `values` are a column's values with their shares of the records, from the most important.
    pub fn given(column: &str, mut values: Vec<(String, f64)>, most: usize) -> Self {
        values.truncate(most - 1);
        let rest = (1.0 - values.iter().map(|(_, share)| share).sum::<f64>()).max(0.0);
        let labels = values.iter().map(|(value, share)| (format!("{column} {value}"), *share));
        let labels: Vec<_> = labels.chain([(format!("any other {column}"), rest)]).collect();
        let given =
            Given { column: column.into(), values: values.into_iter().map(|(value, _)| value).collect() };
        Self { given: Some(given), ..Self::labelled(labels) }
    }

    fn whole(dropped: Vec<Dropped>) -> Self {
        Self { dropped, ..Self::labelled(vec![("everything".into(), 1.0)]) }
    }

    fn labelled(labels: Vec<(String, f64)>) -> Self {
        let segment = |(id, (label, share))| Segment {
            id,
            label,
            centroid: BTreeMap::new(),
            scaled_centroid: Vec::new(),
            radius: LEAST_RADIUS,
            share,
        };
        let (attributes, scalers, dropped) = Default::default();
        Self {
            segments: labels.into_iter().enumerate().map(segment).collect(),
            attributes,
            scalers,
            dropped,
            method: None,
            given: None,
        }
    }

    /// Puts attribute values, in the order of `attributes`, into the scaled space.
    pub fn scale(&self, values: impl Iterator<Item = Option<f64>>) -> impl Iterator<Item = f64> {
        self.scalers.iter().zip(values).map(|(scaler, value)| scaler.scale(value))
    }

    pub fn nearest(&self, point: &[f64]) -> Match {
        let (segment, squared) =
            nearest(point, self.segments.iter().map(|segment| segment.scaled_centroid.as_slice()));
        Match { segment, distance: squared.sqrt(), matched: squared.sqrt() <= self.segments[segment].radius }
    }
}

/// Also makes every point belong to its nearest centroid, which is how incoming data is assigned.
fn absorb_small(points: &Points, clustering: &Clustering) -> Clustering {
    let large: Vec<_> = (0..clustering.count())
        .filter(|&c| clustering.sizes[c] >= SMALLEST_SHARE * points.total_weight())
        .collect();
    Clustering::around(points, clustering.centroids.select(Axis(0), &large).as_standard_layout().view())
}

fn describe(attributes: &[&Attribute], points: &Points, clustering: &Clustering) -> Vec<Segment> {
    let segment = |(id, centre): (usize, &[f64])| {
        let rows: Vec<_> =
            (0..points.of_row.len()).filter(|&row| clustering.labels[points.of_row[row]] == id).collect();
        let distances =
            stats::sorted(rows.iter().map(|&row| distance(points.get(points.of_row[row]), centre)));
        let (mut words, mut centroid) = (Vec::new(), BTreeMap::new());
        for attribute in attributes {
            let values: Vec<_> = rows.iter().map(|&row| attribute.values[row]).collect();
            let known =
                rows.iter().filter(|&&row| attribute.values[row].is_some()).map(|&row| attribute.scaled[row]);
            words.push(label::describe(&attribute.name, &values));
            centroid.insert(
                attribute.name.clone(),
                stats::mean(known).map(|mean| attribute.scaler.unscale(mean)),
            );
        }
        Segment {
            id,
            label: words.join(", "),
            centroid,
            scaled_centroid: centre.to_vec(),
            radius: radius(&distances),
            share: clustering.sizes[id] / points.total_weight(),
        }
    };
    clustering.centroids().enumerate().map(segment).collect()
}

/// A high quantile of sorted distances. Outliers are left out first, or a few would hide each other.
fn radius(distances: &[f64]) -> f64 {
    let bound = 3.0 * stats::quantile(distances, 0.9).unwrap_or(0.0).max(LEAST_RADIUS);
    let members = &distances[..distances.partition_point(|&distance| distance <= bound)];
    stats::quantile(members, RADIUS_QUANTILE).unwrap_or(0.0).max(LEAST_RADIUS)
}
