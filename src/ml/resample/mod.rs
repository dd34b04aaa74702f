//! Resamplers, which change the balance of two classes. Only training rows may pass through one.
//!
//! The numbers of neighbours, and the choices that the literature leaves open, are imbalanced-learn's.

pub mod cleaning;
mod kd_tree;
mod near_miss;
mod smote;

use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ml::Rng;
use crate::ml::classify::Examples;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Resampler {
    None,
    RandomUnder,
    RandomOver,
    Smote,
    #[serde(rename = "borderline-1")]
    Borderline1,
    #[serde(rename = "borderline-2")]
    Borderline2,
    Adasyn,
    #[serde(rename = "near-miss-1")]
    NearMiss1,
    #[serde(rename = "near-miss-2")]
    NearMiss2,
    #[serde(rename = "near-miss-3")]
    NearMiss3,
    OneSidedSelection,
    SmoteTomek,
    SmoteEnn,
}

impl Resampler {
    pub const ALL: [Self; 13] = [
        Self::None,
        Self::RandomUnder,
        Self::RandomOver,
        Self::Smote,
        Self::Borderline1,
        Self::Borderline2,
        Self::Adasyn,
        Self::NearMiss1,
        Self::NearMiss2,
        Self::NearMiss3,
        Self::OneSidedSelection,
        Self::SmoteTomek,
        Self::SmoteEnn,
    ];

    /// Whether it looks for neighbours, which among many inputs takes time that grows with the rows squared.
    pub fn searches(self) -> bool {
        !matches!(self, Self::None | Self::RandomUnder | Self::RandomOver)
    }

    /// The rows that are kept stay in order, and new ones follow them. No class is ever emptied.
    pub fn apply(self, examples: &Examples, rng: &mut Rng) -> Examples {
        let classes = Classes::of(examples);
        let Classes { minority, majority, .. } = &classes;
        match self {
            _ if minority.len() < 2 || examples.width() == 0 => examples.clone(),
            Self::None => examples.clone(),
            Self::RandomUnder => classes.keeping(majority.sample(rng, minority.len()).copied()),
            Self::RandomOver => {
                let copies = (0..classes.shortfall()).filter_map(|_| minority.choose(rng).copied());
                examples.select((0..examples.len()).chain(copies))
            }
            Self::Smote => smote::plain(&classes, rng),
            Self::Borderline1 => smote::borderline(&classes, minority, rng),
            Self::Borderline2 => smote::borderline(&classes, &every_row(examples), rng),
            Self::Adasyn => smote::adasyn(&classes, rng),
            Self::NearMiss1 => classes.keeping(near_miss::first(&classes)),
            Self::NearMiss2 => classes.keeping(near_miss::second(&classes)),
            Self::NearMiss3 => classes.keeping(near_miss::third(&classes)),
            Self::OneSidedSelection => cleaning::one_sided_selection(&classes, rng),
            Self::SmoteTomek => cleaning::without_tomek_links(&smote::plain(&classes, rng), None),
            Self::SmoteEnn => cleaning::edited(&smote::plain(&classes, rng)),
        }
    }
}

/// Rows, told apart by the size of their class.
struct Classes<'a> {
    examples: &'a Examples,
    /// The minority's label.
    rare: bool,
    minority: Vec<usize>,
    majority: Vec<usize>,
}

impl<'a> Classes<'a> {
    fn of(examples: &'a Examples) -> Self {
        let rare = 2 * examples.class(true).len() <= examples.len();
        Self { examples, rare, minority: examples.class(rare), majority: examples.class(!rare) }
    }

    fn shortfall(&self) -> usize {
        self.majority.len() - self.minority.len()
    }

    fn is_rare(&self, row: usize) -> bool {
        self.examples.labels()[row] == self.rare
    }

    /// The whole minority, with some of the majority.
    fn keeping(&self, majority: impl IntoIterator<Item = usize>) -> Examples {
        let mut rows: Vec<_> = self.minority.iter().copied().chain(majority).collect();
        rows.sort_unstable();
        self.examples.select(rows)
    }
}

fn every_row(examples: &Examples) -> Vec<usize> {
    (0..examples.len()).collect()
}
