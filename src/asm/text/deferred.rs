//! The list of deferred statements, in the order of their code.

use super::Parser;
use super::error::{Problem, Refusal, Span};
use super::expression::Value;
use super::names::Record;

// The words of a record. The word after them is a label within the statement.
const NEXT: u32 = 0;
const STATEMENT: u32 = 1;
/// The bytes of the statement that lie before its label.
const BEFORE_LABEL: u32 = 2;
/// Whether `DISTANCE` has been set.
const HAS_DISTANCE: u32 = 3;
/// The distance that the statement's `%pcrel_hi` covers the high part of.
const DISTANCE: u32 = 4;
const WORDS: u32 = 5;

#[derive(Clone, Copy, Default)]
pub(super) struct DeferredList {
    first: Record,
    /// The last that this round has reached.
    last: Record,
}

impl DeferredList {
    pub(super) fn is_empty(&self) -> bool {
        self.first == Record::default()
    }

    pub(super) fn last(&self) -> Record {
        self.last
    }

    pub(super) fn rewind(&mut self) {
        self.last = Record::default();
    }
}

impl Parser<'_, '_> {
    /// The number in `value`. If there is none yet, the statement is deferred, and must go on
    /// to emit its fixed form with any bits.
    pub(super) fn now_or_later(
        &mut self,
        value: Value,
        span: Span,
    ) -> Result<Option<i64>, Refusal> {
        if value.number().is_none() {
            self.note_if_unknown(value, span)?;
            self.defer();
        }
        Ok(value.number())
    }

    pub(super) fn note_if_unknown(&mut self, value: Value, span: Span) -> Result<(), Refusal> {
        if self.walk.patching && value == Value::Unknown {
            if self.walk.last_round {
                return Err(span.refuse(Problem::Circular));
            }
            self.unresolved = true;
        }
        Ok(())
    }

    /// In a patch walk: if this statement was deferred, goes to its code.
    pub(super) fn resume_deferred(&mut self) -> bool {
        let next = self.deferred_after(self.deferred.last);
        let Some(record) = next.filter(|r| r.get(&self.buffer, STATEMENT) == self.statement.number)
        else {
            return false;
        };
        self.deferred.last = record;
        self.statement.offset = self.offset_of(record);
        self.statement.deferred = true;
        self.buffer.seek(self.statement.offset);
        true
    }

    /// The distance from this statement to the address `value`, once that is known.
    pub(super) fn distance_to(&self, value: Value) -> Value {
        let Some(address) = value.number().filter(|_| self.walk.patching) else {
            return Value::Unknown;
        };
        let distance = address.wrapping_sub(self.address_at(self.statement.offset));
        let wraps = !self.target().is_rv64() && u32::try_from(address).is_ok();
        Value::Number(if wraps { (distance as i32).into() } else { distance })
    }

    pub(super) fn pc_relative_high(&mut self, value: Value) -> Result<Option<i64>, Problem> {
        if self.statement.in_every_walk {
            return Err(Problem::NotConstant);
        }
        let distance = self.distance_to(value).number();
        if let Some(distance) = distance {
            self.deferred.last.set(&mut self.buffer, HAS_DISTANCE, 1);
            self.deferred.last.set(&mut self.buffer, DISTANCE, distance as u32);
        }
        Ok(distance)
    }

    /// The distance of the `%pcrel_hi` at the label `value`.
    pub(super) fn pc_relative_low(&self, value: Value) -> Result<Option<i64>, Problem> {
        if !self.walk.patching {
            return Ok(None);
        }
        let label = self.statement.last_label.ok_or(Problem::NoPcRelativeHigh)?;
        let record = self.deferred_after(self.deferred_before(label));
        let address = |record| Value::Address(self.address_at(self.offset_of(record)));
        match record.filter(|&record| address(record) == value) {
            Some(record) if record.get(&self.buffer, HAS_DISTANCE) != 0 => {
                Ok(Some(record.get(&self.buffer, DISTANCE).into()))
            }
            Some(_) if !self.walk.last_round => Ok(None),
            _ => Err(Problem::NoPcRelativeHigh),
        }
    }

    fn defer(&mut self) {
        if core::mem::replace(&mut self.statement.deferred, true) {
            return;
        }
        let Some(record) = self.buffer.allocate(WORDS as usize).map(Record) else { return };
        let buffer = &mut self.buffer;
        buffer.here();
        record.set(buffer, STATEMENT, self.statement.number);
        record.set(buffer, BEFORE_LABEL, buffer.len().wrapping_sub(self.statement.offset) as u32);
        if self.deferred.is_empty() {
            self.deferred.first = record;
        } else {
            self.deferred.last.set(buffer, NEXT, record.0);
        }
        self.deferred.last = record;
    }

    /// The record after `previous`, or the first if that is none.
    fn deferred_after(&self, previous: Record) -> Option<Record> {
        if previous == Record::default() {
            Some(self.deferred.first).filter(|_| !self.deferred.is_empty())
        } else {
            previous.link(&self.buffer, NEXT)
        }
    }

    fn offset_of(&self, record: Record) -> usize {
        let label = self.buffer.label_offset(record.label(WORDS)).unwrap_or_default();
        label.wrapping_sub(record.get(&self.buffer, BEFORE_LABEL)) as usize
    }
}
