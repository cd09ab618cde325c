//! The way from a lazy function's stub to the firmware that compiles it.
//!
//! ```text
//! stub: | lui t2, the id's low bits | jal t1, head |
//! head: | save t0 | jal t0, body | the hook, its stack, the id's high bits, the body |
//! body: | save the registers | check the stack | call the hook | restore | back to the stub |
//! ```
//!
//! A definition overwrites the stub's first word with a jump. A far stub comes before these two
//! words instead. Stubs with the same hook share a head, and heads share a body.

use super::{FunctionId, Stub};
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::compiler::{LANDING_PAD, TrapWord, primitive};
use crate::{Address, Config, Feature, Reg, TrapCode};

const WORD: usize = size_of::<u32>();
/// As many bits as `lui` gives without a sign.
const LOW_ID: u32 = (1 << 19) - 1;
/// Points to the head's data.
const DATA: Reg = Reg::T0;
/// No convention asks for more.
const STACK_ALIGNMENT: i32 = 16;

/// The data follows the head's three instructions, on a boundary that suits any address.
const HEAD_CODE_BYTES: usize = 3 * WORD;
const DATA_ALIGNMENT: usize = 8;
const HOOK_AT: i32 = 0;
const CONTEXT_AT: i32 = 8;
const STACK_AT: i32 = 16;
const HIGH_ID_AT: i32 = 20;
/// How far back the body is, above [`KEEPS_FLOATS`]. Only [`Loader::behind`] reads it.
const BODY_AT: i32 = 24;
const DATA_WORDS: usize = 7;
const KEEPS_FLOATS: u32 = 1;

/// The firmware function that has lazy functions compiled; see [`Jit::defer`](crate::Jit::defer).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct Hook {
    function: Address,
    context: Address,
    stack_bytes: u32,
}

impl Hook {
    /// `function` is an `extern "C" fn(context: *mut C, id: u32) -> u32`, which gets `context` and
    /// the [bits](FunctionId::to_bits) of an id. If it [defines](crate::Jit::define) that function
    /// and returns non-zero, the call goes on in the new code. If it returns zero, the call traps
    /// with [`TrapCode::UNDEFINED_FUNCTION`].
    pub const fn new(function: Address, context: Address) -> Hook {
        Hook { function, context, stack_bytes: 0 }
    }

    /// Keeps the compile inside the entry's stack limit: with less than `bytes` left, the call
    /// traps with [`TrapCode::STACK_OVERFLOW`] and the hook is not called.
    pub const fn stack_bytes(self, bytes: u32) -> Hook {
        Hook { stack_bytes: bytes, ..self }
    }

    /// A head's data for `id`, up to [`BODY_AT`].
    fn data(&self, id: FunctionId) -> [u32; DATA_WORDS - 1] {
        let [function, context] = [self.function.get(), self.context.get()];
        let high = |address: u64| (address >> 32) as u32;
        let high_id = id.to_bits() & !LOW_ID;
        [function as u32, high(function), context as u32, high(context), self.stack_bytes, high_id]
    }
}

/// The word with which the stub of `id` starts for its loader.
pub(crate) fn lazy_word(id: FunctionId) -> u32 {
    word::lui(SECOND_SCRATCH, (id.to_bits() & LOW_ID) as i32)
}

/// A head's data, as the code memory has it. Reading that back keeps the `Jit`, which is often on a
/// stack, small.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct HeadData([u32; DATA_WORDS]);

impl HeadData {
    /// That of the head which starts `code`.
    pub fn of(code: &[u8]) -> Option<HeadData> {
        let words = code.get(HEAD_CODE_BYTES..)?.as_chunks().0.first_chunk()?;
        Some(HeadData(words.map(u32::from_ne_bytes)))
    }

