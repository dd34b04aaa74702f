//! The transformer. Its tokens are laid out by group, variate, time and feature.

use tch::{Kind, Tensor};

use super::Config;
use super::weights::{Panels, Shared, Weights};
use crate::error::Result;

/// Added to the score of a token that is not to be attended to. Infinity would give NaN where all are hidden.
const HIDDEN: f64 = -1e30;

pub struct Encoder {
    layers: Vec<Layer>,
    gain: Shared,
    /// How fast each pair of a head's features turns with time.
    rates: Shared,
    heads: i64,
    epsilon: f64,
}

struct Layer {
    along_time: Attention,
    across_group: Attention,
    /// A lone variate can only attend to itself, which comes to one matrix in place of four.
    alone: Panels,
    widen: Panels,
    narrow: Panels,
}

struct Attention {
    query: Panels,
    key: Panels,
    value: Panels,
    output: Panels,
}

impl Attention {
    /// Its query, key, value and output matrices, with the normalisation's gain folded in.
    fn matrices(weights: &mut Weights, name: &str) -> Result<[Tensor; 4]> {
        let gain = weights.gain(&format!("{name}.layer_norm"))?;
        let mut matrix = |part| weights.matrix(&format!("{name}.self_attention.{part}"));
        Ok([matrix("q")?.f_mul(&gain)?, matrix("k")?.f_mul(&gain)?, matrix("v")?.f_mul(&gain)?, matrix("o")?])
    }

    fn new(matrices: [Tensor; 4]) -> Self {
        let [query, key, value, output] = matrices.map(Panels::new);
        Self { query, key, value, output }
    }

    /// Attends along the third axis. `turn` gives queries and keys their positions.
    fn apply(
        &self,
        askers: &Tensor,
        tokens: &Tensor,
        mask: &Tensor,
        heads: i64,
        turn: impl Fn(Tensor) -> Tensor,
    ) -> Tensor {
        let by_head = |tokens: &Tensor, matrix: &Panels| {
            matrix.apply(&tokens.flatten(0, 1)).unflatten(2, [heads, -1]).transpose(1, 2)
        };
        let mixed = Tensor::scaled_dot_product_attention(
            &turn(by_head(askers, &self.query)),
            &turn(by_head(tokens, &self.key)),
            &by_head(tokens, &self.value),
            Some(mask.reshape([-1, 1, 1, tokens.size()[2]])),
            0.0,
            false,
            1.0,
            false,
        );
        self.output.apply(&mixed.transpose(1, 2).flatten(2, 3)).view_as(askers)
    }
}

impl Layer {
    fn new(weights: &mut Weights, index: usize) -> Result<Self> {
        let [time, group, feed] = [0, 1, 2].map(|part| format!("encoder.block.{index}.layer.{part}"));
        let across_group = Attention::matrices(weights, &group)?;
        let gain = weights.gain(&format!("{feed}.layer_norm"))?;
        Ok(Self {
            along_time: Attention::new(Attention::matrices(weights, &time)?),
            alone: Panels::new(across_group[2].f_mm(&across_group[3])?),
            across_group: Attention::new(across_group),
            widen: Panels::new(weights.matrix(&format!("{feed}.mlp.wi"))?.f_mul(&gain)?),
            narrow: Panels::new(weights.matrix(&format!("{feed}.mlp.wo"))?),
        })
    }
}

impl Encoder {
    pub fn new(weights: &mut Weights, config: &Config) -> Result<Self> {
        let gain = weights.take("encoder.final_layer_norm.weight")?;
        let rate = |pair: i64| config.rope_theta.powf(-2.0 * pair as f64 / config.d_kv as f64) as f32;
        let rates: Vec<_> = (0..config.d_kv / 2).map(rate).collect();
        Ok(Self {
            layers: (0..config.num_layers).map(|index| Layer::new(weights, index)).collect::<Result<_>>()?,
            rates: Shared::new(Tensor::from_slice(&rates).to_device(gain.device())),
            gain: Shared::new(gain),
            heads: config.num_heads,
            epsilon: config.layer_norm_epsilon,
        })
    }

    /// The last `wanted` tokens of each group's first variate.
    pub fn apply(&self, mut tokens: Tensor, seen: &Tensor, wanted: i64) -> Tensor {
        let (variates, length) = (tokens.size()[1], tokens.size()[2]);
        let last = |tensor: &Tensor, axis, count: i64| tensor.slice(axis, -count, i64::MAX, 1);
        let angles = Tensor::arange(length, (Kind::Float, tokens.device())).outer(&self.rates.get());
        let (cos, sin) = (angles.cos().repeat([1, 2]), Tensor::cat(&[-angles.sin(), angles.sin()], 1));
        let turn = |features: Tensor| {
            let (count, half) = (features.size()[2], features.size()[3] / 2);
            (&features * last(&cos, 0, count)).addcmul_(&features.roll([half], [3]), &last(&sin, 0, count))
        };
        let mask = (1.0 - seen) * HIDDEN;
        for (index, layer) in self.layers.iter().enumerate() {
            // In the last layer the past is only attended to.
            let count = if index + 1 == self.layers.len() { wanted } else { length };
            let normal = self.normalise(&tokens);
            tokens = layer.along_time.apply(&last(&normal, 2, count), &normal, &mask, self.heads, turn)
                + last(&tokens, 2, count);

            let normal = self.normalise(&tokens);
            tokens += if variates == 1 {
                layer.alone.apply(&normal)
            } else {
                let [normal, mask] = [normal, last(&mask, 2, count)].map(|x| x.transpose(1, 2).contiguous());
                layer.across_group.apply(&normal, &normal, &mask, self.heads, |same| same).transpose(1, 2)
            };
            tokens += layer.narrow.apply(&layer.widen.apply(&self.normalise(&tokens)).relu_());
        }
        self.normalise(&tokens.select(1, 0)) * self.gain.get()
    }

    fn normalise(&self, tokens: &Tensor) -> Tensor {
        tokens * (tokens.square().mean_dim(-1, true, Kind::Float) + self.epsilon).rsqrt_()
    }
}
