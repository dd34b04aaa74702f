//! Trains a committee for each of some segments, as MICRAST does, and prints the seconds that it took.
//! `benches/training.py` runs it, with a shape and a device in JSON, the segments and the steps.

use std::time::Instant;

use rand::RngExt;
use tracecast::forecast::quantiles::LEVELS;
use tracecast::ml::network::{self, Committee, Device, Examples, Pool, Schedule, Shape};
use tracecast::ml::rng;
use tracecast::progress::Monitor;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXAMPLES: usize = 5000;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [shape, device, segments, steps, ..] = &arguments[..] else {
        anyhow::bail!("run `make bench ONLY=training`")
    };
    let (shape, device): (Shape, Device) = (serde_json::from_str(shape)?, serde_json::from_str(device)?);
    anyhow::ensure!(device == Device::Cpu || device == Device::best(), "this libtorch has no GPU to use");
    let schedule = Schedule { steps: steps.parse()?, rate: 0.002, decay: 0.1, jitter: 0.1 };

    let (mut rng, mut examples) = (rng(0, 0), Examples::new(shape));
    for _ in 0..EXAMPLES {
        let inputs: Vec<f32> = (0..shape.inputs()).map(|_| rng.random_range(-1.0..1.0)).collect();
        examples.push(&inputs, inputs[..shape.horizon].iter().copied().map(Some), 1.0);
    }
    let pools = [Pool::whole(&examples, 1.0)];
    let committees: Vec<_> =
        (0..segments.parse()?).map(|seed| (Committee::random(shape, 2, seed), seed)).collect();
    let time = |schedule| {
        let began = Instant::now();
        let courses: Vec<_> = committees
            .iter()
            .flat_map(|(committee, seed)| committee.courses(&pools, schedule, *seed))
            .collect();
        network::train(&courses, &LEVELS, device, Monitor::default().whole())?;
        anyhow::Ok(began.elapsed().as_secs_f64())
    };
    // The peer is warmed up too.
    time(Schedule { steps: 1, ..schedule })?;
    println!("{}", time(schedule)?);
    Ok(())
}
