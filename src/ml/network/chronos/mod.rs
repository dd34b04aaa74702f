//! Chronos-2, a pretrained transformer that forecasts a series that it has never seen.
//!
//! Each series is cut into patches, and empty patches stand for the future. Attention runs along time and
//! across the series of a group, and the future patches come out as quantiles.

mod encoder;
mod patches;
mod weights;

use std::path::Path;

use serde::Deserialize;
use tch::{Kind, Tensor};

use super::tensor::to_vec;
use super::{Device, device};
use crate::error::{Error, Result};
use encoder::Encoder;
pub use patches::Variate;
use patches::{Patches, Scale};
use weights::{Linear, Shared, Weights};

/// The files of a published model.
pub const FILES: [&str; 2] = ["config.json", "model.safetensors"];

/// What is read of the published `config.json`.
#[derive(Deserialize)]
struct Config {
    num_layers: usize,
    num_heads: i64,
    d_kv: i64,
    layer_norm_epsilon: f64,
    rope_theta: f64,
    reg_token_id: i64,
    chronos_config: Layout,
}

#[derive(Clone, Deserialize)]
pub struct Layout {
    /// The most steps of the past that are read.
    context_length: usize,
    #[serde(rename = "input_patch_size")]
    patch: usize,
    max_output_patches: usize,
    time_encoding_scale: f32,
    pub quantiles: Vec<f64>,
}

impl Layout {
    pub fn max_horizon(&self) -> usize {
        self.patch * self.max_output_patches
    }
}

pub struct Chronos {
    pub layout: Layout,
    embedding: Block,
    /// The token between the past and the future.
    separator: Shared,
    encoder: Encoder,
    head: Block,
    device: Device,
}

impl Chronos {
    pub fn load(folder: &Path) -> Result<Self> {
        let [config, tensors] = FILES.map(|file| folder.join(file));
        let config = std::fs::read(config).map_err(Error::internal)?;
        let config: Config = serde_json::from_slice(&config).map_err(Error::internal)?;
        let device = Device::best();
        let mut weights = Weights::read(&tensors, device)?;
        Ok(Self {
            embedding: Block::new(&mut weights, "input_patch_embedding")?,
            separator: Shared::new(weights.take("shared.weight")?.f_get(config.reg_token_id)?),
            encoder: Encoder::new(&mut weights, &config)?,
            head: Block::new(&mut weights, "output_patch_embedding")?,
            layout: config.chronos_config,
            device,
        })
    }

    /// For the first variate of each group, each step's quantiles. The others inform it.
    /// All groups have as many variates as the first, and `horizon` is at most the layout's.
    pub fn predict(&self, groups: &[Vec<Variate>], horizon: usize, threads: usize) -> Vec<Vec<Vec<f64>>> {
        if groups.is_empty() {
            return Vec::new();
        }
        device::use_threads(threads);
        let _no_gradients = tch::no_grad_guard();
        let (patch, levels) = (self.layout.patch, self.layout.quantiles.len());
        let patches = Patches::new(groups.iter().flatten(), horizon, &self.layout);
        let (past, future) = (patches.past as i64, patches.future as i64);
        let shape = [groups.len() as i64, groups[0].len() as i64, past + future, -1];
        let upload = |values: &[f32]| Tensor::from_slice(values).view(shape).to_device(self.device.torch());

        let with_separator = |tokens: Tensor, separator: Tensor| {
            let separator = separator.expand([shape[0], shape[1], 1, -1], false);
            Tensor::cat(&[tokens.narrow(2, 0, past), separator, tokens.narrow(2, past, future)], 2)
        };
        let tokens = with_separator(self.embedding.apply(&upload(&patches.inputs)), self.separator.get());
        let seen = with_separator(upload(&patches.seen), Tensor::ones([1], (Kind::Float, tokens.device())));
        let outputs = to_vec(&self.head.apply(&self.encoder.apply(tokens, &seen, future)));

        let quantiles = |(outputs, scale): (&[f32], &Scale)| {
            let at =
                |step: usize, level: usize| outputs[(step / patch * levels + level) * patch + step % patch];
            (0..horizon)
                .map(|step| (0..levels).map(|level| scale.decode(at(step, level))).collect())
                .collect()
        };
        let targets = patches.scales.iter().step_by(groups[0].len());
        outputs.chunks_exact(patches.future * levels * patch).zip(targets).map(quantiles).collect()
    }
}

/// A hidden layer with a linear path around it.
struct Block {
    hidden: Linear,
    output: Linear,
    around: Linear,
}

impl Block {
    fn new(weights: &mut Weights, name: &str) -> Result<Self> {
        let mut layer = |part| weights.linear(&format!("{name}.{part}_layer"));
        Ok(Self { hidden: layer("hidden")?, output: layer("output")?, around: layer("residual")? })
    }

    fn apply(&self, inputs: &Tensor) -> Tensor {
        self.output.apply(&self.hidden.apply(inputs).relu_()) + self.around.apply(inputs)
    }
}
