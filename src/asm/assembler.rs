//! The typed assembler. Its method for each instruction is generated from the spec.

use core::fmt;

use super::buffer::{Buffer, Label, Padding};
use super::constant::{self, Step};
use super::{Error, word};
use crate::isa::EncodeError;
use crate::memory::Uncommitted;
use crate::{Address, CodeMemory, Reg, Target};

/// Writes one piece of code into a [`CodeMemory`], an instruction at a time.
///
/// There is a method for each instruction and alias, named after its mnemonic, with `_` for
/// `.`. Methods return nothing: the first error is kept, and [`finish`](Self::finish) returns
/// it. Until that succeeds the code memory is as it was.
///
/// Branches and jumps reach any distance. One of more than 1 MiB overwrites `t1`, or on a
/// target with Zicfilp `t2`.
///
/// ```
/// use rvjit::{Address, Assembler, CodeMemory, Reg, Target};
///
/// let (mut code, mut scratch) = ([0; 64], [0; 8]);
/// let mut memory = CodeMemory::staging(&mut code, Address::new(0x8000_0000));
/// let mut a = Assembler::new(Target::RV32I, &mut memory, &mut scratch);
/// let again = a.here();
/// a.addi(Reg::A0, Reg::A0, -1);
/// a.bnez(Reg::A0, again);
/// a.ret();
/// assert_eq!(a.finish()?.bytes().len(), 12);
/// # Ok::<(), rvjit::asm::Error>(())
/// ```
#[repr(C)]
pub struct Assembler<'a> {
    /// First, so that passing it on takes no instruction.
    buffer: Buffer<'a>,
    uncommitted: Uncommitted<'a>,
    error: Option<Error>,
}

/// Where a [`call`](Assembler::call) or a [`tail`](Assembler::tail) goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Destination {
    /// A label of the same assembler.
    Label(Label),
    /// Firmware, or code that is already finished.
    Address(Address),
}

impl From<Label> for Destination {
    fn from(label: Label) -> Self {
        Destination::Label(label)
    }
}

impl From<Address> for Destination {
    fn from(address: Address) -> Self {
        Destination::Address(address)
    }
}

impl<'a> Assembler<'a> {
    /// Starts a piece of code at the next free address of `memory`.
    ///
    /// `scratch` needs one word for each label, three for each instruction that names a label
    /// or an address and for each alignment, and up to three more for every 4 KiB of code.
    pub fn new(target: Target, memory: &'a mut CodeMemory<'_>, scratch: &'a mut [u32]) -> Self {
        let (code, start, uncommitted) = memory.open();
        Assembler { buffer: Buffer::new(code, start, target, scratch), uncommitted, error: None }
    }

    /// The target that instructions are checked against.
    #[inline(always)]
    pub fn target(&self) -> &Target {
        self.buffer.target()
    }

    /// Turns automatic compression off, or back on, for the instructions that follow.
    pub fn set_compression(&mut self, on: bool) {
        self.buffer.set_compressing(on);
    }

    /// A new label, to [`bind`](Self::bind) once, before or after its uses.
    ///
    /// A label means nothing to another assembler, which takes it for its own label of the
    /// same index if it has one.
    pub fn label(&mut self) -> Label {
        self.buffer.new_label()
    }

