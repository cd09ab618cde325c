//! Accesses that stay inside a guest's memory.
//!
//! Where the target allows, two registers hold the sandbox's base and its limit, and each access
//! has a `Guard` for the passes to share and hoist. Elsewhere each has a plain check of its own.

use super::call_pieces::Transfer as Leaving;
use super::control::Exit;
use super::memory::{Manner, Transfer, fits_access};
use super::{Access, Builder, Condition, Place, Value};
use crate::abi::SCRATCH;
use crate::careful::{self, MARGIN, WRAPPING_UNIT};
use crate::compiler::allocate::{GUARDS, Guards};
use crate::compiler::bounds::is_known;
use crate::compiler::function::Confinement;
use crate::compiler::guards::MOST_HOISTED;
use crate::compiler::record::{Flags, Guard, Kind, Op, Record, Ref};
use crate::compiler::tables::{SANDBOX_BASE, SANDBOX_LIMIT, split_offset, suits_careful_path};
use crate::compiler::{Error, Operation, TrapCode};
use crate::{Address, Reg, Signature, Type};

/// Guards tell a misaligned address from any in a sandbox that stays below this size.
const LARGEST: u32 = (1 << 30) - 2 * MARGIN;
/// Limits for large offsets are multiples of this, so one instruction makes them and many share one.
const LIMIT_UNIT: u32 = 4096;
/// Up to this offset, an address in a sandbox that has grown passes its guard at once.
const RELATIVE_OFFSETS: u32 = 16 << 10;

// A guard keeps an addend of up to so much.
const _: () = assert!(WRAPPING_UNIT <= crate::compiler::record::MOST_DETAIL);
/// Large offsets that differ by less than this mostly share the constant that has their high bits.
const SAME_BASE: u32 = 64;
/// For so many records a load of the size serves again, as for the two ranges of a copy.
const SIZE_REUSE: u32 = 12;
/// How many records back an access outside the sandbox looks for one with the same base.
const SCRATCH_REUSE: usize = 6;

/// A guest's memory: bytes at a fixed address, whose number may grow and stays under 2 GiB.
///
/// An access through [`Builder::load_sandboxed`] or [`Builder::store_sandboxed`] works at any
/// alignment. One that would leave the sandbox traps, after all earlier effects and before its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct Sandbox {
    base: Address,
    least_bytes: u32,
    most_bytes: u32,
    size_at: Option<Address>,
    trap: TrapCode,
}

impl Sandbox {
    /// The `bytes` at `base`. An access outside them raises `trap`.
    pub const fn new(base: Address, bytes: u32, trap: TrapCode) -> Sandbox {
        Sandbox { base, least_bytes: bytes, most_bytes: bytes, size_at: None, trap }
    }

    /// The same, which may grow up to `most_bytes` and never shrinks. Its present size is the
    /// aligned `u32` at `size_at`.
    pub const fn growing(self, most_bytes: u32, size_at: Address) -> Sandbox {
        Sandbox { most_bytes, size_at: Some(size_at), ..self }
    }
}

/// Where in a [`Sandbox`] an access goes: an unsigned `i32` address plus an offset, which does not wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct SandboxPlace {
    address: Value,
    offset: u32,
    is_likely_aligned: bool,
}

impl SandboxPlace {
    /// A place that is most likely aligned, to at most four bytes. If it is not, the access is right but far slower.
    #[inline]
    pub const fn new(address: Value, offset: u32) -> SandboxPlace {
        SandboxPlace { address, offset, is_likely_aligned: true }
    }

    /// Says that it may well be misaligned, so a core that traps on that goes byte by byte.
    #[inline]
    pub const fn unaligned(self) -> SandboxPlace {
        SandboxPlace { is_likely_aligned: false, ..self }
    }
}

