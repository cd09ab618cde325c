//! Lines of the tutorial's language, compiled on the board.

use rvjit::{CallError, Compiled, ExternFn, Jit};
use rvjit_firmware::{measure, or_refuse};

use crate::language::{self, DIVISION_BY_ZERO, Error, Function};
use crate::{CONFIG, Lent, check};

pub type Script = extern "C" fn(i32) -> i32;

extern "C" fn print(value: i32) -> i32 {
    defmt::println!("  print: {=i32}", value);
    value
}

pub fn compile(jit: &mut Jit, text: &str, firmware: &[Function]) -> Compiled {
    match language::compile(jit, text, firmware) {
        Ok(compiled) => compiled,
        Err(Error::Expected(what, byte)) => or_refuse(Err(("expected", what, "at byte", byte))),
        Err(Error::Builtin(error, byte)) => or_refuse(Err((error, "at byte", byte))),
        Err(Error::Compile(error)) => or_refuse(Err(error)),
    }
}

/// Gives the result, or the place of a division by zero.
fn evaluate(jit: &mut Jit, text: &str, x: i32, list: bool) -> Result<i32, Option<u32>> {
    defmt::println!("Tiny, with x = {=i32}: {=str}", x, text);
    let firmware = [Function { name: "print", params: 1, address: (print as Script).address() }];
    let (compiled, time) = measure::time(|| compile(jit, text, &firmware));
    defmt::println!(
        "  {=u64} instructions made {=usize} bytes of code, in {=usize} bytes of workspace",
        time.instructions,
        compiled.code_bytes(),
        compiled.workspace_bytes()
    );
    if let Some(listing) = jit.listing(compiled.id()).filter(|_| list) {
        defmt::println!("{}", listing);
    }
    let script = or_refuse(jit.typed::<Script>(compiled.id()));
    // SAFETY: the configuration is this core's, and a script can only compute and call `print`.
    match unsafe { jit.call(script, (x,)) } {
        Err(CallError::Trapped(trap)) if trap.code == DIVISION_BY_ZERO => {
            Err(jit.trap_origin(trap.address).and_then(|origin| origin.position))
        }
        outcome => Ok(or_refuse(outcome)),
    }
}

#[inline(never)]
pub fn run(lent: &mut Lent) {
    let jit = &mut lent.jit(CONFIG.track_positions(true));
    let squares = "sum = 0; while x > 0 { sum = sum + x * x; x = x - 1 }; print(sum)";
    check("result", evaluate(jit, squares, 10, true), Ok((1..=10).map(|n| n * n).sum()));
    let bits = "__builtin_popcount(x) * 100 + __builtin_clz(x)";
    let expected = 0xf0f_i32.count_ones() * 100 + 0xf0f_i32.leading_zeros();
    check("result", evaluate(jit, bits, 0xf0f, false), Ok(expected as i32));
    check("division by zero at byte", evaluate(jit, "1000 / (x - 3)", 3, false), Err(Some(5)));
}
