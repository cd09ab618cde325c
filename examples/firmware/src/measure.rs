//! Measurements on the device. Under QEMU's `-icount shift=0`, `minstret` is an exact count.

use core::arch::asm;
use core::hint::black_box;

use crate::request::Request;
use crate::{Exit, exit, or_refuse, ram};

/// How far below the stack pointer a measurement looks.
const WATCHED_STACK_WORDS: usize = 16 * 1024;
const PAINT: u32 = 0xa5c3_5a3c;

/// `tools/board profile` finds the edges of each measurement by this symbol.
#[unsafe(no_mangle)]
#[inline(never)]
fn instructions_retired() -> u64 {
    riscv::register::minstret::read64()
}

/// Runs `work` and counts the instructions that it retires.
#[inline(always)]
pub fn instructions<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let before = instructions_retired();
    let start = instructions_retired();
    let value = work();
    let end = instructions_retired();
    let cost_of_counting = start - before;
    (value, (end - start).saturating_sub(cost_of_counting))
}

/// What a compile cost.
pub struct Cost {
    pub instructions: u64,
    pub stack_bytes: usize,
}

/// Runs `work` in a frame of its own, and measures its instructions and its deepest stack.
#[inline(always)]
pub fn cost<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    #[inline(never)]
    fn in_new_frame<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    let top: *mut u32;
    // SAFETY: only reads the stack pointer.
    unsafe { asm!("mv {}, sp", out(reg) top, options(nomem, nostack)) };
    let mut word = top.wrapping_sub(WATCHED_STACK_WORDS);
    while word < top {
        // SAFETY: the stack below `sp` is free, interrupts are off, and this loop makes no call.
        unsafe { word.write_volatile(PAINT) };
        word = word.wrapping_add(1);
    }
    let (value, instructions) = instructions(|| in_new_frame(work));
    let mut word = top.wrapping_sub(WATCHED_STACK_WORDS);
    // SAFETY: the same words as above.
    while word < top && unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }
    (value, Cost { instructions, stack_bytes: top.addr() - word.addr() })
}

/// Finds the least working RAM with which `compile` succeeds, unless the request gives a size, and
/// measures one compile with exactly that much. If none does, it gives the error at `limit`.
pub fn tightest<T, E>(
    request: &Request,
    limit: usize,
    compile: &mut dyn FnMut(usize) -> Result<T, E>,
) -> (Result<T, E>, usize, Cost) {
    // Seen through, the closure would be inlined twice, and its flash counted twice.
    let compile = black_box(compile);
    let (mut low, mut high) = request.workspace_bytes.map_or((0, limit), |bytes| (bytes, bytes));
    while low < high {
        let middle = low.midpoint(high);
        if compile(middle).is_ok() {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    let (outcome, cost) = cost(|| compile(high));
    (outcome, high, cost)
}

/// The lines that `tools/board run` prints.
pub struct Report {
    pub run_instructions: u64,
    pub compile: Cost,
    pub code_bytes: usize,
    pub workspace_bytes: usize,
}

impl Report {
    /// Logs one `key value` line for each figure.
    #[inline(never)]
    pub fn log(&self) {
        defmt::println!("run_instructions {=u64}", self.run_instructions);
        defmt::println!("compile_instructions {=u64}", self.compile.instructions);
        defmt::println!("code_bytes {=usize}", self.code_bytes);
        defmt::println!("workspace_bytes {=usize}", self.workspace_bytes);
        defmt::println!("stack_bytes {=usize}", self.compile.stack_bytes);
    }
}

/// Logs a result's bits.
#[inline(never)]
pub fn log_result(bits: u64) {
    defmt::println!("result {=u64:#x}", bits);
}

/// Goes through the steps of a measurement with no work in them, and stops.
pub fn nothing() -> ! {
    let (request, limit) = (black_box(Request::read()), ram::take(16).len());
    let (outcome, workspace_bytes, compile) =
        tightest(&request, limit, &mut |bytes| black_box(Ok::<_, ()>(bytes)));
    let code_bytes = or_refuse(outcome);
    let (result, run_instructions) = instructions(|| black_box(0));
    log_result(result);
    Report { run_instructions, compile, code_bytes, workspace_bytes }.log();
    exit(Exit::Success)
}