/// The sandbox of the function being built.
#[derive(Clone, Copy)]
pub(super) struct Guest {
    sandbox: Sandbox,
    /// Whether the base and the limit are in their registers here.
    is_settled: bool,
    /// The latest load of its size, unless that may have changed.
    size: Ref,
    /// Both are reached through here, so that only firmware with a sandbox links them.
    settle: fn(&mut Builder<'_>),
    /// Present once there is a guard.
    guards: Option<&'static Guards>,
}

impl<'a> Builder<'a> {
    /// Gives the function a sandbox. It must come before any label, branch or call, in a
    /// function with the ABI's own convention.
    pub fn use_sandbox(&mut self, sandbox: &Sandbox) {
        self.doing = Operation::Sandbox;
        let (function, config) = (&self.function, self.config);
        let has_begun = function.counts.boundaries != 0 || function.segments().is_some();
        if self.has_cut_itself() && self.guest.is_none() {
            // Parameters and variables alone may have brought on that cut.
            return self.fail(Error::WorkspaceFull);
        } else if has_begun
            || self.guest.is_some()
            || function.convention != config.abi.convention()
        {
            return self.refuse(Error::Misplaced);
        } else if i32::try_from(sandbox.most_bytes).is_err() {
            // An offset is signed in an access.
            return self.refuse(Error::Unsupported);
        }
        let is_free = |reg: Reg| {
            (config.present & !config.reserved & !function.convention.saved()) >> reg.index() & 1
                != 0
        };
        let is_pinned = config.optimizes()
            && !self.is_rv64()
            && (is_free(SANDBOX_BASE) && is_free(SANDBOX_LIMIT))
            && (sandbox.least_bytes >= 2 * MARGIN && sandbox.most_bytes < LARGEST)
            && sandbox.base.get().is_multiple_of(4);
        let is_settled = core::mem::take(&mut self.function.traits.spares_sandbox) || !is_pinned;
        self.guest = Some(Guest {
            sandbox: *sandbox,
            size: Ref::NONE,
            is_settled,
            settle: |it| it.set_pins(),
            guards: None,
        });
        for address in [Some(sandbox.base), sandbox.size_at].into_iter().flatten() {
            self.linker.note_firmware(address).unwrap_or_else(|error| self.fail(error));
        }
        if is_pinned {
            let [base, scratch] = self.append_pins();
            let Sandbox { least_bytes, trap, .. } = *sandbox;
            let size_at = sandbox.size_at.map(|it| it.get() as u32);
            let address = sandbox.base.get() as u32;
            self.function.sandbox = Some(Confinement {
                base,
                scratch,
                address,
                least_bytes,
                size_at,
                trap,
                relay: None,
            });
        }
    }

    /// The records of the base register and of the scratch register.
    fn append_pins(&mut self) -> [Ref; 2] {
        [(SANDBOX_BASE, 4), (SCRATCH, 1)].map(|(reg, alignment)| {
            self.append(Kind::Register, Flags::NONE, |it| {
                _ = it.fixed().set_register(reg).set_alignment(alignment)
            })
        })
    }

    /// Starts a segment, which has no guard yet.
    pub(super) fn pin_sandbox_again(&mut self) {
        if let Some(pins) = self.function.sandbox {
            let [base, scratch] = self.append_pins();
            self.function.sandbox = Some(Confinement { base, scratch, relay: None, ..pins });
        }
        self.guest.iter_mut().for_each(|guest| (guest.guards, guest.size) = (None, Ref::NONE));
    }

    /// Reads the sandbox's size again before it is next needed. Call it after changing that, and
    /// after an [`in_sandbox`](Signature::in_sandbox) call that may reach any other function.
    pub fn refresh_sandbox(&mut self) {
        self.unsettle_sandbox();
    }

    /// Loads a value of type `ty` from the [sandbox](Self::use_sandbox).
    pub fn load_sandboxed(&mut self, ty: Type, access: Access, place: SandboxPlace) -> Value {
        self.begin(Operation::Load);
        let transfer = self.loading(ty, access);
        let at = self.access_sandbox(transfer, &place);
        self.value(transfer.ty, at)
    }

    /// Stores `value`, or its low bytes, in the [sandbox](Self::use_sandbox).
    pub fn store_sandboxed(&mut self, access: Access, place: SandboxPlace, value: Value) {
        self.begin(Operation::Store);
        let transfer = self.storing(access, value);
        self.access_sandbox(transfer, &place);
    }

    /// Traps unless the [sandbox](Self::use_sandbox) has `length` bytes from `address`. Both are
    /// unsigned `i32`s.
    pub fn check_sandboxed(&mut self, address: Value, length: Value) {
        self.begin(Operation::Trap);
        self.check_length(address, length);
    }

    fn check_length(&mut self, address: Value, length: Value) {
        let Some(Guest { sandbox, .. }) = self.guest else { return self.refuse(Error::Misplaced) };
        let (address_at, length_at) =
            (self.operand(address, Type::I32), self.operand(length, Type::I32));
        let [furthest, longest] =
            [address_at, length_at].map(|it| self.function.records.exact_maximum(it));
        if furthest
            .checked_add(longest)
            .is_some_and(|end| end <= sandbox.least_bytes && is_known(end))
        {
            return;
        }
        let size = self.sandbox_size(&sandbox);
        if longest > sandbox.least_bytes {
            self.exit_compare(Condition::GtU, length, size, Exit::Trap(sandbox.trap));
        }
        let last = self.compute(Op::SUB, size, length);
        self.exit_compare(Condition::GtU, address, last, Exit::Trap(sandbox.trap));
    }