    /// The same without a copy, if the bytes are aligned, as they are in all but a host's odd buffer.
    #[inline(always)]
    pub fn in_place(code: &[u8]) -> Option<&HeadData> {
        let data = code.get(HEAD_CODE_BYTES..HEAD_CODE_BYTES + size_of::<HeadData>())?;
        let data = data.as_ptr().cast::<HeadData>();
        // SAFETY: the bytes are there, and any aligned bytes are words.
        data.is_aligned().then(|| unsafe { &*data })
    }

    #[inline(always)]
    fn word(&self, at: i32) -> u32 {
        self.0.get(at as usize / WORD).map_or(0, |&word| u32::from_le(word))
    }

    #[inline(always)]
    fn link(&self) -> u32 {
        self.word(BODY_AT)
    }

    /// Whether it is that for `hook` and `id`, and its body keeps floats if it must.
    #[inline(always)]
    pub fn serves(&self, hook: &Hook, id: FunctionId, keeps_floats: bool) -> bool {
        let address =
            |at| Address::new(u64::from(self.word(at + 4)) << 32 | u64::from(self.word(at)));
        address(HOOK_AT) == hook.function
            && address(CONTEXT_AT) == hook.context
            && self.word(STACK_AT) == hook.stack_bytes
            && self.word(HIGH_ID_AT) == id.to_bits() & !LOW_ID
            && (!keeps_floats || self.link() & KEEPS_FLOATS != 0)
    }
}

/// The last two words of the stub of `id`, which run at `address`.
#[inline(always)]
pub(crate) fn call_of_head(id: FunctionId, address: Address, head: Address) -> [u32; 2] {
    let distance = head.get().wrapping_sub(address.plus(WORD).get());
    [lazy_word(id), word::jal(SCRATCH, distance as i32)]
}

/// Appends words to a room, and goes on counting when that is full.
pub(crate) struct Words<'a> {
    pub room: &'a mut [u8],
    pub start: Address,
    pub len: usize,
}

impl Words<'_> {
    pub fn here(&self) -> Address {
        self.start.plus(self.len)
    }

    pub fn push(&mut self, word: u32) {
        if let Some(place) = self.room.get_mut(self.len..).and_then(<[u8]>::first_chunk_mut) {
            *place = word.to_le_bytes();
        }
        self.len = self.len.wrapping_add(WORD);
    }

    pub fn extend(&mut self, words: &[u32]) {
        words.iter().for_each(|&word| self.push(word));
    }

    /// Pads until the place `ahead` bytes on is a multiple of `alignment`.
    pub fn align(&mut self, ahead: usize, alignment: usize) {
        while self.here().plus(ahead).get() as usize & alignment.wrapping_sub(1) != 0 {
            self.push(0);
        }
    }

    /// Appends a stub of `kind` that leads `to` there.
    pub fn push_stub(&mut self, kind: Stub, to: Address) {
        self.extend(kind.words(self.here(), to).get(..kind.bytes() / WORD).unwrap_or_default());
    }

    fn distance_to(&self, address: Address) -> i32 {
        address.get().wrapping_sub(self.here().get()) as i32
    }

    /// Whether a jump from here, or from a head and a stub further on, gets to `address`.
    fn reaches(&self, address: Address) -> bool {
        const FURTHER: i32 = 128;
        word::reaches(self.distance_to(address), word::JUMP_REACH - FURTHER)
    }
}

/// A head and its body.
#[derive(Clone, Copy)]
pub(crate) struct Loader {
    pub head: Address,
    body: Address,
    keeps_floats: bool,
}

impl Loader {
    /// The loader whose head runs at `head`, and has `data`.
    pub fn behind(head: Address, data: &HeadData) -> Loader {
        let body = Address::new(head.get().wrapping_sub((data.link() & !KEEPS_FLOATS).into()));
        Loader { head, body, keeps_floats: data.link() & KEEPS_FLOATS != 0 }
    }

