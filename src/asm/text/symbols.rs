//! Symbols: a hash table of names in the buffer's scratch.
//!
//! A name stands for a value or for a chain of *places*. An ordinary label has one place; a
//! numeric label has one for each time it is defined, and every walk steps through them.
//! Records are named by their first word; the buckets come first, so 0 means none.

use super::Parser;
use super::cursor::{Lowercase, has_capital};
use super::error::{Problem, Refusal, Span};
use super::expression::{Value, is_decimal};
use super::section::Section;
use crate::Reg;
use crate::asm::buffer::{Buffer, Label};

const SOURCE_BYTES_PER_BUCKET: usize = 128;
const MAX_BUCKETS: usize = 1 << 14;

/// The words of a name's record.
mod name {
    pub const NEXT: u32 = 0;
    pub const START: u32 = 1;
    /// The length, above a byte for the kind.
    pub const SHAPE: u32 = 2;
    /// The last walk that defined it.
    pub const WALK: u32 = 5;
    pub const WORDS: usize = 6;

    // Of kind `PLACES`.
    pub const FIRST: u32 = 3;
    /// The last place passed in walk number `WALK`.
    pub const LATEST: u32 = 4;

    // Of kind `ASSIGNED`: the records of its latest value, and of the first that it gets.
    pub const VALUE: u32 = 3;
    pub const FIRST_VALUE: u32 = 4;

    // Of kind `SECTION`.
    pub const SECTION: u32 = 3;
}

/// The words of a value's record.
mod value {
    /// Its label, above two bits for its variant.
    pub const HEAD: u32 = 0;
    pub const LOW: u32 = 1;
    pub const HIGH: u32 = 2;
    pub const WORDS: usize = 3;
}

/// The words of a place's record. Its label is the word after them.
mod place {
    pub const NEXT: u32 = 0;
    /// Where the text first mentions it.
    pub const START: u32 = 1;
    /// The last deferred statement before it.
    pub const DEFERRED: u32 = 2;
    pub const WORDS: u32 = 3;
}

mod kind {
    pub const PLACES: u8 = 0;
    pub const ASSIGNED: u8 = 1;
    /// Sections have names of their own.
    pub const SECTION: u8 = 2;
}

/// A record in the scratch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Record(pub(super) u32);

impl Record {
    pub(super) fn get(self, buffer: &Buffer<'_>, field: u32) -> u32 {
        buffer.word(self.0.wrapping_add(field))
    }

    pub(super) fn link(self, buffer: &Buffer<'_>, field: u32) -> Option<Record> {
        Some(Record(self.get(buffer, field))).filter(|record| record.0 != 0)
    }

    pub(super) fn set(self, buffer: &mut Buffer<'_>, field: u32, value: u32) {
        buffer.set_word(self.0.wrapping_add(field), value);
    }

    /// The label that follows a record of `words` words.
    pub(super) fn label(self, words: u32) -> Label {
        Label(self.0.wrapping_add(words))
    }

    fn value(self, buffer: &Buffer<'_>) -> Value {
        let field = |field| self.get(buffer, field);
        let number = i64::from(field(value::HIGH)) << 32 | i64::from(field(value::LOW));
        match field(value::HEAD) & 3 {
            1 => Value::Number(number),
            2 => Value::Address(number),
            3 => Value::Relative(Label(field(value::HEAD) >> 2), number),
            _ => Value::Unknown,
        }
    }

    fn set_value(self, buffer: &mut Buffer<'_>, value: Value) {
        let (head, number) = match value {
            Value::Unknown => (0, 0),
            Value::Number(number) => (1, number),
            Value::Address(number) => (2, number),
            Value::Relative(label, number) => (label.0 << 2 | 3, number),
        };
        self.set(buffer, value::HEAD, head);
        self.set(buffer, value::LOW, number as u32);
        self.set(buffer, value::HIGH, (number >> 32) as u32);
    }

    fn kind(self, buffer: &Buffer<'_>) -> u8 {
        self.get(buffer, name::SHAPE) as u8
    }

