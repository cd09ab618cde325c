//! Generates the constant tables from `spec/`.

fn main() {
    rvjit_build::run();
}
