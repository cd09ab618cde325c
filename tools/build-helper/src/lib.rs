//! Reads the TableGen spec and generates the constant tables of `rvjit`.

/// The whole of `build.rs`.
pub fn run() {}
