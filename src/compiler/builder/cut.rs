//! Ends one segment of a function and starts the next. [`segment`](crate::compiler::segment) says
//! what crosses.

use super::control::Flow;
use super::handles::{BRAND_STEP, LAST_BRAND};
use super::revive::ALIGNMENT_BITS;
use super::survivors::{KEPT, KNOWN};
use super::{Builder, Label, Survivors};
use crate::compiler::function::Counts;
use crate::compiler::record::{Flags, Kind, Record, Records, Ref};
use crate::compiler::roles::NO_REGISTER;
use crate::compiler::segment::{
    Border, Borders, Carried, Common, Entry, Key, Mark, Segments, Sort,
};
use crate::compiler::workspace::overlay;
use crate::compiler::{Error, Limit};

/// After so many bytes of code, each open label gets a jump that leads on to it. With the longest
/// segment, that keeps every jump within its reach.
pub(super) const RELAY_BYTES: u32 = 128 << 10;

const CARRIED_WORDS: usize = size_of::<Carried>() / 4;

type Keep<'k, 'a> = dyn FnMut(&mut Survivors<'_, 'a>) + 'k;

impl<'a> Builder<'a> {
    /// Compiles what has been built so far, and frees its workspace for the rest of the function.
    /// Of the handles made so far, only those that `keep` names can be used afterwards. It may come
    /// between any two calls, even two [cases](Self::case).
    ///
    /// No front end has to call it, since the builder cuts by itself when there is no more
    /// [`room`](Self::room). It must then guess what is still wanted, and gives slower code. It
    /// does nothing without [`Config::optimize`](crate::Config::optimize).
    pub fn cut(&mut self, mut keep: impl FnMut(&mut Survivors<'_, 'a>)) {
        self.cut_keeping(&mut keep);
    }

    pub(super) fn has_cut_itself(&self) -> bool {
        self.function.segments().is_some_and(|it| it.carried.has(Mark::HasCutItself))
    }

    pub(super) fn cut_by_guess(&mut self) {
        self.cut(|survivors| {
            survivors.0.function.segments().inspect(|it| it.carried.mark(Mark::HasCutItself));
            survivors.0.keep_by_guess();
        });
    }

    #[inline(never)]
    fn cut_keeping(&mut self, keep: &mut Keep<'_, 'a>) {
        if self.error.is_some() || !self.config.optimizes() {
            return;
        }
        let (doing, looks) =
            (self.doing, core::mem::replace(&mut self.next_look, Ref::NEVER) != Ref::NEVER);
        let onward = self.end_segment(keep);
        match self.compile() {
            Ok(summary) => self.start_segment(summary.len, onward),
            Err(error) => self.abandon(error),
        }
        self.doing = doing;
        if looks {
            self.next_look = Ref::NONE;
        }
    }

    /// Fails, and leaves no record that the passes have changed.
    fn abandon(&mut self, error: Error) {
        self.fail(error);
        self.function.records = self.function.records.first(1);
        (self.function.end, self.flow) = (Ref::STACK_POINTER, Flow::AT_ENTRY);
        (self.function.segments, self.function.sandbox) = (None, None);
    }

    /// Gives the label where the next segment starts, if control goes on there.
    #[inline(never)]
    fn end_segment(&mut self, keep: &mut Keep<'_, 'a>) -> Option<Label> {
        let onward = self.lead_onward();
        if self.function.segments().is_none() && self.make_segments().is_none() {
            self.fail(Error::WorkspaceFull);
        }
        keep(&mut Survivors(self));
        let own = [self.own.hidden_pointer, self.own.stack_address, self.own.exit_handler]
            .map(|it| it.map(|it| it.0));
        for bits in own.into_iter().chain([onward.map(Label::to_bits)]).flatten() {
            self.keep_handle(bits, 1);
        }
        self.close_records();
        onward
    }

    #[inline(never)]
    pub(super) fn end_last_segment(&mut self) {
        self.function.segments().inspect(|it| it.carried.mark(Mark::IsLast));
        self.close_records();
    }

