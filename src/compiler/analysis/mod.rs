//! The passes that look at the whole function before any code is written.

mod liveness;
mod variables;

pub(super) use liveness::find_loop_liveness;
pub(super) use variables::{Variables, all_variables, choose_variables};
