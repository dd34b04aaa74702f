//! SMOTE and its variants, which make new minority rows on the lines between neighbours.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::kd_tree::{Neighbour, neighbours};
use super::{Classes, every_row};
use crate::ml::Rng;
use crate::ml::classify::Examples;

const PARTNERS: usize = 5;
/// How many neighbours decide whether a row is on the border.
const BORDER: usize = 10;

/// Chawla et al. (2002): any minority row may be a parent.
pub fn plain(classes: &Classes, rng: &mut Rng) -> Examples {
    let births = at_random(classes.minority.len(), classes.shortfall(), rng);
    breed(classes, &classes.minority, births, &classes.minority, rng)
}

/// Han et al. (2005): only rows of which half the neighbours or more, but not all, are of the majority.
pub fn borderline(classes: &Classes, partners: &[usize], rng: &mut Rng) -> Examples {
    let rows = classes.minority.iter().zip(majority_shares(classes, BORDER));
    let parents: Vec<_> = rows.filter(|(_, share)| (0.5..1.0).contains(share)).map(|(&row, _)| row).collect();
    let births = at_random(parents.len(), classes.shortfall(), rng);
    breed(classes, &parents, births, partners, rng)
}

/// He et al. (2008): each row has children in proportion to the majority's share of its neighbours.
pub fn adasyn(classes: &Classes, rng: &mut Rng) -> Examples {
    let shares = majority_shares(classes, PARTNERS);
    let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let births =
        shares.iter().map(|share| (share / total * classes.shortfall() as f64).round_ties_even() as usize);
    breed(classes, &classes.minority, births.collect(), &classes.minority, rng)
}

/// For each minority row, the share of its neighbours that are of the majority.
fn majority_shares(classes: &Classes, k: usize) -> Vec<f64> {
    let found = neighbours(classes.examples, &classes.minority, &every_row(classes.examples), k);
    let others = |near: &[Neighbour]| near.iter().filter(|one| !classes.is_rare(one.row)).count();
    found.iter().map(|near| others(near) as f64 / near.len() as f64).collect()
}

/// How many children each parent has.
fn at_random(parents: usize, children: usize, rng: &mut Rng) -> Vec<usize> {
    let mut births = vec![0; parents];
    if parents > 0 {
        (0..children).for_each(|_| births[rng.random_range(0..parents)] += 1);
    }
    births
}

/// A child lies between its parent and one of the nearest partners, and under halfway to one of the majority.
fn breed(
    classes: &Classes,
    parents: &[usize],
    births: Vec<usize>,
    partners: &[usize],
    rng: &mut Rng,
) -> Examples {
    let (examples, mut bred) = (classes.examples, classes.examples.clone());
    for ((&parent, near), births) in
        parents.iter().zip(neighbours(examples, parents, partners, PARTNERS)).zip(births)
    {
        for _ in 0..births {
            let partner = near.choose(rng).expect("the minority has two rows or more").row;
            let step = rng.random::<f64>() * if classes.is_rare(partner) { 1.0 } else { 0.5 };
            let ends = examples.row(parent).iter().zip(examples.row(partner));
            bred.push(ends.map(|(from, to)| from + step * (to - from)), classes.rare);
        }
    }
    bred
}
