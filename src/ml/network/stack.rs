//! Networks of one shape as one tensor, with an axis in front for the network. A GPU takes about as long
//! over a stack as over one network, since most of its time goes on starting each operation.

use tch::{Kind, Tensor};

use super::{Cell, Shape};

/// A lone network needs no further axis, and so can use libtorch's own cells.
pub fn of(mut tensors: Vec<Tensor>) -> Tensor {
    if tensors.len() == 1 { tensors.remove(0) } else { Tensor::stack(&tensors, 0) }
}

/// What libtorch's cells compute, with each network's own weights.
pub fn read(past: &Tensor, shape: &Shape, [w_ih, w_hh, b_ih, b_hh]: [&Tensor; 4]) -> Tensor {
    let (networks, rows, units) = (past.size()[0], past.size()[1], shape.hidden as i64);
    let given = b_ih.baddbmm(&past.reshape([networks, -1, shape.patch as i64]), &w_ih.mt(), 1, 1);
    let mut state = Tensor::zeros([networks, rows, units], (Kind::Float, past.device()));
    let (mut memory, w_hh) = (state.shallow_clone(), w_hh.mt());
    for given in given.unflatten(1, [rows, -1]).unbind(2) {
        let kept = b_hh.baddbmm(&state, &w_hh, 1, 1);
        state = match shape.cell {
            Cell::Rnn => (given + kept).tanh(),
            Cell::Gru => {
                let [given, kept] = [given, kept].map(|gates| gates.split(2 * units, -1));
                let gates = (&given[0] + &kept[0]).sigmoid().split(units, -1);
                given[1].addcmul(&gates[0], &kept[1]).tanh().lerp_tensor(&state, &gates[1])
            }
            Cell::Lstm => {
                let gates = (given + kept).split(units, -1);
                memory = (gates[1].sigmoid() * memory).addcmul(&gates[0].sigmoid(), &gates[2].tanh());
                gates[3].sigmoid() * memory.tanh()
            }
        };
    }
    state
}
