//! Summary statistics. Each is `None` where there are no values.

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0_usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The mean and the population standard deviation.
pub fn mean_and_deviation(values: impl Iterator<Item = f64> + Clone) -> Option<(f64, f64)> {
    let centre = mean(values.clone())?;
    Some((centre, mean(values.map(|value| (value - centre).powi(2)))?.sqrt()))
}

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// A quantile of sorted values, by linear interpolation.
pub fn quantile(sorted: &[f64], level: f64) -> Option<f64> {
    let position = level * sorted.len().checked_sub(1)? as f64;
    let (low, high) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    Some(low + (high - low) * position.fract())
}

/// For each of some ascending levels, the least of one or more values that has that share of the weight at or under it.
pub fn weighted_quantiles<const N: usize>(mut values: Vec<(f64, f64)>, levels: [f64; N]) -> [f64; N] {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = values.iter().map(|(_, weight)| weight).sum();
    let (mut index, mut under) = (0, values[0].1);
    levels.map(|level| {
        while under < level * total && index + 1 < values.len() {
            index += 1;
            under += values[index].1;
        }
        values[index].0
    })
}

/// Pearson's correlation, or 0 where either side is constant.
pub fn correlation(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Option<f64> {
    let (x, y) = (mean(pairs.clone().map(|pair| pair.0))?, mean(pairs.clone().map(|pair| pair.1))?);
    let centred = pairs.map(|(a, b)| (a - x, b - y));
    let (xy, xx, yy) =
        centred.fold((0.0, 0.0, 0.0), |(xy, xx, yy), (a, b)| (xy + a * b, xx + a * a, yy + b * b));
    Some(if xx > 0.0 && yy > 0.0 { xy / (xx * yy).sqrt() } else { 0.0 })
}

pub fn sigmoid(log_odds: f64) -> f64 {
    (1.0 + (-log_odds).exp()).recip()
}

pub fn logit(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}
