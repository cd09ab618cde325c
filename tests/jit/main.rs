//! Living with generated code, on the emulator. It runs only what was published, from an address
//! other than the one written to, so a missing publish or a wrong address fails every test here.

mod entries;
mod freeing;
mod inspecting;
mod lazy;
mod life;
mod linking;
mod releasing;
mod stale;
mod stored;
mod tiny;

use rvjit::{
    Address, Builder, Callee, Config, Error, FunctionId, Jit, Signature, Target, Type, Value,
};
use rvjit_emulator::Testbed;

const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const WORKSPACE_BYTES: usize = 16 * 1024;

fn config() -> Config {
    Config::new(Target::RV32IMAC)
}

fn board_with(config: Config, code_bytes: usize) -> (Testbed, Jit<'static>) {
    let mut bed = Testbed::with_config(config).unwrap();
    let buffers = Box::leak(Box::new(bed.buffers(code_bytes, WORKSPACE_BYTES).unwrap()));
    (bed, buffers.jit())
}

fn board() -> (Testbed, Jit<'static>) {
    board_with(config(), 4096)
}

/// Defines `id` as a function of one integer.
fn define(
    jit: &mut Jit,
    id: FunctionId,
    body: impl FnOnce(&mut Builder, Value) -> Value,
) -> Result<Address, Error> {
    let mut b = jit.define(id, &UNARY);
    let x = b.param(0);
    let result = body(&mut b, x);
    b.ret(&[result]);
    Ok(b.finish()?.address())
}

fn function(jit: &mut Jit, body: impl FnOnce(&mut Builder, Value) -> Value) -> FunctionId {
    let id = jit.declare().unwrap();
    define(jit, id, body).unwrap();
    id
}

fn plus(amount: i32) -> impl Fn(&mut Builder, Value) -> Value {
    move |b, x| {
        let amount = b.i32(amount);
        b.add(x, amount)
    }
}

fn call(b: &mut Builder, callee: Callee, x: Value) -> Value {
    b.call(callee, &UNARY, &[x]).first().copied().unwrap_or(x)
}

/// A body that gives twice what `callee` does.
fn twice(callee: FunctionId) -> impl Fn(&mut Builder, Value) -> Value {
    move |b, x| {
        let once = call(b, Callee::Function(callee), x);
        b.add(once, once)
    }
}

fn run(bed: &mut Testbed, jit: &Jit, id: FunctionId, x: u64) -> u64 {
    bed.call(jit.address(id).unwrap(), &UNARY, &[x]).unwrap()[0]
}