    fn sandbox_size(&mut self, sandbox: &Sandbox) -> Value {
        let Some(size_at) = sandbox.size_at else { return self.i32(sandbox.least_bytes as i32) };
        let earlier = self.guest.as_ref().map_or(Ref::NONE, |guest| guest.size);
        if earlier >= self.flow.reuse_from && self.function.end <= earlier.after(SIZE_REUSE) {
            return self.value(Type::I32, earlier);
        }
        let pointer = self.address(size_at);
        let size = self.load_word(Place::new(pointer).aligned());
        let is_own = self.at(size.reference()).is(Op::LOAD);
        self.guest.iter_mut().filter(|_| is_own).for_each(|guest| guest.size = size.reference());
        size
    }

    fn set_pins(&mut self) {
        let Some(Guest { sandbox, .. }) = self.guest else { return };
        let base = self.address_constant(sandbox.base);
        self.write_register(SANDBOX_BASE, base);
        let size = self.sandbox_size(&sandbox).reference();
        let margin = self.int(1 - MARGIN as i32);
        let limit = self.apply2(Op::ADD, Type::I32, size, margin);
        self.write_register(SANDBOX_LIMIT, limit);
    }

    /// Sees that the sandbox's registers are set, as they are at every label and every return.
    pub(super) fn settle_sandbox(&mut self) {
        if let Some(guest) = &mut self.guest
            && !core::mem::replace(&mut guest.is_settled, true)
            && self.flow.is_reachable
        {
            (guest.settle)(self);
        }
    }

    /// Notes that they may have been overwritten.
    pub(super) fn unsettle_sandbox(&mut self) {
        if let Some(guest) = &mut self.guest {
            (guest.is_settled, guest.size) = (self.function.sandbox.is_none(), Ref::NONE);
        } else if self.function.traits.spares_sandbox {
            self.refuse(Error::Misplaced);
        }
    }

    pub(super) fn prepare_sandbox_for_call(&mut self, signature: &Signature<'_>, kind: Leaving) {
        if signature.is_in_sandbox && self.guest.is_none() {
            self.refuse(Error::Misplaced);
        } else if signature.is_in_sandbox {
            self.settle_sandbox();
        } else if matches!(kind, Leaving::TailCall) && self.guest.is_some() {
            self.refuse(Error::Unsupported);
        }
    }

    /// The careful path goes back to any instruction, which landing pads forbid.
    pub(super) fn can_be_careful(&self) -> bool {
        self.function.sandbox.is_some()
            && self.config.routines.has_careful_path()
            && suits_careful_path(&self.config.target)
            && !self.config.has_landing_pads()
    }

    /// The operand for an access at `base` that is not the guest's. The careful path knows those by
    /// their registers.
    pub(super) fn outside_sandbox(&mut self, base: Ref) -> Ref {
        match self.function.sandbox {
            Some(Confinement { scratch, .. })
                if base != Ref::STACK_POINTER && self.can_be_careful() =>
            {
                if !self.is_in_scratch(base) {
                    self.write_register(SCRATCH, base);
                }
                scratch
            }
            _ => base,
        }
    }

    /// Whether the scratch register still has `base`, since no code that may write it lies between.
    fn is_in_scratch(&self, base: Ref) -> bool {
        let is_harmless = |it: &&Record| {
            let is_brief =
                it.is(Op::LOAD) || (it.is(Op::ADD) && it.operation().second().is_small());
            it.kind().only_describes()
                || (it.kind() == Kind::Set && self.at(it.assignment().variable()).ty() == Type::I32)
                || (is_brief && it.ty() == Type::I32 && !it.has(Flags::LOOSE))
        };
        let recent = self.function.records.range(self.flow.region, self.function.end).iter().rev();
        recent.take(SCRATCH_REUSE).find(|it| !is_harmless(it)).is_some_and(|it| {
            it.kind() == Kind::WriteRegister
                && (it.fixed().register(), it.taker().value()) == (SCRATCH, base)
        })
    }

    /// Gives the passes for guards if there are any, and how many more records they may add.
    pub(super) fn close_sandbox(&mut self) -> (Option<&'static Guards>, u32) {
        let function = &mut self.function;
        function.traits.is_exotic |= function.sandbox.is_some()
            && (function.traits.bars_careful_path()
                || (self.config.float_bytes() != 0 && function.has_floats()));
        let Some(sandbox) = &mut function.sandbox else { return (None, 0) };
        sandbox.relay = sandbox.relay.filter(|_| !function.traits.is_exotic);
        let spare = if sandbox.relay.is_some() {
            // Few loops have their full share.
            let loops = function.counts.loops;
            loops.wrapping_add(loops.min(4)).wrapping_mul(MOST_HOISTED / 2)
        } else {
            0
        };
        (self.guest.and_then(|guest| guest.guards), spare)
    }

