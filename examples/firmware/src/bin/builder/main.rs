//! Kernels written directly on the builder, which show the compiler without a guest memory model.
//! Each follows the C source of the same name in tools/bench/kernels, and gives its checksum.

#![no_std]
#![no_main]

mod crc32;
mod recurse;
mod shorthand;
mod sort;

use rvjit::{Binary, Error, ExternFn, FunctionId, Jit, Type};
use rvjit_firmware::board::{self, WORKSPACE_BYTES};
use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse, ram};

/// A kernel takes its data area, and a one that the compiler cannot see, to make its input from.
type Kernel = extern "C" fn(*mut u8, i32) -> i32;

/// The smallest useful function, to show what any compile costs.
fn three_operations(jit: &mut Jit) -> Result<FunctionId, Error> {
    let compiled = jit.compile(None, &Kernel::SIGNATURE, |b| {
        let (x, y) = (b.param(0), b.param(1));
        let sum = b.add(x, y);
        let product = b.mul(sum, y);
        let result = b.binary(Binary::Xor, product, x);
        b.ret(&[result]);
        Ok::<_, Error>(())
    });
    Ok(compiled?.id())
}

/// Blocks that run in the reverse of their layout, the worst order for an analysis that iterates.
/// WebAssembly cannot express them, so `tests/conformance growth` asks for them here.
fn backward_chain<const BLOCKS: usize>(jit: &mut Jit) -> Result<FunctionId, Error> {
    let mut b = jit.function(&Kernel::SIGNATURE);
    let (sum, step) = (b.variable(Type::I32), b.param(1));
    let (mut previous, last) = (b.label(), b.label());
    b.jump(last);
    b.bind(previous);
    let total = b.get(sum);
    b.ret(&[total]);
    for number in 1..=BLOCKS {
        let block = if number == BLOCKS { last } else { b.label() };
        b.bind(block);
        let before = b.get(sum);
        let after = b.add(before, step);
        b.set(sum, after);
        b.jump(previous);
        previous = block;
    }
    Ok(b.finish()?.id())
}

/// Measures what `Jit::call` adds to a function that does nothing, and stops.
#[inline(never)]
fn empty_call(jit: &mut Jit) -> ! {
    type Empty = extern "C" fn();
    let (compiled, compile) = measure::cost(|| {
        let mut b = jit.function(&Empty::SIGNATURE);
        b.ret(&[]);
        b.finish().map(|compiled| compiled.id())
    });
    let empty = or_refuse(jit.typed::<Empty>(or_refuse(compiled)));
    // SAFETY: the code is for this core, and only returns.
    let (outcome, run) = measure::time(|| unsafe { jit.call(empty, ()) });
    or_refuse(outcome);
    Report { run, compile, code_bytes: jit.memory().used(), workspace_bytes: 0 }.log();
    exit(Exit::Success)
}

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let memory = board::code_memory(ram::take_code(0));
    let mut jit = Jit::new(
        board::config(&request),
        memory,
        ram::take(WORKSPACE_BYTES.max(request.workspace_bytes)),
    );
    let build = match request.name {
        "empty_call" => empty_call(&mut jit),
        "backward_chain_50" => backward_chain::<50>,
        "backward_chain_500" => backward_chain::<500>,
        "crc32" => crc32::build,
        "recurse" => recurse::build,
        "sort" => sort::build,
        "three_operations" => three_operations,
        _ => or_refuse(Err("there is no such kernel")),
    };
    let (id, compile) = measure::cost(|| build(&mut jit));
    let kernel = or_refuse(jit.pointer::<Kernel>(or_refuse(id)));

    let data = ram::take(8 * 1024).as_mut_ptr();
    // SAFETY: the code is for this core, and each kernel stays within 8 KiB of data.
    let (result, run) = measure::time(|| unsafe { kernel.call((data, 1)) });
    measure::log_result((result as u32).into());
    Report { run, compile, code_bytes: jit.memory().used(), workspace_bytes: 0 }.log();
    exit(Exit::Success)
}
