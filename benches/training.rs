//! Trains a committee for each of some segments, as MICRAST does, and prints the seconds that it took.
//! `benches/training.py` runs it, with a shape in JSON, the segments and the steps.

use std::time::Instant;

use rand::RngExt;
use rayon::prelude::*;
use tracecast::forecast::quantiles::LEVELS;
use tracecast::ml::network::{Committee, Device, Examples, Pool, Schedule, Shape};
use tracecast::ml::rng;
use tracecast::progress::Monitor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: usize = 5000;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [shape, segments, steps, ..] = &arguments[..] else {
        anyhow::bail!("run `make bench ONLY=training`")
    };
    let (shape, segments): (Shape, u64) = (serde_json::from_str(shape)?, segments.parse()?);
    let schedule =
        Schedule { steps: steps.parse()?, rate: 0.002, decay: 0.1, jitter: 0.1, device: Device::best() };

    let (mut rng, mut examples) = (rng(0, 0), Examples::new(shape));
    for _ in 0..EXAMPLES {
        let inputs: Vec<f32> = (0..shape.inputs()).map(|_| rng.random_range(-1.0..1.0)).collect();
        examples.push(&inputs, inputs[..shape.horizon].iter().copied().map(Some), 1.0);
    }
    let (began, monitor, pools) = (Instant::now(), Monitor::default(), [Pool::whole(&examples, 1.0)]);
    (0..segments).into_par_iter().try_for_each(|seed| {
        Committee::random(shape, 2, seed).train(&pools, &LEVELS, schedule, seed, monitor.whole()).map(drop)
    })?;
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}