    /// Whether a stub or a head that is the next of `words` can use it.
    pub fn suits(&self, words: &Words<'_>, keeps_floats: bool) -> bool {
        self.keeps_floats >= keeps_floats && words.reaches(self.head) && words.reaches(self.body)
    }

    /// Appends a body, for stubs of `kind`. The loader has no head yet.
    #[inline(never)]
    pub fn new(words: &mut Words<'_>, config: &Config, kind: Stub, keeps_floats: bool) -> Loader {
        let (frame, record) = (Frame::of(config, keeps_floats), config.get_abi().trap_frame());
        let load = |to, base, offset| Frame::access(config, Access::Load, to, base, offset);
        let of_record = |word: TrapWord| word.offset(config.word_bytes());
        let set_trap =
            |code: TrapCode| primitive::add_immediate(SECOND_SCRATCH, Reg::ZERO, code.word());

        // With the caller's return address, the trap is at the call.
        let raise = words.here();
        frame.move_all(words, Access::Load, 1 << RETURN_ADDRESS.index());
        words.push(load(SCRATCH, record, of_record(TrapWord::Landing)));
        words.push(primitive::jump_register(SCRATCH));

        let body = words.here();
        words.push(primitive::add_immediate(STACK_POINTER, STACK_POINTER, -frame.bytes));
        frame.move_all(words, Access::Store, Frame::INTEGERS);
        words.extend(&[
            primitive::load_i32(Reg::A1, DATA, HIGH_ID_AT),
            word::srli(SECOND_SCRATCH, SECOND_SCRATCH, word::LOW_PART_BITS as i32),
            word::or(Reg::A1, Reg::A1, SECOND_SCRATCH),
            primitive::load_i32(Reg::A0, DATA, STACK_AT),
            // Without a check there need be no entry, so the record must not be read.
            word::beq(Reg::A0, Reg::ZERO, 6 * WORD as i32),
            load(SCRATCH, record, of_record(TrapWord::StackLimit)),
            primitive::add_register(SCRATCH, SCRATCH, Reg::A0),
            set_trap(TrapCode::STACK_OVERFLOW),
        ]);
        // A sum that has wrapped would pass the next test.
        words.push(word::bltu(SCRATCH, Reg::A0, words.distance_to(raise)));
        words.push(word::bltu(STACK_POINTER, SCRATCH, words.distance_to(raise)));
        frame.move_all(words, Access::Store, !Frame::INTEGERS);
        words.extend(&[
            load(Reg::A0, DATA, CONTEXT_AT),
            load(SCRATCH, DATA, HOOK_AT),
            primitive::call_register(SCRATCH),
            set_trap(TrapCode::UNDEFINED_FUNCTION),
        ]);
        words.push(word::beq(Reg::A0, Reg::ZERO, words.distance_to(raise)));
        frame.move_all(words, Access::Load, u64::MAX);
        words.extend(&[
            load(DATA, STACK_POINTER, frame.bytes),
            primitive::add_immediate(STACK_POINTER, STACK_POINTER, frame.bytes + STACK_ALIGNMENT),
            word::jalr(Reg::ZERO, -(kind.lazy_bytes() as i32), SCRATCH),
        ]);
        Loader { head: body, body, keeps_floats }
    }

    /// Appends a head for `hook` and ids near `id`, which leads to this body.
    #[inline(never)]
    pub fn with_head(
        self,
        words: &mut Words<'_>,
        config: &Config,
        hook: &Hook,
        id: FunctionId,
    ) -> Loader {
        words.align(HEAD_CODE_BYTES, DATA_ALIGNMENT);
        let head = words.here();
        words.push(primitive::add_immediate(STACK_POINTER, STACK_POINTER, -STACK_ALIGNMENT));
        words.push(Frame::access(config, Access::Store, DATA, STACK_POINTER, 0));
        words.push(word::jal(DATA, words.distance_to(self.body)));
        words.extend(&hook.data(id));
        let back = head.get().wrapping_sub(self.body.get()) as u32;
        words.push(back | if self.keeps_floats { KEEPS_FLOATS } else { 0 });
        Loader { head, ..self }
    }

