//! The transformer. Its tokens are laid out by group, variate, time and feature.

use tch::{Kind, Tensor};

use super::Config;
use super::weights::{Shared, Weights};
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
    alone: Shared,
    widen: Shared,
    narrow: Shared,
}

struct Attention {
    query: Shared,
    key: Shared,
    value: Shared,
    output: Shared,
}

impl Attention {
    fn new(weights: &mut Weights, name: &str) -> Result<Self> {
        let gain = weights.gain(&format!("{name}.layer_norm"))?;
        let output = Shared::new(weights.matrix(&format!("{name}.self_attention.o"))?);
        let mut input = |part| -> Result<_> {
            Ok(Shared::new(weights.matrix(&format!("{name}.self_attention.{part}"))?.f_mul(&gain)?))
        };
        Ok(Self { query: input("q")?, key: input("k")?, value: input("v")?, output })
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
        let by_head = |tokens: &Tensor, matrix: &Shared| {
            tokens.flatten(0, 1).matmul(&matrix.get()).unflatten(2, [heads, -1]).transpose(1, 2)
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
        mixed.transpose(1, 2).flatten(2, 3).matmul(&self.output.get()).view_as(askers)
    }
}

impl Layer {
    fn new(weights: &mut Weights, index: usize) -> Result<Self> {
        let [time, group, feed] = [0, 1, 2].map(|part| format!("encoder.block.{index}.layer.{part}"));
        let across_group = Attention::new(weights, &group)?;
        let gain = weights.gain(&format!("{feed}.layer_norm"))?;
        Ok(Self {
            along_time: Attention::new(weights, &time)?,
            alone: Shared::new(across_group.value.get().f_mm(&across_group.output.get())?),
            across_group,
            widen: Shared::new(weights.matrix(&format!("{feed}.mlp.wi"))?.f_mul(&gain)?),
            narrow: Shared::new(weights.matrix(&format!("{feed}.mlp.wo"))?),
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
                normal.matmul(&layer.alone.get())
            } else {
                let [normal, mask] = [normal, last(&mask, 2, count)].map(|x| x.transpose(1, 2).contiguous());
                layer.across_group.apply(&normal, &normal, &mask, self.heads, |same| same).transpose(1, 2)
            };
            tokens += self.normalise(&tokens).matmul(&layer.widen.get()).relu_().matmul(&layer.narrow.get());
        }
        self.normalise(&tokens.select(1, 0)) * self.gain.get()
    }

    fn normalise(&self, tokens: &Tensor) -> Tensor {
        tokens * (tokens.square().mean_dim(-1, true, Kind::Float) + self.epsilon).rsqrt_()
    }
}
