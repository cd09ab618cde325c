//! The `rvjit` command.

fn main() {}
