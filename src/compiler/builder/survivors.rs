//! Which handles stay good across a cut.

use super::handles::{Handle, key_of};
use super::reissued::{RECENT, REISSUES};
use super::{Builder, Variable};
use crate::compiler::record::{Flags, Kind, Record, Ref};
use crate::compiler::segment::{Entry, Key, Sort};
use crate::compiler::tables::property;

/// The marks of a record's `Fate`.
pub(super) const KEPT: u8 = 0x80;
/// On a variable or a label: it has an entry already. On a value: a later record takes it.
pub(super) const KNOWN: u8 = 0x40;

/// A variable that is read this often later on may get a register at a border even if the present
/// segment does not use it.
const OFTEN: u32 = 3;

/// When the builder cuts unasked, it keeps the [`RECENT`] values, those that were used this far from
/// where they were made, and this many from the start of the function.
const FAR: u32 = 16;
const EARLIEST: u32 = 48;
/// It keeps at most one value of each segment for so many words of the workspace.
const WORDS_PER_VALUE: usize = 48;
const MOST_GUESSED: usize = Ref::SMALL as usize;
/// It drops older values that go unused once the entries take a part this small of the workspace.
const CROWDED: usize = 6;

/// Takes the handles that a front end will use after a [cut](Builder::cut).
pub struct Survivors<'s, 'a>(pub(super) &'s mut Builder<'a>);

impl Survivors<'_, '_> {
    /// Keeps the value, variable, label or slot that has these bits. Any other word is ignored.
    ///
    /// A label that is bound already is kept as the head of a loop, which is slower than one that
    /// all its edges can be seen for.
    pub fn keep(&mut self, bits: u32) {
        self.0.keep_handle(bits, 1);
    }

    /// Keeps `variable`, and says about how often what is built after the cut reads it before
    /// assigning it, from here or from any label that is not bound yet.
    ///
    /// Zero promises that there is no such read, which would then give any value.
    pub fn keep_variable(&mut self, variable: Variable, reads: u32) {
        self.0.keep_handle(variable.0, reads.min(Entry::MOST_READS));
    }

    /// The word at `index` of the builder's [stack](Builder::push), counting from the bottom.
    pub fn stack_get(&self, index: usize) -> Option<u32> {
        self.0.stack_get(index)
    }
}

impl Record {
    pub(super) fn is_marked(&self, mark: u8) -> bool {
        self.fate().marks() & mark != 0
    }

    pub(super) fn add_mark(&self, mark: u8) {
        self.fate().set_marks(self.fate().marks() | mark);
    }
}

impl<'a> Builder<'a> {
    pub(super) fn keep_handle(&mut self, bits: u32, reads: u32) {
        let (kind, ty, at) = Handle::parts(bits);
        let is_pair = matches!(kind, Handle::Variable) && self.is_pair(ty);
        if self.peek(kind, bits).is_none() {
            self.keep_older(key_of(bits), reads);
            if is_pair {
                self.keep_older(key_of(bits.wrapping_add(1)), reads);
            }
        } else if self.made(at).is_some_and(|it| kind.suits(it.kind()) && !self.is_inner(at, it)) {
            self.keep_record(at, reads);
            if is_pair && self.high_variable(at).is_some() {
                self.keep_record(at.next(), reads);
            }
        }
    }

    /// Whether no handle names this operation, so that no variable can take its result. A word that is
    /// no handle may look like one that does.
    fn is_inner(&self, at: Ref, record: &Record) -> bool {
        // A wide result is in the `Receive`s after it, and a table's entry in the scratch register.
        // Where control cannot get to, a call leaves only its `Receive`s, and they follow anything.
        let takes_it = |next: &Record| match next.kind() {
            Kind::Switch => !next.has(Flags::COMPUTED) && next.dispatch().entry() == at,
            Kind::Receive => self.is_pair(record.operation().op().result_type(record.ty())),
            _ => false,
        };
        record.kind() == Kind::Operation
            && (record.only_has_effect()
                || record.is_note()
                || self.made(at.next()).is_some_and(takes_it))
    }

    fn keep_older(&mut self, key: Key, reads: u32) {
        for entry in self.entries_of(key) {
            self.keep_entry(entry, reads);
        }
    }

    fn keep_entry(&mut self, mut entry: &'a Entry, reads: u32) {
        entry.keep();
        if entry.is(Sort::Value)
            && let [hidden] = self.entries_of(Key::from_word(entry.word()))
        {
            entry = hidden;
            entry.keep();
        }
        if entry.is(Sort::Variable) {
            entry.set_reads(entry.reads().max(reads));
            if reads >= OFTEN {
                self.revive_variable(entry);
            }
        }
    }

    fn keep_record(&mut self, at: Ref, reads: u32) {
        let record = self.at(at);
        match record.kind() {
            Kind::Variable if record.has(Flags::PINNED) => {}
            Kind::Variable => {
                let before = if record.is_marked(KEPT) { record.outlook().reads() } else { 0 };
                record.outlook().set_reads(before.max(reads));
            }
            Kind::Label | Kind::Slot => {}
            _ => self.words_of(at).for_each(|word| self.keep_word(word)),
        }
        record.add_mark(KEPT);
    }

