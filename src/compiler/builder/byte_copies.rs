//! A copy between two places that may be misaligned. It moves the bytes as they are, which takes
//! half the instructions of putting them together and taking them apart.

use super::Builder;
use super::memory::Transfer;
use crate::Type;
use crate::compiler::record::{Flags, Op, Record, Ref};

impl Builder<'_> {
    /// If `store` stores what has just been loaded byte by byte, loads each of those bytes by itself.
    /// Gives the first of their records, which has the highest.
    ///
    /// Those take over any trap of the old load, so no other guard or access may come between.
    pub(super) fn load_bytes_again(&mut self, store: &Transfer) -> Option<Ref> {
        let (value, piece) = (store.stored?, store.bytes().min(4));
        let low = self.low_half(value);
        let high = (store.bytes() == 8)
            .then(|| if low == value { Ref::ZERO } else { self.at(value).pair().high() });
        let is_piece = |it: &Record| match piece {
            4 => it.is(Op::LOAD.unaligned()),
            _ => it.is(Op::LOAD_U16.unaligned()) || it.is(Op::LOAD_S16.unaligned()),
        };
        let is_fresh = |at: Ref| {
            let record = self.at(at);
            is_piece(record) && record.ty() == Type::I32 && !record.has(Flags::NEEDED)
        };
        let are_together = high.is_none_or(|high| is_fresh(high) && low.next() == high);
        let last = high.unwrap_or(low);
        if !is_fresh(low) || !are_together || last < self.checks.last_effect.max(self.flow.region) {
            return None;
        }
        let since = self.function.records.range(last.next(), self.function.end);
        since.iter().rev().all(|it| it.kind().only_describes() || it.is(Op::ADD)).then_some(())?;
        let first = self.function.end;
        for whole in high.into_iter().chain([low]) {
            let (record, load) = (self.at(whole), self.at(whole).operation());
            self.access_flags = Flags::EFFECT.when(record.has(Flags::EFFECT));
            record.unmark(Flags::EFFECT);
            for index in (0..piece).rev() {
                self.apply2(Op::LOAD_U8, Type::I32, load.first(), load.second().after(index));
            }
        }
        self.access_flags = Flags::NONE;
        (self.function.end == first.after(store.bytes())).then_some(first)
    }

    /// Stores the bytes that have the records from `byte` on. The highest goes first, so nothing is
    /// written unless all fit.
    pub(super) fn store_loaded_bytes(
        &mut self,
        store: &Transfer,
        mut byte: Ref,
        base: Ref,
        offset: i32,
    ) -> Ref {
        for index in (0..store.bytes()).rev() {
            self.apply3(Op::STORE8, Type::I32, base, Ref::tiny(offset as u32).after(index), byte);
            byte = byte.next();
        }
        Ref::ZERO
    }
}