    fn name(self, buffer: &Buffer<'_>) -> Span {
        Span { start: self.get(buffer, name::START), len: self.get(buffer, name::SHAPE) >> 8 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct SymbolTable<'a> {
    source: &'a str,
    bucket_mask: u32,
}

impl<'a> SymbolTable<'a> {
    /// Needs a buffer that has no labels yet.
    pub(super) fn new(buffer: &mut Buffer<'_>, source: &'a str) -> Self {
        let wanted = (source.len() / SOURCE_BYTES_PER_BUCKET).clamp(1, MAX_BUCKETS);
        let buckets = 1usize << wanted.checked_ilog2().unwrap_or_default();
        buffer.allocate(buckets);
        SymbolTable { source, bucket_mask: buckets.wrapping_sub(1) as u32 }
    }

    pub(super) fn label(&self, buffer: &Buffer<'_>, name: &str) -> Option<Label> {
        let record = self.find(buffer, name).filter(|name| name.kind(buffer) == kind::PLACES)?;
        Some(record.link(buffer, name::FIRST)?.label(place::WORDS))
    }

    /// Where the text first mentions `label`, if it has a name.
    pub(super) fn mention(&self, buffer: &Buffer<'_>, label: Label) -> Option<Span> {
        let start = Record(label.0.checked_sub(place::WORDS)?).get(buffer, place::START) as usize;
        super::Cursor::at(self.source, start).word()
    }

    fn bucket(&self, name: &str) -> Record {
        let hash = name.bytes().fold(0u32, |hash, byte| {
            (hash.rotate_left(5) ^ u32::from(byte)).wrapping_mul(0x9e37_79b9)
        });
        Record(hash >> 16 & self.bucket_mask)
    }

    fn find(&self, buffer: &Buffer<'_>, name: &str) -> Option<Record> {
        self.find_among(buffer, name, false)
    }

    fn find_among(&self, buffer: &Buffer<'_>, name: &str, sections: bool) -> Option<Record> {
        let mut record = self.bucket(name).link(buffer, 0)?;
        while record.name(buffer).text(self.source) != name
            || (record.kind(buffer) == kind::SECTION) != sections
        {
            record = record.link(buffer, name::NEXT)?;
        }
        Some(record)
    }
}

impl Parser<'_, '_> {
    pub(super) fn define_label(&mut self, name: Span) -> Result<(), Refusal> {
        let text = self.cursor.text(name);
        if !is_decimal(text.as_bytes()) {
            self.check_definable(name)?;
        }
        let record = self.intern(name);
        let is_new = self.latest(record).is_none() || is_decimal(text.as_bytes());
        if !is_new || record.kind(&self.buffer) != kind::PLACES {
            return Err(name.refuse(Problem::Redefined));
        }
        self.pass_place(record, name);
        Ok(())
    }

    /// Reads the value of `name = value`.
    pub(super) fn assign(&mut self, name: Span) -> Result<(), Refusal> {
        self.check_definable(name)?;
        self.statement.in_every_walk = true;
        let (value, span) = self.expression()?;
        self.note_if_unknown(value, span)?;
        let record = self.intern(name);
        if record.kind(&self.buffer) == kind::PLACES && self.latest(record).is_some() {
            return Err(name.refuse(Problem::Redefined));
        }
        let buffer = &mut self.buffer;
        let new_value =
            |buffer: &mut Buffer<'_>| buffer.allocate(value::WORDS).unwrap_or(NOWHERE.0);
        if record.kind(buffer) == kind::PLACES {
            let first = new_value(buffer);
            record.set(buffer, name::SHAPE, name.len << 8 | u32::from(kind::ASSIGNED));
            record.set(buffer, name::FIRST_VALUE, first);
            record.set(buffer, name::VALUE, first);
        }
        // A symbol that is assigned only once needs no second record.
        let is_first = record.get(buffer, name::WALK) != self.walk.number;
        if !is_first && record.get(buffer, name::VALUE) == record.get(buffer, name::FIRST_VALUE) {
            let latest = new_value(buffer);
            record.set(buffer, name::VALUE, latest);
        }
        record.set(buffer, name::WALK, self.walk.number);
        Record(record.get(buffer, name::VALUE)).set_value(buffer, value);
        if is_first {
            Record(record.get(buffer, name::FIRST_VALUE)).set_value(buffer, value);
        }
        Ok(())
    }

    pub(super) fn has_value(&self, name: &str) -> bool {
        let record = self.symbols.find(&self.buffer, name);
        record.is_some_and(|record| record.kind(&self.buffer) != kind::PLACES)
    }

    /// Whether `name` is the firmware's, or this walk has passed a definition of it.
    pub(super) fn is_defined(&self, name: &str) -> bool {
        let record = self.symbols.find(&self.buffer, name);
        record.is_some_and(|it| it.get(&self.buffer, name::WALK) == self.walk.number)
            || (self.externals)(name).is_some()
    }

    pub(super) fn symbol_value(&mut self, name: Span) -> Result<Value, Refusal> {
        if let Some(address) = (self.externals)(self.cursor.text(name)) {
            return Ok(Value::Address(address.get() as i64));
        }
        let record = self.intern(name);
        if record.kind(&self.buffer) == kind::PLACES {
            let place = self.place_after(record, None, name);
            return self.place_value(place, name);
        }
        // Before its first assignment, a symbol has the value that that will give it.
        let is_early = record.get(&self.buffer, name::WALK) != self.walk.number;
        let value =
            record.get(&self.buffer, if is_early { name::FIRST_VALUE } else { name::VALUE });
        Ok(match Record(value).value(&self.buffer) {
            Value::Relative(label, offset) => self.relative(label, offset),
            // Other assemblers do not know it yet, and so give an instruction its long form.
            Value::Number(_) if is_early && self.is_in_code() && !self.walk.patching => {
                Value::Unknown
            }
            value => value,
        })
    }

    /// The value of `1f` or `1b`.
    pub(super) fn numeric_label_value(
        &mut self,
        span: Span,
        ahead: bool,
    ) -> Result<Value, Refusal> {
        let record = self.intern(Span { len: span.len.saturating_sub(1), ..span });
        let latest = self.latest(record);
        let place = if ahead { Some(self.place_after(record, latest, span)) } else { latest };
        self.place_value(place.ok_or(span.refuse(Problem::Undefined))?, span)
    }

    /// The value of the `.` at `span`.
    pub(super) fn location_counter(&mut self, span: Span) -> Result<Value, Refusal> {
        if self.statement.in_every_walk {
            // Every walk comes here, also those that do not know where the statement is.
            let record = self.intern(span);
            let place = self.pass_place(record, span);
            return self.place_value(place, span);
        }
        if self.walk.patching {
            return Ok(Value::Address(self.address_at(self.buffer.len())));
        }
        let place = self.new_place(span);
        self.buffer.bind(place.label(place::WORDS));
        self.statement.location = Some(place.label(place::WORDS));
        self.place_value(place, span)
    }

    /// The last deferred statement before `label`.
    pub(super) fn deferred_before(&self, label: Label) -> Record {
        Record(Record(label.0.wrapping_sub(place::WORDS)).get(&self.buffer, place::DEFERRED))
    }

    /// The error for a jump to `name`, which is not a label.
    pub(super) fn refuse_unbound(&self, name: Span) -> Refusal {
        if self.has_value(self.cursor.text(name)) {
            name.refuse(Problem::NotConstant)
        } else {
            name.refuse(Problem::Undefined)
        }
    }

    fn check_definable(&self, name: Span) -> Result<(), Refusal> {
        let text = self.cursor.text(name);
        if text == "." || text.starts_with(|first: char| first.is_ascii_digit()) {
            Err(name.refuse(Problem::Expected("the name of a symbol")))
        } else if (self.externals)(text).is_some() {
            Err(name.refuse(Problem::Redefined))
        } else if self.was_taken_for_register(text) {
            Err(name.refuse(Problem::TakenForRegister))
        } else {
            Ok(())
        }
    }

    /// The record of `name`, made if need be. Once the scratch is full, records are junk; they
    /// hold no cycle, and the statement's result is dropped.
    fn intern(&mut self, name: Span) -> Record {
        let text = self.cursor.text(name);
        if let Some(record) = self.symbols.find(&self.buffer, text) {
            return record;
        }
        self.insert(name, kind::PLACES)
    }

    fn was_taken_for_register(&self, name: &str) -> bool {
        let register = Reg::by_name(Lowercase::new(name).as_str()).filter(|_| has_capital(name));
        register.is_some_and(|it| self.capitalised_registers >> (it.index() & 63) & 1 != 0)
    }

    /// The section called `name`, which `make` gives the first time.
    pub(super) fn named_section(
        &mut self,
        name: Span,
        make: impl FnOnce(&mut Self) -> Section,
    ) -> Section {
        if let Some(record) = self.symbols.find_among(&self.buffer, self.cursor.text(name), true) {
            return record.link(&self.buffer, name::SECTION);
        }
        let (record, section) = (self.insert(name, kind::SECTION), make(self));
        record.set(&mut self.buffer, name::SECTION, section?.0);
        section
    }

    fn insert(&mut self, name: Span, kind: u8) -> Record {
        let text = self.cursor.text(name);
        let Some(record) = self.buffer.allocate(name::WORDS).map(Record) else { return NOWHERE };
        let (bucket, buffer) = (self.symbols.bucket(text), &mut self.buffer);
        record.set(buffer, name::NEXT, bucket.get(buffer, 0));
        record.set(buffer, name::START, name.start);
        record.set(buffer, name::SHAPE, name.len << 8 | u32::from(kind));
        bucket.set(buffer, 0, record.0);
        record
    }

    fn latest(&self, record: Record) -> Option<Record> {
        let in_this_walk = record.get(&self.buffer, name::WALK) == self.walk.number;
        record.link(&self.buffer, name::LATEST).filter(|_| in_this_walk)
    }

    /// The place of `record` that follows `previous`, or its first.
    fn place_after(&mut self, record: Record, previous: Option<Record>, span: Span) -> Record {
        let (owner, field) = previous.map_or((record, name::FIRST), |place| (place, place::NEXT));
        owner.link(&self.buffer, field).unwrap_or_else(|| {
            let place = self.new_place(span);
            owner.set(&mut self.buffer, field, place.0);
            place
        })
    }

    fn new_place(&mut self, span: Span) -> Record {
        let place = self.buffer.allocate(place::WORDS as usize).map_or(NOWHERE, Record);
        self.buffer.new_label();
        place.set(&mut self.buffer, place::START, span.start);
        place
    }

    /// Steps on to the next place of `record`, which is here.
    fn pass_place(&mut self, record: Record, span: Span) -> Record {
        let place = self.place_after(record, self.latest(record), span);
        record.set(&mut self.buffer, name::LATEST, place.0);
        record.set(&mut self.buffer, name::WALK, self.walk.number);
        if self.is_emitted() && !self.walk.patching {
            self.buffer.bind(place.label(place::WORDS));
            place.set(&mut self.buffer, place::DEFERRED, self.deferred.last().0);
        }
        place
    }

    fn place_value(&mut self, place: Record, span: Span) -> Result<Value, Refusal> {
        let label = place.label(place::WORDS);
        self.statement.last_label = Some(label);
        match self.relative(label, 0) {
            Value::Unknown => Err(span.refuse(Problem::Undefined)),
            value => Ok(value),
        }
    }

    fn relative(&self, label: Label, offset: i64) -> Value {
        if !self.walk.patching {
            return Value::Relative(label, offset);
        }
        self.buffer.label_offset(label).map_or(Value::Unknown, |at| {
            Value::Address(self.address_at(at as usize).wrapping_add(offset))
        })
    }

    pub(super) fn address_at(&self, offset: usize) -> i64 {
        self.buffer.start().plus(offset).get() as i64
    }
}

/// Stands in for a record that did not fit. It reads as zeros and ignores writes.
const NOWHERE: Record = Record(u32::MAX / 2);