    fn lead_onward(&mut self) -> Option<Label> {
        let onward =
            (self.flow.is_reachable || self.flow.switch.is_open()).then(|| self.new_label())?;
        if self.flow.is_reachable {
            self.jump(onward)
        } else {
            self.suspend_switch(onward)
        }
        Some(onward)
    }

    /// Makes what the first cut needs.
    fn make_segments(&mut self) -> Option<()> {
        let (_, top) = self.stack.whole.split_last_chunk::<CARRIED_WORDS>()?;
        let entries = self.resize_entries(Common::COUNT)?;
        top.iter().for_each(|word| word.set(0));
        entries.iter().for_each(|entry| entry.reset(Key::NONE, Sort::Label, 0, Ref::NONE));
        let carried: &Carried = overlay(top).first()?;
        carried.first_brand.set(self.brand);
        carried.brand.set(self.brand);
        self.function.segments = Some(Segments { carried, entries });
        Some(())
    }

    /// Makes room for `count` entries above the stack. Those at the end stay as they are.
    fn resize_entries(&mut self, count: usize) -> Option<&'a [Entry]> {
        let all = overlay::<Entry>(self.stack.whole.split_last_chunk::<CARRIED_WORDS>()?.0);
        let first = all.len().checked_sub(count)?;
        let below = first.wrapping_mul(size_of::<Entry>()) / 4;
        self.stack.move_to(below, self.function.end.words_before())?;
        let words = self.stack.words.get(..self.stack.floor())?;
        self.function.records = Records::new(words, words.first_chunk()?);
        let entries = all.get(first..)?;
        self.function.segments.iter_mut().for_each(|segments| segments.entries = entries);
        Some(entries)
    }

    /// Gives the survivors their entries, and tells the records what lies beyond the segment.
    fn close_records(&mut self) {
        if self.error.is_none() && self.add_entries().and_then(|it| self.close_labels(it)).is_none()
        {
            self.fail(Error::WorkspaceFull);
        }
    }

    fn add_entries(&mut self) -> Option<Segments<'a>> {
        let old = self.function.segments()?.entries;
        for entry in old.iter().filter(|it| it.record() != Ref::NONE) {
            if !matches!(entry.sort(), Sort::Constant | Sort::Value) {
                self.at(entry.record()).add_mark(KNOWN);
            }
        }
        let is_named = |it: &&Record| {
            matches!(it.kind(), Kind::Variable | Kind::Label)
                || (it.kind().has_fate() && it.is_marked(KEPT | KNOWN))
        };
        let count = self
            .function
            .body()
            .iter()
            .filter(is_named)
            .fold(old.len(), |sum, it| sum.wrapping_add(self.new_entries(it)));
        if count >= Ref::SMALL as usize {
            self.fail(Error::Limit(Limit::Operations));
        }
        let mut new = self.resize_entries(count)?.iter().rev().skip(old.len());
        for (at, record) in (Ref::FIRST.index()..)
            .map(Ref::new)
            .zip(self.function.body())
            .filter(|(_, it)| is_named(it))
        {
            for (index, entry) in (0..self.new_entries(record)).zip(&mut new) {
                let (sort, word) = self.entry_for(at, index);
                entry.reset(Key::new(self.brand, at), sort, word, at);
                if record.is_marked(KEPT) {
                    entry.keep();
                    if sort == Sort::Variable {
                        entry.set_reads(record.outlook().reads());
                    }
                }
            }
            record.fate().set_marks(record.fate().marks() & !(KEPT | KNOWN));
        }
        self.function.segments().copied()
    }

    /// How many entries the cut makes for `record`.
    fn new_entries(&self, record: &Record) -> usize {
        let is_kept = record.is_marked(KEPT);
        usize::from(match record.kind() {
            Kind::Halves | Kind::WideConstant => return if is_kept { 2 } else { 0 },
            kind if record.is_marked(KNOWN) && !kind.is_value() => false,
            // The analysis may find that it must outlast the segment.
            Kind::Variable => is_kept || record.has(Flags::READ),
            Kind::Label => {
                is_kept
                    || (record.label().position() == Ref::NONE
                        && record.label().first_edge() != Ref::NONE)
            }
            _ => is_kept,
        })
    }

    /// The sort and the word of one of those.
    fn entry_for(&self, at: Ref, index: usize) -> (Sort, u32) {
        let record = self.at(at);
        match record.kind() {
            Kind::Variable if record.has(Flags::PINNED) => {
                (Sort::Pinned, record.fixed().register().index().into())
            }
            Kind::Variable => {
                (Sort::Variable, Entry::variable_word(record.ty(), record.has(Flags::HIDDEN)))
            }
            Kind::Label => (Sort::Label, 0),
            Kind::Slot => {
                let slot = record.frame_slot();
                (Sort::Slot, slot.offset() << ALIGNMENT_BITS | slot.align_log2())
            }
            _ => {
                let word = self.words_of(at).nth(index).unwrap_or(at);
                match self.known(word) {
                    Some(bits) => (Sort::Constant, bits as u32),
                    None => (
                        Sort::Value,
                        Key::new(self.brand, self.at(word).binding().hidden()).to_word(),
                    ),
                }
            }
        }
    }

    /// Gives each label that other segments share a border, and the residents of those their records.
    fn close_labels(&mut self, segments: Segments<'a>) -> Option<()> {
        let (carried, records) = (segments.carried, self.function.records);
        let mut in_use = Borders::default();
        let labels = segments.entries.iter().filter(|it| it.is(Sort::Label));
        labels.filter_map(Entry::border).for_each(|border| in_use.add(border));
        let mut settled = Borders::default();
        match Border::all().find(|&border| !in_use.has(border)) {
            Some(unused) => {
                carried.newest.set(unused);
                carried.residences.iter().for_each(|it| it.set(unused, NO_REGISTER));
            }
            None => settled.add(carried.newest.get()),
        }
        for (entry, record) in segments.present(Sort::Label, records) {
            let is_bound = record.label().position() != Ref::NONE;
            let is_shared =
                if is_bound { entry.is_kept() } else { record.label().first_edge() != Ref::NONE };
            match entry.border().or_else(|| self.border_of_switch(entry.record())) {
                Some(border) => (entry.set_border(border), settled.add(border)),
                None if is_shared => (entry.set_border(carried.newest.get()), ()),
                None => continue,
            };
            if is_bound {
                self.open_to_others(record);
            }
        }
        carried.settled.set(settled);
        // A high half is newer than its low half, which thus still has its value when that is asked.
        for (index, entry) in (0..).zip(segments.entries).filter(|(_, it)| it.is(Sort::Variable)) {
            entry.set_knowledge(self.knowledge_of(entry));
            if !carried.residence(entry).is_some_and(|it| it.is_in(Borders::ALL)) {
                entry.set_residence(None);
            }
            let is_resident = carried.residence(entry).is_some_and(|it| it.is_in(settled));
            if is_resident {
                self.revive_variable(entry);
            }
            let Some(record) = self.made(entry.record()).filter(|it| it.kind() == Kind::Variable)
            else {
                continue;
            };
            record.tracking().set_entry(index);
            if is_resident || entry.reads() != 0 || entry.is_looped() {
                self.note_read(record);
            }
        }
        self.add_stand_ins(segments)
    }

    /// Nothing is known at such a label, and it has its border's homes, so it heads no loop.
    fn open_to_others(&mut self, record: &Record) {
        let (label, counts) = (record.label(), &mut self.function.counts);
        counts.loops = counts.loops.wrapping_sub(label.heads_loop().into());
        label.set_loop_end(Ref::NONE).set_first_edge(Ref::ELSEWHERE);
        record.mark(Flags::WAY_IN);
        self.at(label.position()).mark(Flags::REJOINED);
    }

    /// Gives each label of another segment a `Bind`, past the end where no pass comes to it.
    fn add_stand_ins(&mut self, segments: Segments<'a>) -> Option<()> {
        let end = self.function.end;
        for (index, entry) in (0..).zip(segments.entries) {
            let record = self.at(entry.record());
            let is_far = record.kind() == Kind::Label && record.label().position() == Ref::NONE;
            let Some(border) = is_far.then(|| entry.border()).flatten() else { continue };
            let number =
                self.function.counts.labels.wrapping_add(border.stand_in(entry.is_bound()));
            let made = self.function.records.range(end, self.function.end);
            let position = match made.iter().position(|it| it.bind().number() == number) {
                Some(index) => end.after(index as u32),
                None => self.append(Kind::Bind, Flags::NONE, |it| _ = it.bind().set_number(number)),
            };
            record.label().set_position(position);
            record.far_label().set_entry(index).set_aside(0);
        }
        // A look at the code after a `Bind` stops here.
        self.append(Kind::Nothing, Flags::NONE, |_| ());
        self.function.counts.stand_ins = self.function.end.index().wrapping_sub(end.index());
        self.function.end = end;
        Some(())
    }

    /// Goes on after a segment that took `len` bytes.
    #[inline(never)]
    fn start_segment(&mut self, len: usize, onward: Option<Label>) {
        let Some(segments) = self.function.segments().copied() else { return };
        let function = &mut self.function;
        function.traits.calls_float_users |=
            self.config.float_bytes() != 0 && function.has_floats();
        function.slot_bytes = segments.carried.slot_bytes.get();
        let count = drop_entries(&segments);
        (function.end, function.last_variable, function.last_call) =
            (Ref::NONE, Ref::NONE, Ref::NONE);
        function.counts = Counts::default();
        function.traits.start_segment();
        function.computed_jumps = None;
        let outcome = match self.resize_entries(count) {
            _ if self.brand == LAST_BRAND => Err(Error::Limit(Limit::Operations)),
            Some(entries) => self.keep_code(len, segments.carried, entries),
            None => Err(Error::WorkspaceFull),
        };
        if let Err(error) = outcome {
            return self.abandon(error);
        }
        self.brand = self.brand.wrapping_add(BRAND_STEP);
        segments.carried.brand.set(self.brand);
        self.checks = Default::default();
        self.append(Kind::Constant, Flags::NONE, |_| ());
        self.start_frame();
        self.pin_sandbox_again();
        let (flow, start) = (&mut self.flow, self.function.end);
        (flow.region, flow.reuse_from, flow.is_reachable) = (start, start, false);
        flow.owes_position = true;
        if let Some(onward) = onward {
            let switch = core::mem::take(&mut self.flow.switch);
            self.bind_as(onward, self.flow.is_cold);
            self.resume_switch(switch, onward);
        }
        self.flow.resumed = if self.flow.is_reachable { self.flow.region } else { Ref::NONE };
        self.flow.first_new = self.function.end;
    }

    /// Keeps the segment's code, and sees that the labels before it stay within reach.
    fn keep_code(&mut self, len: usize, carried: &Carried, entries: &[Entry]) -> Result<(), Error> {
        self.linker.keep_segment(len).ok_or(Error::CodeMemoryFull)?;
        let end = carried.latest.get().wrapping_add(len as u32);
        if end.wrapping_sub(carried.relayed.get()) < RELAY_BYTES {
            return Ok(());
        }
        carried.relayed.set(end);
        for label in
            entries.iter().filter(|it| it.is(Sort::Label) && (it.is_bound() || it.is_awaited()))
        {
            let (offset, _) = self.linker.reserve(4, 4).ok_or(Error::CodeMemoryFull)?;
            self.linker.output(None)?.text.relay(label, offset as u32)?;
        }
        Ok(())
    }
}

/// Moves the entries that are still needed to the end, and gives their number.
fn drop_entries(segments: &Segments<'_>) -> usize {
    let has_heads = segments.entries.iter().any(|it| it.is_head() && it.is_kept());
    let mut free = segments.entries.iter().rev();
    for entry in segments.entries.iter().rev() {
        let mut is_needed = entry.is_kept() || entry.key() == Key::NONE;
        if entry.is(Sort::Variable) {
            entry.set_looped(entry.is_looped() && has_heads);
            if !entry.is_looped() && entry.reads() == 0 {
                segments.carried.residence(entry).inspect(|it| it.clear());
            }

            entry.set_reads(0);
            // With no handle and no register, it stays in its slot whatever later segments do.
            is_needed |= entry.is_looped() && segments.carried.residence(entry).is_some();
        }
        if is_needed {
            free.next().inspect(|free| free.take_over(entry));
        }
    }
    segments.entries.len().wrapping_sub(free.len())
}
