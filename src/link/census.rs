//! What each compile took and whom it called, for `rvjit compile --summary`.
//!
//! This exists only with the Cargo feature `trace`, and is no part of the stable API.

use std::cell::RefCell;
use std::vec::Vec;

use crate::{Compiled, FunctionId};

/// The compiles of some work, in order.
#[derive(Clone, Debug, Default)]
pub struct Census {
    /// Those that succeeded.
    pub functions: Vec<Compiled>,
    /// Each direct call, as the caller and the callee.
    pub calls: Vec<(FunctionId, FunctionId)>,
}

std::thread_local! {
    static CENSUS: RefCell<Option<Census>> = const { RefCell::new(None) };
}

impl Census {
    /// Runs `work`, and counts what was compiled meanwhile on this thread.
    pub fn of<T>(work: impl FnOnce() -> T) -> (T, Census) {
        let outer = CENSUS.replace(Some(Census::default()));
        let result = work();
        (result, CENSUS.replace(outer).unwrap_or_default())
    }

    pub(crate) fn note(change: impl FnOnce(&mut Census)) {
        CENSUS.with_borrow_mut(|census| census.as_mut().map(change));
    }
}
