//! A fitted decision tree.

use serde::{Deserialize, Serialize};

/// The nodes in preorder, so that a branch's left child is the next node.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tree(pub Vec<Node>);

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Node {
    /// What the tree would answer if this were a leaf.
    pub value: f32,
    pub input: u32,
    /// Rows above this go right.
    pub threshold: f32,
    /// The right child, or 0 in a leaf.
    pub right: u32,
}

/// Without its field names, a stored forest is a third of the size.
type Stored = (f32, u32, f32, u32);

impl From<Stored> for Node {
    fn from((value, input, threshold, right): Stored) -> Self {
        Self { value, input, threshold, right }
    }
}

impl From<Node> for Stored {
    fn from(node: Node) -> Self {
        (node.value, node.input, node.threshold, node.right)
    }
}

impl Tree {
    /// Follows a row to its leaf, showing `step` each branch and the child that it leads to.
    fn descend(&self, row: &[f64], mut step: impl FnMut(&Node, &Node)) -> f64 {
        let mut at = 0;
        while let node @ Node { right: 1.., .. } = &self.0[at] {
            at = if row[node.input as usize] as f32 > node.threshold { node.right as usize } else { at + 1 };
            step(node, &self.0[at]);
        }
        self.0[at].value.into()
    }
}

pub fn sum(trees: &[Tree], row: &[f64]) -> f64 {
    trees.iter().map(|tree| tree.descend(row, |_, _| ())).sum()
}

/// Each input's part in that sum: the changes of value at the branches that tested it.
pub fn effects(trees: &[Tree], row: &[f64]) -> Vec<f64> {
    let mut effects = vec![0.0; row.len()];
    for tree in trees {
        tree.descend(row, |node, child| effects[node.input as usize] += f64::from(child.value - node.value));
    }
    effects
}
