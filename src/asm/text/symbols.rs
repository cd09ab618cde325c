//! Symbols.
//!
//! A name stands for a value or for a chain of *places*. An ordinary label has one place; a
//! numeric label has one for each time it is defined, and every walk steps through them.

use super::Parser;
use super::cursor::{Lowercase, has_capital};
use super::error::{Problem, Refusal, Span};
use super::expression::{Value, is_decimal};
use super::names::{Kind, NOWHERE, Names, Record};
use crate::Reg;
use crate::asm::buffer::{Buffer, Label};

/// The words of a symbol's name record.
mod name {
    pub(super) use crate::asm::text::names::WALK;
    use crate::asm::text::names::{ALSO, MEANING};

    // Of kind `Places`.
    pub const FIRST: u32 = MEANING;
    /// The last place passed in walk number `WALK`.
    pub const LATEST: u32 = ALSO;

    // Of kind `Assigned`: the records of its latest value, and of the first that it gets.
    pub const VALUE: u32 = MEANING;
    pub const FIRST_VALUE: u32 = ALSO;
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
    /// Instead, if the name was assigned after it was taken for a label's: its first value.
    /// `NEXT` then links all such places.
    pub const VALUE: u32 = 2;
    pub const WORDS: u32 = 3;
}

impl Record {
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
}

/// The label called `name`.
pub(super) fn label_named(names: &Names<'_>, buffer: &Buffer<'_>, name: &str) -> Option<Label> {
    let record =
        names.find(buffer, name, Kind::Places).filter(|it| it.kind(buffer) == Kind::Places);
    Some(record?.link(buffer, name::FIRST)?.label(place::WORDS))
}

impl Parser<'_, '_> {
    pub(super) fn define_label(&mut self, name: Span) -> Result<(), Refusal> {
        let text = self.cursor.text(name);
        if !is_decimal(text.as_bytes()) {
            self.check_definable(name)?;
        }
        let record = self.intern(name, Kind::Places);
        let is_new = self.latest(record).is_none() || is_decimal(text.as_bytes());
        if !is_new || record.kind(&self.buffer) != Kind::Places {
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
        let record = self.intern(name, Kind::Places);
        if record.kind(&self.buffer) == Kind::Places && self.latest(record).is_some() {
            return Err(name.refuse(Problem::Redefined));
        }
        let buffer = &mut self.buffer;
        let new_value =
            |buffer: &mut Buffer<'_>| buffer.allocate(value::WORDS).unwrap_or(NOWHERE.0);
        if record.kind(buffer) == Kind::Places {
            let first = new_value(buffer);
            if let Some(awaited) = record.link(buffer, name::FIRST) {
                awaited.set(
                    buffer,
                    place::NEXT,
                    self.aliases.replace(awaited).map_or(0, |it| it.0),
                );
                awaited.set(buffer, place::VALUE, first);
            }
            record.set_kind(buffer, Kind::Assigned);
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

    /// Lets a branch reach a label by another name, which it was given only after the branch.
    pub(super) fn bind_aliases(&mut self) {
        while let Some(alias) = self.aliases {
            let value = Record(alias.get(&self.buffer, place::VALUE)).value(&self.buffer);
            if let Value::Relative(label, 0) = value {
                self.buffer.bind_like(alias.label(place::WORDS), label);
            }
            self.aliases = alias.link(&self.buffer, place::NEXT);
        }
    }

    /// The offset at which the text first mentions `label`, if it has a name.
    pub(super) fn mention(&self, label: Label) -> Option<u32> {
        Some(Record(label.0.checked_sub(place::WORDS)?).get(&self.buffer, place::START))
    }

    pub(super) fn has_value(&self, name: &str) -> bool {
        let record = self.find_symbol(name);
        record.is_some_and(|record| record.kind(&self.buffer) != Kind::Places)
    }

    /// Whether `name` is the firmware's, or this walk has passed a definition of it.
    pub(super) fn is_defined(&self, name: &str) -> bool {
        let record = self.find_symbol(name);
        record.is_some_and(|it| it.get(&self.buffer, name::WALK) == self.walk.number)
            || (self.externals)(name).is_some()
    }

    pub(super) fn symbol_value(&mut self, name: Span) -> Result<Value, Refusal> {
        if let Some(address) = (self.externals)(self.cursor.text(name)) {
            return Ok(Value::Address(address.get() as i64));
        }
        let record = self.intern(name, Kind::Places);
        if record.kind(&self.buffer) == Kind::Places {
            let place = self.place_after(record, None, name);
            return self.place_value(place, name);
        }
        // Before its first assignment, a symbol has the value that that will give it.
        let is_early = record.get(&self.buffer, name::WALK) != self.walk.number;
        self.statement.looks_ahead |= is_early;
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
        let record = self.intern(Span { len: span.len.saturating_sub(1), ..span }, Kind::Places);
        let latest = self.latest(record);
        let place = if ahead { Some(self.place_after(record, latest, span)) } else { latest };
        self.place_value(place.ok_or(span.refuse(Problem::Undefined))?, span)
    }

    /// The value of the `.` at `span`.
    pub(super) fn location_counter(&mut self, span: Span) -> Result<Value, Refusal> {
        if self.statement.in_every_walk {
            // Every walk comes here, also those that do not know where the statement is.
            let record = self.intern(span, Kind::Places);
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

    fn find_symbol(&self, name: &str) -> Option<Record> {
        self.names.find(&self.buffer, name, Kind::Places)
    }

    fn was_taken_for_register(&self, name: &str) -> bool {
        let register = Reg::by_name(Lowercase::new(name).as_str()).filter(|_| has_capital(name));
        register.is_some_and(|it| self.capitalised_registers >> (it.index() & 63) & 1 != 0)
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
