//! Measurements on the device. `minstret` is exact on the emulator, and under QEMU's
//! `-icount shift=0`. On QEMU, `mcycle` counts instructions too.

use core::arch::asm;
use core::hint::black_box;
use riscv::register::{mcycle, minstret};

use crate::request::Request;
use crate::{Exit, exit, or_refuse, ram};

/// How far below the stack pointer a measurement looks.
const WATCHED_STACK_WORDS: usize = 16 * 1024;
const PAINT: u32 = 0xa5c3_5a3c;

/// The time that some work took.
#[derive(Clone, Copy, Default)]
pub struct Time {
    pub instructions: u64,
    pub cycles: u64,
}

impl Time {
    fn less(self, other: Self) -> Self {
        Self {
            instructions: self.instructions.saturating_sub(other.instructions),
            cycles: self.cycles.saturating_sub(other.cycles),
        }
    }
}

/// `tools/board profile` finds the edges of each measurement by this read of `minstret`.
#[inline(never)]
fn read_counters(time: &mut Time) {
    *time = Time { instructions: minstret::read64(), cycles: mcycle::read64() };
}

/// Runs `work` and counts its instructions and cycles.
#[inline(always)]
pub fn time<T>(work: impl FnOnce() -> T) -> (T, Time) {
    let [mut before, mut start, mut end] = [Time::default(); 3];
    read_counters(&mut before);
    read_counters(&mut start);
    let value = work();
    read_counters(&mut end);
    let cost_of_counting = start.less(before);
    (value, end.less(start).less(cost_of_counting))
}

/// What a compile cost.
pub struct Cost {
    pub time: Time,
    pub stack_bytes: usize,
}

/// Runs `work` in a frame of its own, and measures its time and its deepest stack.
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
    let (value, time) = time(|| in_new_frame(work));
    let mut word = top.wrapping_sub(WATCHED_STACK_WORDS);
    // SAFETY: the same words as above.
    while word < top && unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }
    (value, Cost { time, stack_bytes: top.addr() - word.addr() })
}

/// Takes the workspace that a request asks for, and paints it for [`workspace_used`].
#[inline(never)]
pub fn workspace(request: &Request) -> &'static mut [u8] {
    let workspace = ram::take(request.workspace_bytes);
    // SAFETY: any four bytes are a word, and any word is four bytes.
    unsafe { workspace.align_to_mut().1 }.fill(PAINT);
    workspace
}

/// The workspace less its longest stretch of paint. The compiler fills it from both ends.
#[inline(never)]
pub fn workspace_used(workspace: &[u8]) -> usize {
    // SAFETY: any four bytes are a word.
    let words: &[u32] = unsafe { workspace.align_to().1 };
    let untouched = words.split(|&word| word != PAINT).map(size_of_val).max();
    workspace.len() - untouched.unwrap_or(0)
}

/// The lines that `tools/board run` prints.
pub struct Report {
    pub run: Time,
    pub compile: Cost,
    pub code_bytes: usize,
    pub workspace_bytes: usize,
}

impl Report {
    /// Logs one `key value` line for each figure.
    #[inline(never)]
    pub fn log(&self) {
        defmt::println!("run_instructions {=u64}", self.run.instructions);
        defmt::println!("run_cycles {=u64}", self.run.cycles);
        defmt::println!("compile_instructions {=u64}", self.compile.time.instructions);
        defmt::println!("compile_cycles {=u64}", self.compile.time.cycles);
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
    let request = black_box(Request::read());
    let (code, workspace) = (ram::take_code(request.program.len()), workspace(&request));
    let (outcome, compile) = cost(|| black_box(Ok::<_, ()>(code.len())));
    let code_bytes = or_refuse(outcome);
    let (result, run) = time(|| black_box(0));
    log_result(result);
    Report { run, compile, code_bytes, workspace_bytes: workspace_used(workspace) }.log();
    exit(Exit::Success)
}
