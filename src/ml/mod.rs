//! Clustering, scores and networks. Nothing here knows what a trace is.

pub mod agreement;
pub mod classify;
pub mod cluster;
pub mod line;
pub mod network;
pub mod pca;
pub mod points;
pub mod regress;
pub mod resample;
pub mod scores;
pub mod stats;

use rand::SeedableRng;

/// A generator whose stream is the same on every platform and in every version.
pub type Rng = rand_chacha::ChaCha8Rng;

/// Each use of one seed takes its own stream, so that parallel work gives the same result in any order.
pub fn rng(seed: u64, stream: u64) -> Rng {
    let mut rng = Rng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}
