//! EFection: searches sets of attributes, clustering methods and cluster counts by the Davies-Bouldin index.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::Result;
use crate::extraction::sample::{Attribute, Sample, points};
use crate::extraction::sequal;
use crate::ml::agreement::{Agreement, entropy};
use crate::ml::cluster::{Clusterer, Sweep};
use crate::ml::points::{Clustering, Points};
use crate::ml::scores;
use crate::progress::Share;

const RELATED_R_SQUARED: f64 = 0.5;
/// The index nears zero on one giant cluster with outliers, so such a clustering cannot win.
pub const LARGEST_SHARE: f64 = 0.8;
/// A clustering competes only if it is nearly as detailed as any of the same attributes.
const LEAST_DETAIL: f64 = 0.9;
/// Subsets grow as a power of the related attributes, so only those of the strongest pairs are combined.
const MOST_RELATED: usize = 8;

pub struct Search<'a> {
    pub methods: &'a [Clusterer],
    pub counts: &'a [usize],
    pub most_attributes: usize,
    pub seed: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Pair {
    pub attributes: [String; 2],
    pub r_squared: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub attributes: Vec<String>,
    pub method: Clusterer,
    pub clusters: usize,
    /// Lower is better.
    pub davies_bouldin: f64,
    /// Higher is better.
    pub calinski_harabasz: f64,
    /// How many equal clusters would be as varied as these.
    pub effective_clusters: f64,
    /// How well it recovers the users, where the trace has them. It plays no part in the choice.
    pub users: Option<Agreement>,
    /// The share of the sample in the largest cluster.
    pub largest_share: f64,
    /// Whether it passes the guards against clusterings that the index flatters.
    pub eligible: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Efection {
    /// The pairs of attributes with R² over 0.5, after scaling.
    pub related: Vec<Pair>,
    /// The eligible candidate with the lowest index.
    pub best: Option<Candidate>,
    /// Every candidate: the eligible first, each from the lowest index.
    pub candidates: Vec<Candidate>,
}

pub fn search(sample: &Sample, search: &Search, share: Share) -> Result<Efection> {
    let attributes = &sample.attributes;
    let related = related_pairs(attributes);
    let mut linked = Vec::new();
    for name in related.iter().flat_map(|pair| &pair.attributes) {
        linked.extend((linked.len() < MOST_RELATED && !linked.contains(&name)).then_some(name));
    }
    let mut sets: Vec<Vec<&Attribute>> = Vec::new();
    for attribute in attributes {
        if linked.contains(&&attribute.name) {
            let open = sets
                .iter()
                .filter(|set| set.len() < search.most_attributes && linked.contains(&&set[0].name));
            sets.extend(open.map(|set| [set, &[attribute][..]].concat()).collect::<Vec<_>>());
        }
        sets.push(vec![attribute]);
    }
    let assessed = sets.par_iter().map(|set| assess(set, sample, search, share.one_of(sets.len())));
    let mut candidates = assessed.collect::<Result<Vec<_>>>()?.concat();
    // The index is near zero for any few-valued attribute, so it cannot say which attribute matters. SeQual can.
    let top = sequal::rank(sample).into_iter().next().map(|top| top.attribute).unwrap_or_default();
    candidates.iter_mut().for_each(|candidate| candidate.eligible &= candidate.attributes.contains(&top));
    candidates
        .sort_by(|a, b| b.eligible.cmp(&a.eligible).then(a.davies_bouldin.total_cmp(&b.davies_bouldin)));
    Ok(Efection { related, best: candidates.first().filter(|best| best.eligible).cloned(), candidates })
}

/// The strongest pair comes first.
fn related_pairs(attributes: &[Attribute]) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for (index, a) in attributes.iter().enumerate() {
        for b in &attributes[index + 1..] {
            pairs.push(Pair { attributes: [a.name.clone(), b.name.clone()], r_squared: a.r_squared(b) });
        }
    }
    pairs.retain(|pair| pair.r_squared > RELATED_R_SQUARED);
    pairs.sort_by(|a, b| b.r_squared.total_cmp(&a.r_squared));
    pairs
}

fn assess(set: &[&Attribute], sample: &Sample, search: &Search, share: Share) -> Result<Vec<Candidate>> {
    let points = points(set);
    let sweep = Sweep::new(&points, search.counts, search.seed);
    let mut candidates = Vec::new();
    for &method in search.methods {
        candidates.extend(
            sweep
                .run(method)
                .iter()
                .map(|clustering| Candidate::new(set, method, &points, clustering, sample)),
        );
        share.one_of(search.methods.len()).done()?;
    }
    let finest = candidates.iter().map(|candidate| candidate.effective_clusters).fold(0.0, f64::max);
    candidates
        .iter_mut()
        .for_each(|candidate| candidate.eligible &= candidate.effective_clusters >= LEAST_DETAIL * finest);
    Ok(candidates)
}

impl Candidate {
    pub(super) fn new(
        set: &[&Attribute],
        method: Clusterer,
        points: &Points,
        clustering: &Clustering,
        sample: &Sample,
    ) -> Self {
        Self {
            attributes: set.iter().map(|attribute| attribute.name.clone()).collect(),
            method,
            clusters: clustering.count(),
            davies_bouldin: scores::davies_bouldin(points, clustering),
            calinski_harabasz: scores::calinski_harabasz(points, clustering),
            effective_clusters: entropy(&clustering.sizes).exp(),
            users: sample.recovery(points, clustering),
            largest_share: clustering.largest_share(),
            eligible: clustering.largest_share() <= LARGEST_SHARE,
        }
    }
}
