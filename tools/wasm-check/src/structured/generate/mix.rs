//! The forms that a stretch of code is drawn from.
//!
//! Many are left out, because some faults need a whole segment without one, or many in a row.

use super::memory::{ADDRESSES, Address};
use super::pick;
use super::statements::{LEAF_STATEMENTS, STATEMENTS, Statement};
use super::values::{LEAF_VALUES, VALUES, Value};
use fastrand::Rng;

const WEIGHTS: [usize; 6] = [0, 0, 0, 1, 3, 8];

pub struct Mix {
    pub values: Vec<Value>,
    pub statements: Vec<Statement>,
    pub addresses: Vec<Address>,
}

impl Mix {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            values: weighted(&VALUES, rng),
            statements: weighted(&STATEMENTS, rng),
            addresses: weighted(&ADDRESSES, rng),
        }
    }

    pub fn for_leaf() -> Self {
        Self { values: LEAF_VALUES.into(), statements: LEAF_STATEMENTS.into(), addresses: vec![] }
    }
}

/// The first form is never left out.
fn weighted<T: Copy>(forms: &[T], rng: &mut Rng) -> Vec<T> {
    let repeated = forms.iter().flat_map(|&form| vec![form; pick(rng, &WEIGHTS)]);
    repeated.chain([forms[0]]).collect()
}
