//! Builtins, from their names to the code that runs.

mod checking;
mod manual;
mod pressure;
mod selection;

use rvjit::isa::Disassembly;
use rvjit::{Address, Builder, CodeMemory, Config, Error, Jit, Signature, Target, Type, Value};

fn config(isa: &str) -> Config {
    Config::new(Target::parse(isa).unwrap())
}

/// The instructions of a function of `params` that returns nothing, with `body` in it.
fn compile(
    config: Config,
    params: &[Type],
    body: impl FnOnce(&mut Builder, &[Value]),
) -> Result<Vec<String>, Error> {
    let (mut code, mut workspace) = (vec![0; 16 << 10], vec![0; 32 << 10]);
    let mut jit = Jit::new(config, CodeMemory::staging(&mut code, Address::new(0)), &mut workspace);
    let mut builder = jit.function(&Signature::new(params, &[]));
    let values: Vec<_> = (0..params.len()).map(|index| builder.param(index)).collect();
    body(&mut builder, &values);
    builder.ret(&[]);
    let compiled = builder.finish()?;
    let bytes = jit.memory().code_at(compiled.address(), compiled.code_bytes()).unwrap();
    Ok(Disassembly::new(bytes, config.target())
        .to_string()
        .lines()
        .map(|line| line.trim().to_owned())
        .collect())
}