    /// The records that a value's bits are in, the lowest first.
    pub(super) fn words_of(&self, value: Ref) -> impl Iterator<Item = Ref> + use<> {
        let record = self.at(value);
        let is_pair = matches!(record.kind(), Kind::Halves | Kind::WideConstant);
        let (low, high) =
            if is_pair { (record.pair().low(), Some(record.pair().high())) } else { (value, None) };
        core::iter::once(low).chain(high)
    }

    fn keep_word(&mut self, word: Ref) {
        let Some(record) = self.function.records.varying(word) else { return };
        let hidden = self.promote(record, record.value_type());
        if let Some(hidden) = self.made(hidden).filter(|it| it.kind() == Kind::Variable) {
            hidden.outlook().set_reads(1);
            hidden.add_mark(KEPT);
        }
    }

    /// Keeps what a front end that has not asked for the cut may go on to use: all variables, labels
    /// and slots, the parameters, what is on the stack, and the values that look wanted.
    pub(super) fn keep_by_guess(&mut self) {
        let Some(segments) = self.function.segments().copied() else { return };
        let is_roomy =
            size_of_val(segments.entries).wrapping_mul(CROWDED) < size_of_val(self.stack.whole);
        for entry in segments.entries {
            let is_wanted = match entry.sort() {
                Sort::Constant | Sort::Value => {
                    is_roomy
                        || entry.record() != Ref::NONE
                        || entry.key()
                            < Key::new(segments.carried.first_brand.get(), Ref::new(EARLIEST))
                }
                // Those of values are kept by their values.
                Sort::Variable => !entry.is_hidden(),
                Sort::Label => !self.is_onward(entry.record()),
                _ => true,
            };
            if is_wanted {
                self.keep_entry(entry, 1);
            }
        }
        // Keeping adds records, after which these would not look recent.
        let reissued = self.lately_reissued();
        self.keep_records_by_guess(segments.carried.is_first());
        for at in reissued {
            self.keep_handle(self.value(crate::Type::I32, at).0, 1);
        }
        for word in self.stack_from(0).iter().chain(self.own.declared()) {
            self.keep_handle(word.get(), 1);
        }
    }

    /// Whether `label` is the one that the last cut led on to, which no front end has.
    fn is_onward(&self, label: Ref) -> bool {
        label != Ref::NONE && label < self.flow.first_new
    }

    /// About how many values of this segment a guess may keep. Half of its records are taken for values.
    pub(super) fn most_guessed(&self) -> u32 {
        let early = if self.function.segments().is_none() { EARLIEST } else { 0 };
        let reissued = self.function.counts.reissues.min(REISSUES as u32);
        (self.quota() as u32).max(early).wrapping_add(reissued).min(self.function.end.index() / 2)
    }

    fn quota(&self) -> usize {
        (self.stack.whole.len() / WORDS_PER_VALUE).min(MOST_GUESSED)
    }

    fn keep_records_by_guess(&mut self, is_first: bool) {
        let (end, mut quota) = (self.function.end, self.quota());
        for at in (Ref::FIRST.index()..end.index()).rev().map(Ref::new) {
            let record = self.at(at);
            let kind = record.kind();
            if kind == Kind::Slot
                || (kind == Kind::Label && !self.is_onward(at))
                || (kind == Kind::Variable && !record.has(Flags::HIDDEN))
            {
                self.keep_record(at, 1);
            } else if kind.is_value() && !self.is_inner(at, record) {
                let is_early = is_first && at.index() < EARLIEST;
                let is_wanted = record.is_marked(KEPT)
                    || record.has(Flags::PROMOTED)
                    || at.after(RECENT) >= end
                    || !(record.is_marked(KNOWN)
                        || record.has(Flags::NEEDED | Flags::UNUSED.when(kind == Kind::Get))
                        || record.is_comparison());
                record.fate().set_marks(record.fate().marks() & !(KEPT | KNOWN));
                if is_early || (is_wanted && quota != 0) {
                    quota = quota.saturating_sub(1);
                    self.keep_record(at, 1);
                }
            }
            for operand in record.operands() {
                if let Some(taken) =
                    self.made(operand).filter(|it| operand < at && it.kind().is_value())
                {
                    taken.add_mark(if operand.after(FAR) <= at { KNOWN | KEPT } else { KNOWN });
                }
            }
        }
    }
}

impl Record {
    fn only_has_effect(&self) -> bool {
        let op = self.operation().op();
        op.has(property::HAS_EFFECT)
            && op.has(property::THREE_OPERANDS)
            && op != crate::compiler::record::Op::COMPARE_EXCHANGE
    }

    fn is_comparison(&self) -> bool {
        self.kind() == Kind::Operation && self.operation().op().is_comparison()
    }

    /// The values that it takes, or most of them, and then `Ref::ZERO`s.
    fn operands(&self) -> [Ref; 3] {
        let (first, second) = match self.kind() {
            Kind::Operation => {
                let it = self.operation();
                return [it.first(), it.second(), it.third()];
            }
            Kind::Halves | Kind::WideConstant => (self.pair().low(), self.pair().high()),
            Kind::Branch | Kind::TrapIf | Kind::SelectIf => {
                (self.test().left(), self.test().right())
            }
            Kind::Select => (self.choice().if_true(), self.choice().if_false()),
            Kind::Set | Kind::Send | Kind::WriteRegister => (self.taker().value(), Ref::ZERO),
            _ => (Ref::ZERO, Ref::ZERO),
        };
        [first, second, Ref::ZERO]
    }
}