    /// Appends the stub of `id`, and gives its address.
    pub fn push_stub(&self, words: &mut Words<'_>, kind: Stub, id: FunctionId) -> Address {
        let mut stub = words.here();
        if kind != Stub::Near {
            words.align(0, kind.changing_part().1);
            stub = words.here();
            words.push_stub(kind, stub.plus(kind.bytes()));
        }
        if let Stub::Padded(_) = kind {
            words.push(LANDING_PAD);
        }
        words.extend(&call_of_head(id, words.here(), self.head));
        stub
    }
}

#[derive(Clone, Copy)]
enum Access {
    Load,
    Store,
}

/// The registers that the hook may overwrite, and that the lazy function or its caller may need.
struct Frame<'c> {
    config: &'c Config,
    registers: u64,
    bytes: i32,
}

impl<'c> Frame<'c> {
    const INTEGERS: u64 = u32::MAX as u64;

    fn of(config: &'c Config, keeps_floats: bool) -> Self {
        let firmware = config.get_abi().convention();
        let is_whole = firmware.saved_float_size() >= Frame::size(config, Reg::F0) as u32;
        let saved = firmware.saved() & if is_whole { u64::MAX } else { Frame::INTEGERS };
        let spared = saved | firmware.reserved() | 1 << DATA.index() | 1 << SECOND_SCRATCH.index();
        let kept = if keeps_floats { u64::MAX } else { Frame::INTEGERS };
        let own = 1 << RETURN_ADDRESS.index() | 1 << SCRATCH.index();
        let registers = config.target().registers() & kept & !spared | own;
        let mut frame = Frame { config, registers, bytes: 0 };
        let end = frame.slots().last().map_or(0, |(reg, at)| at + Frame::size(config, reg));
        frame.bytes = (end + STACK_ALIGNMENT - 1) & -STACK_ALIGNMENT;
        frame
    }

    fn size(config: &Config, reg: Reg) -> i32 {
        match reg.is_float() {
            true if config.target().has(Feature::D) => 8,
            true => 4,
            false => config.word_bytes() as i32,
        }
    }

    /// Each register with its offset from the stack pointer.
    fn slots(&self) -> impl Iterator<Item = (Reg, i32)> {
        let indices = (0..64).filter(|index| self.registers >> index & 1 != 0);
        indices.map(Reg::from_index_wrapping).scan(0, |end, reg| {
            let size = Frame::size(self.config, reg);
            let at = (*end + size - 1) & -size;
            *end = at + size;
            Some((reg, at))
        })
    }

    /// Loads or stores those of its registers that are `among` these.
    #[inline(never)]
    fn move_all(&self, words: &mut Words<'_>, access: Access, among: u64) {
        for (reg, at) in self.slots().filter(|(reg, _)| among >> (reg.index() & 63) & 1 != 0) {
            words.push(Frame::access(self.config, access, reg, STACK_POINTER, at));
        }
    }

    /// The instruction that loads or stores all of `reg`.
    #[inline(never)]
    fn access(config: &Config, access: Access, reg: Reg, base: Reg, offset: i32) -> u32 {
        let instruction = match (access, reg.is_float(), Frame::size(config, reg)) {
            (Access::Load, false, 4) => primitive::load_i32,
            (Access::Load, false, _) => primitive::load_i64,
            (Access::Load, true, 4) => primitive::load_f32,
            (Access::Load, true, _) => primitive::load_f64,
            (Access::Store, false, 4) => primitive::store_i32,
            (Access::Store, false, _) => primitive::store_i64,
            (Access::Store, true, 4) => primitive::store_f32,
            (Access::Store, true, _) => primitive::store_f64,
        };
        instruction(reg, base, offset)
    }
}
