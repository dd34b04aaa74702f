//! Principal components.

use linfa_linalg::eigh::{EigSort, EighInto};
use ndarray::{Array2, Axis};

/// The rows' scores on the fewest components that hold a share of the variance, and each one's share.
pub fn components(columns: &[&[f64]], share: f64) -> Option<(Vec<Vec<f64>>, Vec<f64>)> {
    let rows =
        Array2::from_shape_fn((columns.first()?.len(), columns.len()), |(row, column)| columns[column][row]);
    let centred = &rows - &rows.mean_axis(Axis(0))?;
    let (variances, axes) = centred.t().dot(&centred).eigh_into().ok()?.sort_eig_desc();
    let mut shares: Vec<_> = variances.iter().map(|variance| variance / variances.sum()).collect();
    shares.truncate(
        (1..shares.len()).find(|&count| shares[..count].iter().sum::<f64>() >= share).unwrap_or(shares.len()),
    );
    Some(((0..shares.len()).map(|axis| centred.dot(&axes.column(axis)).to_vec()).collect(), shares))
}