    fn access_sandbox(&mut self, transfer: Transfer, place: &SandboxPlace) -> Ref {
        // Asking again lets a `lean` build drop all that follows.
        let pins = self.function.sandbox.filter(|_| self.config.optimizes());
        let Some(Confinement { base, least_bytes, .. }) = pins else {
            return self.access_unpinned(transfer, place);
        };
        self.settle_sandbox();
        let (address, mask) =
            (self.operand(place.address, Type::I32), self.alignment_mask(&transfer));
        let is_whole = transfer.bytes() <= 4 && (mask == 0 || place.is_likely_aligned);
        let keeps = if place.is_likely_aligned { mask & 3 } else { 0 };
        let (address, offset, addend) =
            self.fold_into_offset(address, place.offset, is_whole, keeps);
        let (records, mut reach) = (self.function.records, offset.saturating_add(transfer.bytes()));
        let is_near = (offset as i32) >= 0 && fits_access(offset as i32);
        // The careful path cannot see an offset wrap that is not in the instruction, and only the
        // guards that reach past the margin test for that themselves.
        let is_hidden = !is_near && reach <= MARGIN;
        if records.exact_maximum(address).saturating_add(reach) <= least_bytes {
            reach = 0;
        } else if reach > least_bytes || is_hidden || self.known(address).is_some() {
            self.check_reach(self.value(Type::I32, address), core::mem::take(&mut reach));
        }
        // The base is a multiple of four, which is too little for a double.
        let skew = offset | self.guest.as_ref().map_or(0, |it| it.sandbox.base.get() as u32);
        let manner = if mask == 0 || (records.possible_low_bits(address) | skew) & mask == 0 {
            // A store of two words must trap before it has written either.
            if self.is_pair(transfer.ty) { Manner::Words } else { Manner::Plain }
        } else if place.is_likely_aligned && offset & keeps == 0 {
            Manner::Loose
        } else {
            Manner::Bytes
        };
        let mask = if manner == Manner::Loose { keeps } else { 0 };
        let bytes = if manner == Manner::Bytes { self.load_bytes_again(&transfer) } else { None };
        if reach | mask != 0 {
            let flags =
                Flags::WRAPS.when(addend != 0) | Flags::MAY_WRAP.when(is_whole && offset == addend);
            self.guard(address, reach, flags)
                .inspect(|guard| _ = guard.set_mask(mask).set_addend(addend));
        }
        let (base, offset) = if is_near { (base, offset as i32) } else { self.far_base(offset) };
        let pointer = if address == Ref::ZERO { base } else { self.share_address(address, base) };
        match bytes {
            Some(first) => self.store_loaded_bytes(&transfer, first, pointer, offset),
            None => self.transfer_at(transfer, pointer, offset, manner, reach != 0),
        }
    }

    fn access_unpinned(&mut self, transfer: Transfer, place: &SandboxPlace) -> Ref {
        self.check_reach(place.address, place.offset.saturating_add(transfer.bytes()));
        let base = self.address(self.guest.map(|guest| guest.sandbox.base).unwrap_or_default());
        self.access(transfer, &Place::new(base).index(place.address).offset(place.offset as i32))
    }

    fn check_reach(&mut self, address: Value, reach: u32) {
        let reach = self.i32(reach as i32);
        self.check_length(address, reach);
    }

    /// Splits the sandbox's base plus a large `offset` into a constant and a small offset.
    fn far_base(&mut self, offset: u32) -> (Ref, i32) {
        let base = self.guest.as_ref().map_or(0, |guest| guest.sandbox.base.get() as u32);
        let absolute = base.wrapping_add(offset) as i32;
        let split = Some(split_offset(absolute))
            .filter(|&(_, low)| fits_access(low) && low <= offset as i32);
        let (high, low) = split.unwrap_or((absolute & !3, absolute & 3));
        (self.int(high), low)
    }

