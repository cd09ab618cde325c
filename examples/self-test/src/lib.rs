//! Shows that generated code runs on a chip, and how fast. A port to another chip needs only code
//! memory, a clock and somewhere to print.

#![no_std]

mod script;

use core::fmt::{self, Write};
use core::hint::black_box;

use rvjit::{CodeMemory, Config, Error, ExternFn, FunctionId, Jit, Target};

use crate::script::{CRC32, Script};

/// The code memory that [`run`] needs.
pub const CODE_BYTES: usize = 1024;
const WORKSPACE_BYTES: usize = 8 * 1024;
const BENCHMARK_ROUNDS: u32 = 20_000;

type Unary = extern "C" fn(i32) -> i32;

/// Prints a line for each test, then the benchmark, then `PASSED` or `FAILED`.
///
/// # Safety
///
/// The core must have every extension of `target`.
pub unsafe fn run(
    target: Target,
    memory: CodeMemory,
    microseconds: &dyn Fn() -> u64,
    console: &mut dyn Write,
) -> bool {
    let mut workspace = [0; WORKSPACE_BYTES];
    let jit = Jit::new(Config::new(target), memory, &mut workspace);
    let mut session = Session { jit, microseconds, console, has_failed: false };
    let start = session.jit.memory().start();
    session.say(format_args!("rvjit on {target}, with code at {start}"));
    if let Err(error) = session.self_test().and_then(|()| session.benchmark()) {
        session.say(format_args!("cannot compile: {error}"));
        session.has_failed = true;
    }
    let verdict = if session.has_failed { "FAILED" } else { "PASSED" };
    session.say(format_args!("{verdict}"));
    !session.has_failed
}

/// Invariant: `jit` compiles for this core.
struct Session<'a, 'c> {
    jit: Jit<'a>,
    microseconds: &'c dyn Fn() -> u64,
    console: &'c mut dyn Write,
    has_failed: bool,
}

impl Session<'_, '_> {
    fn self_test(&mut self) -> Result<(), Error> {
        extern "C" fn negate(x: i32) -> i32 {
            x.wrapping_neg()
        }

        // The second function takes the first one's address, so a stale cache would give 14 again.
        for (name, factor) in [("code runs from RAM", 2), ("rewritten code is seen", 3)] {
            let mark = self.jit.mark();
            let mut b = self.jit.function(&Unary::SIGNATURE);
            let (x, constant) = (b.param(0), b.i32(factor));
            let product = b.mul(x, constant);
            b.ret(&[product]);
            let id = b.finish()?.id();
            self.check(name, self.call(id, 7)?, 7 * factor);
            self.jit.release(mark)?;
        }

        let mut b = self.jit.function(&Unary::SIGNATURE);
        let x = b.param(0);
        let negated = b.call_firmware(negate as Unary, &[x]).first().copied().unwrap_or(x);
        let difference = b.sub(negated, x);
        b.ret(&[difference]);
        let id = b.finish()?.id();
        self.check("it calls the firmware", self.call(id, 21)?, -42);
        Ok(())
    }

    /// Runs one script three ways.
    fn benchmark(&mut self) -> Result<(), Error> {
        let (script, rounds): (Script, _) = black_box((CRC32, BENCHMARK_ROUNDS));
        let (clock, used) = (self.microseconds, self.jit.memory().used());
        let (id, compiling) = timed(clock, || script::compile(script, &mut self.jit));
        let (id, bytes) = (id?, self.jit.memory().used() - used);
        let (compiled, running) = timed(clock, || self.call(id, rounds as i32));
        let (interpreted, interpreting) = timed(clock, || script::interpret(script, rounds));
        let (expected, natively) = timed(clock, || script::crc32_in_rust(rounds));
        self.check("the compiled script is right", compiled?, expected as i32);
        self.check("the interpreted script is right", interpreted as i32, expected as i32);
        self.say(format_args!("{rounds} steps of CRC-32, in microseconds:"));
        self.say(format_args!("  interpreted {interpreting:>8}"));
        self.say(format_args!(
            "  compiled    {running:>8}, after {compiling} to make {bytes} bytes"
        ));
        self.say(format_args!("  in Rust     {natively:>8}"));
        Ok(())
    }

    fn call(&self, id: FunctionId, argument: i32) -> Result<i32, Error> {
        let function = self.jit.pointer::<Unary>(id)?;
        // SAFETY: the code is for this core, and touches no memory.
        Ok(unsafe { function.call((argument,)) })
    }

    fn check(&mut self, name: &str, found: i32, expected: i32) {
        if found == expected {
            self.say(format_args!("ok    {name}"));
        } else {
            self.say(format_args!("WRONG {name}: {found}, not {expected}"));
            self.has_failed = true;
        }
    }

    fn say(&mut self, line: fmt::Arguments) {
        // If the console has gone, there is nowhere to say so.
        _ = writeln!(self.console, "{line}");
    }
}

fn timed<T>(clock: &dyn Fn() -> u64, work: impl FnOnce() -> T) -> (T, u64) {
    let start = clock();
    let result = black_box(work());
    (result, clock() - start)
}
