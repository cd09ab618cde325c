//! The cycles of Hazard3, the RP2350's core, with memory that never waits. [`Cycles`] has the rules.

use crate::Machine;
use crate::atomic::Atomic;
use crate::bits::field;
use crate::instruction::{Instruction, Op, Rare};
use std::iter::Sum;
use std::ops::Add;

const DIVIDE_CYCLES: u8 = 19;
const ATOMIC_CYCLES: u8 = 4;
/// No instruction reads this register index.
const NO_REGISTER: u8 = u8::MAX;

/// Where the time of some instructions went, on a single-issue, in-order core: Hazard3, as the
/// RP2350 configures it, with memory that never waits.
///
/// The core remembers the last backward branch that was taken and predicts that one taken, until
/// it falls through. It predicts every other branch not taken, and that one too when it starts in
/// the very word that a redirect went to, which is fetched past the predictor.
///
/// Hazard3 has no FPU, so a float
/// instruction counts as one cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cycles {
    /// How many instructions ran.
    pub instructions: u64,
    /// One cycle each, but 19 for a divide, 4 for an atomic memory operation, and one more for each
    /// register of `cm.push` or `cm.pop`.
    pub executing: u64,
    /// One for reading the result of the load just before, other than as the data of a store.
    pub load_stalls: u64,
    /// One for a jump, or for a branch that goes against its prediction.
    pub redirects: u64,
    /// One for a 32-bit instruction off a word boundary that comes straight after a redirect.
    pub fetch_stalls: u64,
}

impl Cycles {
    /// All the cycles.
    pub fn total(&self) -> u64 {
        self.executing + self.load_stalls + self.redirects + self.fetch_stalls
    }
}

impl Add for Cycles {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            instructions: self.instructions + other.instructions,
            executing: self.executing + other.executing,
            load_stalls: self.load_stalls + other.load_stalls,
            redirects: self.redirects + other.redirects,
            fetch_stalls: self.fetch_stalls + other.fetch_stalls,
        }
    }
}

impl Sum for Cycles {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Onward,
    Jump,
    Branch,
}

/// What the model needs of an instruction, worked out once as it is decoded.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    executing: u8,
    /// The registers that must be ready when it starts.
    needs: [u8; 2],
    /// The register that it loads.
    loads: u8,
    flow: Flow,
    straddles_words: bool,
}

impl Timing {
    pub fn of(i: Instruction, word: u32, address: u64) -> Self {
        let is_divide = matches!(field(word, 6, 0), 0x33 | 0x3b)
            && field(word, 31, 25) == 1
            && field(word, 14, 12) >= 4;
        let mut timing = Self {
            executing: if is_divide { DIVIDE_CYCLES } else { 1 },
            needs: [i.rs1, i.rs2],
            loads: NO_REGISTER,
            flow: Flow::Onward,
            straddles_words: i.length == 4 && !address.is_multiple_of(4),
        };
        match i.op {
            Op::Jal | Op::Jalr | Op::Rare(Rare::Mret) => timing.flow = Flow::Jump,
            Op::Beq | Op::Bne | Op::Blt | Op::Bge | Op::Bltu | Op::Bgeu => {
                timing.flow = Flow::Branch
            }
            Op::Lb | Op::Lbu | Op::Lh | Op::Lhu | Op::Lw | Op::Lwu | Op::Ld | Op::Flh | Op::Flw => {
                timing.loads = i.rd
            }
            Op::Sb | Op::Sh | Op::Sw | Op::Sd => timing.needs = [i.rs1; 2],
            Op::Rare(Rare::Atomic(Atomic::LoadReserved | Atomic::StoreConditional, _)) => {
                (timing.needs, timing.loads) = ([i.rs1; 2], i.rd)
            }
            Op::Rare(Rare::Atomic(..)) => timing.executing = ATOMIC_CYCLES,
            Op::Rare(Rare::LoadPair | Rare::StorePair) => timing.executing = 2,
            Op::Rare(Rare::TableJump) => (timing.executing, timing.flow) = (2, Flow::Jump),
            Op::Rare(Rare::Push(count)) => timing.executing += count,
            Op::Rare(Rare::Pop { count, ret, .. }) => {
                timing.executing += count;
                timing.flow = if ret { Flow::Jump } else { Flow::Onward };
            }
            _ => {}
        }
        timing
    }
}

/// What one instruction leaves for the next, and the running total.
pub(crate) struct Pipeline {
    pub cycles: u64,
    loading: u8,
    redirected: bool,
    /// The address of the branch that is predicted taken.
    predicted: Option<u64>,
    /// The word that the last redirect fetched, unless a prediction has been followed since.
    redirected_word: Option<u64>,
}

impl Pipeline {
    pub fn new() -> Self {
        Self {
            cycles: 0,
            loading: NO_REGISTER,
            redirected: false,
            predicted: None,
            redirected_word: None,
        }
    }

    /// Adds to `spent` the cycles of the `length` bytes at `pc`, after which control went to `next`.
    #[inline(always)]
    pub fn retire(&mut self, timing: Timing, pc: u64, length: u8, next: u64, spent: &mut Cycles) {
        let load_stall = timing.needs[0] == self.loading || timing.needs[1] == self.loading;
        let fetch_stall = self.redirected && timing.straddles_words;
        self.loading = timing.loads;
        self.redirected = match timing.flow {
            Flow::Onward => false,
            Flow::Jump => true,
            Flow::Branch => self.mispredicts(pc, next != pc.wrapping_add(length.into()), next),
        };
        if self.redirected {
            self.redirected_word = Some(next / 4);
        }
        let own = Cycles {
            instructions: 1,
            executing: timing.executing.into(),
            load_stalls: load_stall.into(),
            redirects: self.redirected.into(),
            fetch_stalls: fetch_stall.into(),
        };
        self.cycles += own.total();
        *spent = *spent + own;
    }

    #[inline(always)]
    fn mispredicts(&mut self, pc: u64, taken: bool, next: u64) -> bool {
        let predicted_taken = self.predicted == Some(pc) && self.redirected_word != Some(pc / 4);
        self.redirected_word = self.redirected_word.filter(|_| !taken);
        if taken && next <= pc {
            self.predicted = Some(pc);
        } else if predicted_taken {
            self.predicted = None;
        }
        taken != predicted_taken
    }
}

impl Machine {
    /// The [`Cycles`] so far, which guest code reads in `mcycle`. Host functions count for none.
    pub fn cycles(&self) -> u64 {
        self.pipeline.cycles
    }

    /// Each address at which an instruction has run, with its cycles, in order of address.
    ///
    /// ```
    /// let mut machine = rvjit_emulator::Machine::new("rv32imac".parse()?);
    /// let code = machine.load_code(&[0x08, 0x41, 0x05, 0x05, 0x82, 0x80])?; // lw; addi; ret
    /// let data = machine.load_data(&[41, 0, 0, 0])?;
    /// assert_eq!(machine.call(code, &[data])?, 42);
    /// let (_, addi) = machine.profile()[1];
    /// assert_eq!((addi.load_stalls, machine.cycles()), (1, 5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn profile(&self) -> Vec<(u64, Cycles)> {
        let mut profile = Vec::new();
        for block in &self.memory.blocks {
            let Some(base) = block.run_address else { continue };
            let ran = block.slots.iter().zip(0..).filter(|(slot, _)| slot.spent.instructions != 0);
            profile.extend(ran.map(|(slot, index)| (base + 2 * index, slot.spent)));
        }
        profile.sort_unstable_by_key(|&(address, _)| address);
        profile
    }
}
