//! What a plug-in keeps in front of its instance's state, so that it needs no `Jit` once loaded.
//!
//! In order: the running call's frame, the depth of calls, a ring of the callers, where each
//! function starts and ends, and a hash table of the thunk for each type that can be entered.

use super::Settings;
use super::processor::{Processor, Target};
use super::values::agree;
use crate::module::Module;
use crate::options::Options;
use crate::state::{ELEMENT_ADDRESS, HAS_WIDE_ADDRESSES, Layout};
use crate::tables::Table;
use crate::trap::Trap;
use crate::types::{FUNCREF, FunctionType, TypeId};
use rvjit::{Address, Config, Jit};

/// The offset of the `u64` that points to the running call's frame.
pub(super) const FRAME: u32 = 0;
/// The offset of four times the number of guest functions that are waiting for a call.
pub(super) const DEPTH: u32 = 8;
/// The offset of the ring. A caller at some depth leaves its index there, under that depth.
pub(super) const CALLERS: u32 = 16;
pub(super) const CALLERS_BYTES: u32 = 64;
pub(super) const DEPTH_SHIFT: u32 = 19;
/// Holds two offsets from the start of the code, or a type and an offset.
const PAIR: u32 = 8;
pub(super) const SECOND: u32 = 4;

#[derive(Clone, Copy)]
pub(super) struct Index {
    thunks: u32,
    thunk_slots: u32,
    /// Where the instance's state begins.
    pub(super) bytes: u32,
}

impl Index {
    pub(super) fn of(module: &Module<'_>) -> Self {
        let thunks = Self::function(module.counts.functions);
        let thunk_slots = module.counts.types.wrapping_mul(2) | 1;
        Self { thunks, thunk_slots, bytes: thunks.wrapping_add(thunk_slots.wrapping_mul(PAIR)) }
    }

    pub(super) fn function(index: u32) -> u32 {
        index.wrapping_mul(PAIR).wrapping_add(CALLERS + CALLERS_BYTES)
    }

    /// The offset of the slot that has `ty`, or else of the empty one where it belongs.
    pub(super) fn thunk(&self, ty: TypeId, word: impl Fn(u32) -> u32) -> u32 {
        let slot = |step: u32| ty.0.wrapping_add(step).checked_rem(self.thunk_slots).unwrap_or(0);
        let mut places = (0..self.thunk_slots)
            .map(|step| self.thunks.wrapping_add(slot(step).wrapping_mul(PAIR)));
        places.find(|&at| [0, ty.0].contains(&word(at))).unwrap_or(self.thunks)
    }
}

/// What does not change while a plug-in is loaded.
pub(super) struct Loaded<'m> {
    pub(super) module: Module<'m>,
    pub(super) config: Config,
    pub(super) settings: Settings,
    pub(super) options: Options<'static>,
    pub(super) index: Index,
    pub(super) code: Address,
    /// The lent memory and state, with their sizes.
    pub(super) regions: [(Address, usize); 2],
    /// The instance's part of the state.
    pub(super) instance: Address,
}

impl<'m> Loaded<'m> {
    pub(super) fn new(
        module: &Module<'m>,
        jit: &Jit<'_>,
        regions: [(Address, usize); 2],
        settings: Settings,
        options: Options<'static>,
    ) -> Self {
        let (index, code, config) = (Index::of(module), jit.memory().start(), *jit.config());
        let instance = regions[1].0.plus(index.bytes as usize);
        Self { module: module.clone(), config, settings, options, index, code, regions, instance }
    }

    #[inline(always)]
    pub(super) fn state(&self, offset: u32) -> Address {
        self.regions[1].0.plus(offset as usize)
    }

    /// The word at `offset` in the lent state, or zero past its end.
    #[inline]
    pub(super) fn word(&self, processor: &Processor<'_>, offset: u32) -> u32 {
        let offset = offset & !3;
        if offset as usize | 3 < self.regions[1].1 {
            // SAFETY: it is inside the state, which is aligned.
            unsafe { processor.word(self.state(offset)) }
        } else {
            0
        }
    }

    fn instance_word(&self, processor: &Processor<'_>, offset: u32) -> u32 {
        self.word(processor, self.index.bytes.wrapping_add(offset))
    }

    /// The offset of the slot for the type of the function `index`, and that type.
    pub(super) fn type_of(&self, processor: &Processor<'_>, index: u32) -> (u32, FunctionType<'m>) {
        // SAFETY: loading found the state long enough for the index and the instance.
        let state = unsafe { processor.read(self.instance, self.module.state_bytes()) };
        let ty = Layout::of(&self.module.counts).function_type(state, index);
        (
            self.index.thunk(ty, |at| self.word(processor, at)),
            FunctionType::of(self.module.bytes, ty),
        )
    }

    /// The way to the function `index` through the thunk in `slot`.
    #[inline(always)]
    pub(super) fn target(&self, processor: &Processor<'_>, index: u32, slot: u32) -> Target {
        let code = |at| self.code.plus(self.word(processor, at) as usize);
        Target { thunk: code(slot.wrapping_add(SECOND)), function: code(Index::function(index)) }
    }

    /// The way to what the first table has at `element`, which must be of type `wanted`.
    pub(super) fn callback(
        &self,
        processor: &Processor<'_>,
        element: u32,
        wanted: &FunctionType<'_>,
    ) -> Result<Target, Trap> {
        let word = |at| self.instance_word(processor, at);
        let table = Table::first(&self.module, word)
            .filter(|it| it.code == FUNCREF && element < it.size(word));
        let at = table.ok_or(Trap::UndefinedElement)?.element(element);
        let (ty, address) = (TypeId(word(at)), at.wrapping_add(ELEMENT_ADDRESS));
        if ty.0 == 0 {
            return Err(Trap::UninitializedElement);
        }
        let slot = self.index.thunk(ty, |at| self.word(processor, at));
        if self.word(processor, slot) == 0
            || !agree(wanted, &FunctionType::of(self.module.bytes, ty))
        {
            return Err(Trap::IndirectCallTypeMismatch);
        }
        let high = if HAS_WIDE_ADDRESSES { word(address.wrapping_add(4)) } else { 0 };
        let function = Address::new(u64::from(high) << 32 | u64::from(word(address)));
        Ok(Target { function, ..self.target(processor, 0, slot) })
    }

    /// The function that trapped just before `address`, and then its callers.
    pub(super) fn backtrace(
        &self,
        processor: &Processor<'_>,
        address: Address,
    ) -> impl Iterator<Item = u32> {
        let word = |at| self.word(processor, at);
        let innermost = address.offset_from(self.code).and_then(|offset| {
            let end = |index| word(Index::function(index).wrapping_add(SECOND)) as usize;
            (0..self.module.counts.functions).find(|&index| offset <= end(index))
        });
        // A deeper call that has returned may have taken a caller's place in the ring.
        let callers = (0..word(DEPTH) / 4).rev().map_while(move |depth| {
            let depth = depth.wrapping_mul(4);
            let entry = word(CALLERS.wrapping_add(depth % CALLERS_BYTES));
            Some(entry ^ depth << DEPTH_SHIFT).filter(|&index| index < 4 << DEPTH_SHIFT)
        });
        innermost.into_iter().chain(callers.take(CALLERS_BYTES as usize / 4))
    }
}