    /// Moves a constant from `address` to `offset`, if its bits under `mask` are zero. That sum must
    /// not wrap, unless the access `is_whole` and has no other offset. Gives the part that may.
    fn fold_into_offset(
        &mut self,
        address: Ref,
        offset: u32,
        is_whole: bool,
        mask: u32,
    ) -> (Ref, u32, u32) {
        let (root, addend) = match self.known(address) {
            Some(constant @ 0..) => return (Ref::ZERO, offset.saturating_add(constant as u32), 0),
            Some(_) => (address, 0),
            None => self.function.records.sum_and_constant(address).unwrap_or((address, 0)),
        };
        let sum = offset.saturating_add(addend as u32);
        let least = self.function.sandbox.map_or(0, |pins| pins.least_bytes);
        // An access at `tested` has shown that it is small, so adding to it cannot wrap.
        if let Some((tested, below, reach)) = self.tested_sum(root)
            && let further = offset.saturating_add(addend.wrapping_sub(below) as u32)
            && (further < MARGIN - 8 || further.abs_diff(reach) < SAME_BASE)
            && (further & mask == 0 || tested == address)
        {
            return (tested, further, 0);
        } else if addend == 0 || sum & mask != 0 || self.at(address).has(Flags::NEEDED) {
            return (address, offset, 0);
        } else if self.function.records.exact_maximum(root).saturating_add(sum) < least {
            return (root, sum, 0);
        } else if !is_whole || offset != 0 {
            return (address, offset, 0);
        }
        let near = sum % WRAPPING_UNIT;
        let far = self.int(sum.wrapping_sub(near) as i32);
        (if far == Ref::ZERO { root } else { self.share_address(root, far) }, near, near)
    }

    /// An address that a guard of this region has tested, the constant that it adds to `root`, and
    /// the guard's reach.
    fn tested_sum(&self, root: Ref) -> Option<(Ref, i32, u32)> {
        let earlier = Some(self.latest_check(root)).filter(|&at| at >= self.flow.region)?;
        let guard =
            self.made(earlier).filter(|it| it.kind() == Kind::Guard && !it.has(Flags::WRAPS))?;
        let (tested, reach) = (guard.guard().address(), self.known(guard.guard().reach())? as u32);
        match self.function.records.sum_and_constant(tested) {
            _ if tested == root => Some((tested, 0, reach)),
            sum => sum.filter(|&(rest, _)| rest == root).map(|(_, addend)| (tested, addend, reach)),
        }
    }

    fn guard(&mut self, address: Ref, reach: u32, flags: Flags) -> Option<Guard<'a>> {
        let guest = self.guest.as_mut().filter(|_| self.flow.is_reachable)?;
        let Sandbox { least_bytes, size_at, .. } = guest.sandbox;
        if guest.guards.replace(&GUARDS).is_none() {
            self.function.traits.traps = true;
            self.make_relay();
        }
        let limit = least_bytes.wrapping_sub(reach).wrapping_add(1) / LIMIT_UNIT * LIMIT_UNIT;
        let is_relative =
            reach <= MARGIN || limit == 0 || (size_at.is_some() && reach < RELATIVE_OFFSETS);
        let (limit, reach) =
            (if is_relative { Ref::NONE } else { self.int(limit as i32) }, self.int(reach as i32));
        let at = self.append_effect(Kind::Guard, flags, |record| {
            record.guard().set_address(address).set_limit(limit).set_reach(reach);
        });
        self.function.traits.has_wrapping_guards |= flags.has(Flags::WRAPS);
        let earlier = self.latest_check(address);
        let is_alike = |it: &Record| it.kind() == Kind::Guard && it.guard().address() == address;
        let is_lone = earlier < self.flow.region || !self.made(earlier).is_some_and(is_alike);
        let counts = &mut self.function.counts;
        counts.guards = counts.guards.wrapping_add(1);
        counts.lone_guards = counts.lone_guards.wrapping_add(is_lone.into());
        self.remember_check(address, at);
        if let Some((root, _)) = self.function.records.sum_and_constant(address)
            && !flags.has(Flags::WRAPS)
        {
            self.remember_check(root, at);
        }
        (at != Ref::NONE).then(|| self.at(at).guard())
    }

    fn make_relay(&mut self) {
        let Some(stepper) = self.config.routines.careful_path().filter(|_| self.can_be_careful())
        else {
            return;
        };
        let Some(Sandbox { base, least_bytes, size_at, trap, .. }) =
            self.guest.map(|it| it.sandbox)
        else {
            return;
        };
        let words = careful::relay(
            stepper,
            &careful::Bounds {
                base,
                least_bytes,
                size_at,
                trap,
                record: self.config.abi.trap_frame(),
            },
        );
        match (self.linker.relay(&words), &mut self.function.sandbox) {
            (Some(address), Some(pins)) => pins.relay = Some(address.get() as u32),
            _ => self.fail(Error::CodeMemoryFull),
        }
    }
}
