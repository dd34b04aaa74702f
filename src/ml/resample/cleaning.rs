//! Rules that remove rows which their neighbours contradict, or make needless.

use rand::seq::IndexedRandom;

use super::kd_tree::neighbours;
use super::{Classes, every_row};
use crate::ml::Rng;
use crate::ml::classify::Examples;

/// A Tomek link is two rows of different classes, each the other's nearest. Both go, unless of the spared class.
pub fn without_tomek_links(examples: &Examples, spared: Option<bool>) -> Examples {
    let (rows, labels) = (every_row(examples), examples.labels());
    let nearest = neighbours(examples, &rows, &rows, 1);
    let is_linked = |row: usize| {
        nearest[row].iter().any(|other| labels[other.row] != labels[row] && nearest[other.row][0].row == row)
    };
    retain(examples, |row| Some(labels[row]) == spared || !is_linked(row))
}

/// Edited nearest neighbours: a row stays if its three nearest are all of its class.
pub fn edited(examples: &Examples) -> Examples {
    let (rows, labels) = (every_row(examples), examples.labels());
    let nearest = neighbours(examples, &rows, &rows, 3);
    retain(examples, |row| nearest[row].iter().all(|other| labels[other.row] == labels[row]))
}

/// Kubat and Matwin (1997): keeps one majority row and those that it would not account for, then removes the
/// majority's side of Tomek links.
pub(super) fn one_sided_selection(classes: &Classes, rng: &mut Rng) -> Examples {
    let seed = *classes.majority.choose(rng).expect("the majority has rows");
    let known: Vec<_> = classes.minority.iter().copied().chain([seed]).collect();
    // The seed is not its own neighbour, so it is among those kept.
    let nearest = classes.majority.iter().zip(neighbours(classes.examples, &classes.majority, &known, 1));
    let needed = nearest.filter(|(_, near)| near[0].row != seed).map(|(&row, _)| row);
    without_tomek_links(&classes.keeping(needed), Some(classes.rare))
}

/// A class that would lose every row keeps them all.
fn retain(examples: &Examples, stays: impl Fn(usize) -> bool) -> Examples {
    let emptied = [false, true].map(|label| !examples.class(label).into_iter().any(&stays));
    let kept = |&row: &usize| emptied[usize::from(examples.labels()[row])] || stays(row);
    examples.select((0..examples.len()).filter(kept))
}
