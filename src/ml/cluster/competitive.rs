//! Competitive learning: each drawn point pulls the nearest unit towards it. With a neighbourhood on a grid
//! that is a self-organising map, and with none it is the unsupervised form of learning vector quantisation.

use super::{centres, k_means};
use crate::ml::Rng;
use crate::ml::points::{Clustering, Points, nearest, rows};

const DRAWS: usize = 6000;
const FIRST_RATE: f64 = 0.3;

pub fn lvq(points: &Points, k: usize, rng: &mut Rng) -> Clustering {
    fit(points, k, 0.0, rng)
}

pub fn self_organising_map(points: &Points, k: usize, rng: &mut Rng) -> Clustering {
    fit(points, k, (k as f64).sqrt() / 2.0, rng)
}

/// The rate and the neighbourhood's radius both fall to nothing.
fn fit(points: &Points, k: usize, first_radius: f64, rng: &mut Rng) -> Clustering {
    let mut units = centres(points, &k_means::seeds(points, k, rng));
    let columns = if points.dimensions() == 1 { k } else { (k as f64).sqrt().ceil() as usize };
    for draw in 0..DRAWS {
        let (point, left) = (points.get(points.draw(rng)), 1.0 - draw as f64 / DRAWS as f64);
        let (winner, radius) = (nearest(point, rows(units.view())).0, first_radius * left * left);
        for unit in if radius > 0.25 { 0..k } else { winner..winner + 1 } {
            let apart = ((unit / columns).abs_diff(winner / columns).pow(2)
                + (unit % columns).abs_diff(winner % columns).pow(2)) as f64;
            if apart <= 9.0 * radius * radius {
                let rate = FIRST_RATE
                    * left
                    * if unit == winner { 1.0 } else { (-apart / (2.0 * radius * radius)).exp() };
                units
                    .row_mut(unit)
                    .iter_mut()
                    .zip(point)
                    .for_each(|(own, value)| *own += rate * (value - *own));
            }
        }
    }
    Clustering::around(points, units.view())
}