    /// Puts `label` before the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.buffer.bind(label);
    }

    /// A new label, bound before the next instruction.
    pub fn here(&mut self) -> Label {
        self.buffer.here()
    }

    /// Sets `rd` to `value`, using no other register.
    ///
    /// On RV32, `value` must fit in 32 bits, signed or unsigned.
    #[inline]
    pub fn li(&mut self, rd: Reg, value: i64) {
        if !fits_register(value, self.target()) {
            self.fail(Error::ConstantTooWide);
        } else if self.target().is_rv64() && i64::from(value as i32) != value {
            if self.accepts(rd) {
                self.buffer.load_constant(rd, value);
            }
        } else {
            self.load_i32(rd, value as i32);
        }
    }

    /// Goes through the typed methods, so that `li` does not link every short form.
    fn load_i32(&mut self, rd: Reg, value: i32) {
        if self.accepts(rd) {
            constant::steps(rd, value, *self.target(), |step| match step {
                Step::AddTo(rs, low) => self.addi(rd, rs, low),
                Step::Upper(high) => self.lui(rd, high),
                Step::Shift(amount) => self.slli(rd, rd, amount),
                Step::Optional(word) => self.buffer.emit(word),
            });
        }
    }

    /// Sets `rd` to the run address of `label`.
    pub fn la(&mut self, rd: Reg, label: Label) {
        if self.accepts(rd) {
            self.buffer.load_label_address(rd, label);
        }
    }

    /// Calls a label or any address. It overwrites only `ra`.
    pub fn call(&mut self, destination: impl Into<Destination>) {
        match destination.into() {
            Destination::Label(label) => self.buffer.call_label(label),
            Destination::Address(address) => self.buffer.call(address),
        }
    }

    /// Jumps to a label or any address. It may overwrite `t1`, or with Zicfilp `t2`.
    pub fn tail(&mut self, destination: impl Into<Destination>) {
        match destination.into() {
            Destination::Label(label) => self.buffer.jump_and_link(word::ZERO, label),
            Destination::Address(address) => self.buffer.jump_to(address),
        }
    }

    /// Appends `bytes` as they are: data, or an instruction that the spec lacks.
    pub fn data(&mut self, bytes: &[u8]) {
        self.buffer.emit_bytes(bytes);
    }

    /// Pads with no-ops until the run address is a multiple of `bytes`, a power of two up to
    /// 65,536.
    #[inline]
    pub fn align(&mut self, bytes: u32) {
        match Buffer::alignment_log2(bytes) {
            Some(log2) => self.buffer.align(log2, Padding::NoOps),
            None => self.fail(Error::Alignment(bytes)),
        }
    }

    /// The first error so far. Checking it after each call tells which call failed.
    pub fn error(&self) -> Option<Error> {
        self.error.or_else(|| Error::of(&self.buffer))
    }

    /// Lays the code out, keeps it in the code memory and publishes it.
    ///
    /// # Errors
    ///
    /// The first error of any earlier call, an unbound label, or code that no longer fits
    /// once its branches have grown.
    #[inline]
    pub fn finish(mut self) -> Result<Assembled<'a>, Error> {
        match self.error {
            Some(error) => Err(error),
            None => match self.buffer.finish() {
                Ok(()) => Ok(Assembled::commit(self.buffer, self.uncommitted)),
                Err(fault) => Err(Error::from_fault(fault, self.buffer.faulty_label())),
            },
        }
    }

    fn accepts(&mut self, register: Reg) -> bool {
        let accepted = is_integer_register(register, self.target());
        if !accepted {
            self.fail(Error::Register(register));
        }
        accepted
    }

    #[cold]
    #[inline(never)]
    fn fail(&mut self, error: Error) {
        if self.error.is_none() && self.buffer.fault().is_none() {
            self.error = Some(error);
        }
    }
}

/// What the generated methods call. Which of these they need depends on the Cargo features.
#[allow(dead_code)]
impl Assembler<'_> {
    #[inline(always)]
    fn emit_word(&mut self, word: u32) {
        self.buffer.emit_specialised(word);
    }

    #[inline(always)]
    fn emit_uncompressed(&mut self, word: u32) {
        self.buffer.emit_uncompressed(word);
    }

    #[inline(always)]
    fn emit_half(&mut self, half: u16) {
        self.buffer.emit_half(half);
    }

    #[inline(always)]
    fn emit_branch(&mut self, branch: u32, label: Label) {
        self.buffer.branch(branch, label);
    }

    #[inline(always)]
    fn emit_jump(&mut self, jump: u32, label: Label) {
        self.buffer.jump_and_link(word::link_of(jump), label);
    }

    // These two take their facts in registers, so that a method needs no stack frame.

    #[cold]
    #[inline(never)]
    fn reject_unavailable(&mut self, id: u16) {
        self.fail(Error::Instruction(EncodeError::unavailable(id, self.target())));
    }

    #[cold]
    #[inline(never)]
    fn reject_operand(&mut self, id: u16, operand: u8, value: i32, previous: i32) {
        let error = EncodeError::at_operand(id, operand, value, previous, self.target());
        self.fail(Error::Instruction(error));
    }
}

mod generated {
    use super::{Assembler, Label};

    include!(concat!(env!("OUT_DIR"), "/assembler_methods.rs"));
}

pub(super) fn is_integer_register(register: Reg, target: &Target) -> bool {
    !register.is_float() && target.has_register(register)
}

pub(super) fn fits_register(value: i64, target: &Target) -> bool {
    target.is_rv64() || (i32::MIN.into()..=u32::MAX.into()).contains(&value)
}

/// Finished, published code. Dropping this leaves the code in its memory.
pub struct Assembled<'a> {
    pub(super) buffer: Buffer<'a>,
}

impl<'a> Assembled<'a> {
    #[inline]
    pub(super) fn commit(buffer: Buffer<'a>, uncommitted: Uncommitted<'_>) -> Self {
        uncommitted.commit(buffer.code(), buffer.start());
        Assembled { buffer }
    }

    /// The run address of the first byte.
    pub fn address(&self) -> Address {
        self.buffer.start()
    }

    /// The machine code.
    pub fn bytes(&self) -> &[u8] {
        self.buffer.code()
    }

    /// The run address of `label`, unless it was never bound.
    pub fn label_address(&self, label: Label) -> Option<Address> {
        Some(self.address().plus(self.buffer.label_offset(label)? as usize))
    }

    /// How many of the scratch words were needed.
    pub fn scratch_words(&self) -> usize {
        self.buffer.scratch_words_used()
    }
}

impl fmt::Debug for Assembler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assembler")
            .field("address", &self.buffer.start())
            .field("error", &self.error())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Assembled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assembled")
            .field("address", &self.address())
            .field("len", &self.bytes().len())
            .finish()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Assembler<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "assembler at {}, error {}", self.buffer.start(), self.error());
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Assembled<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{} bytes at {}", self.bytes().len(), self.address());
    }
}
