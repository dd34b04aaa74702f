//! Our Chronos-2 beside the `chronos-forecasting` package. `tests/reference/pretrained.py` writes the answers.

use std::f64::consts::TAU;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use tracecast::forecast::pretrained;
use tracecast::ml::network::chronos::{Chronos, Variate};

const SMALL: &str = "tests/reference/small-chronos";

#[derive(Deserialize)]
struct Case {
    horizon: usize,
    variates: Vec<Recipe>,
}

#[derive(Deserialize, Default)]
struct Recipe {
    length: usize,
    level: f64,
    size: f64,
    period: f64,
    gap: (usize, usize),
    known: usize,
}

impl Recipe {
    fn variate(&self) -> Variate {
        let value = |step: usize| {
            let shape = (TAU * step as f64 / self.period).sin() + (step * step * 7919 % 101) as f64 / 101.0;
            (!(self.gap.0..self.gap.1).contains(&step)).then_some(self.level + self.size * shape)
        };
        let future = self.length..self.length + self.known;
        Variate { past: (0..self.length).map(value).collect(), future: future.map(value).collect() }
    }
}

fn agrees_with_the_package(folder: &Path, weights: &str) {
    let reference: Value = serde_json::from_str(include_str!("../reference/pretrained.json")).unwrap();
    let network = Chronos::load(folder).unwrap();
    for (name, case) in reference["cases"].as_object().unwrap() {
        let case = Case::deserialize(case).unwrap();
        let ours =
            &network.predict(&[case.variates.iter().map(Recipe::variate).collect()], case.horizon, 1)[0];
        let scale = Some(case.variates[0].size).filter(|&size| size > 0.0).unwrap_or(1.0);
        let mut worst = 0.0_f64;
        for (row, level) in Vec::<f64>::deserialize(&reference["levels"]).unwrap().iter().enumerate() {
            let column = network.layout.quantiles.iter().position(|known| known == level).unwrap();
            let theirs = Vec::<f64>::deserialize(&reference[weights][name][row]).unwrap();
            assert_eq!(ours.len(), theirs.len());
            let errors = ours.iter().zip(theirs).map(|(step, theirs)| (step[column] - theirs).abs() / scale);
            worst = errors.chain([worst]).max_by(f64::total_cmp).unwrap();
        }
        println!("{name}: {worst:.1e}");
        assert!(worst < 1e-3, "{name} is off by {worst}");
    }
}

#[test]
fn small_random_network_agrees_with_the_package() {
    agrees_with_the_package(Path::new(SMALL), "small");
}

#[test]
#[ignore = "needs `make weights`"]
fn published_network_agrees_with_the_package() {
    agrees_with_the_package(&pretrained::default_folder().unwrap(), "published");
}

#[test]
fn series_gets_the_same_forecast_in_any_batch() {
    let network = Chronos::load(Path::new(SMALL)).unwrap();
    let recipe =
        |length| Recipe { length, level: length as f64, size: 3.0, period: 12.0, ..Recipe::default() };
    for variates in [1, 2] {
        let groups = [40, 333, 5].map(|length| vec![recipe(length).variate(); variates]);
        for (group, together) in groups.iter().zip(network.predict(&groups, 20, 1)) {
            let alone = network.predict(std::slice::from_ref(group), 20, 1).concat().concat();
            assert!(alone.iter().zip(together.concat()).all(|(a, b)| (a - b).abs() < 1e-4));
        }
    }
}
