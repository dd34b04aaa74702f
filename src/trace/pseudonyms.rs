//! Codes in place of the names of users, and of whatever else could give them away.

use std::collections::HashMap;
use std::fmt;

use arrow_array::RecordBatch;
use hmac::{Hmac, KeyInit, Mac};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use crate::error::{Error, Result};
use crate::trace::labels;

/// The labels that stay as they are. Any other may name a person: many sites give each user a group and an account.
const IMPERSONAL: [&str; 9] =
    ["job_id", "state", "queue", "partition", "qos", "cluster", "site", "task id", "machine id"];

/// A trace's secret. With it a name always gets the same code, and without it no guess at a name can be checked.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pseudonyms([u8; 32]);

impl fmt::Debug for Pseudonyms {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Pseudonyms")
    }
}

impl Pseudonyms {
    pub fn random() -> Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(Error::internal)?;
        Ok(Self(key))
    }

    /// The code for a label, unless its column is left as it is.
    pub fn code(&self, column: &str, label: &str) -> Option<String> {
        if IMPERSONAL.contains(&column) {
            return None;
        }
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        let digest = mac.chain_update(label).finalize().into_bytes();
        Some(format!("p{:012x}", digest[..6].iter().fold(0_u64, |code, &byte| code << 8 | u64::from(byte))))
    }

    pub fn disguise(&self, blocks: &mut [RecordBatch]) {
        blocks.par_iter_mut().for_each(|block| {
            *block = labels::rewrite(block, |column, labels| {
                let mut codes = HashMap::new();
                for &label in labels.iter().flatten() {
                    codes.entry(label).or_insert_with(|| self.code(column, label));
                }
                labels::pack(
                    labels.iter().map(|label| label.map(|label| codes[label].as_deref().unwrap_or(label))),
                )
            });
        });
    }
}
