//! Records in the buffer's scratch, and a hash table of those that have names.
//!
//! A record is known by the index of its first word. The buckets come first, so 0 means none.

use super::Parser;
use super::error::Span;
use crate::asm::buffer::{Buffer, Label};

const SOURCE_BYTES_PER_BUCKET: usize = 128;
const MAX_BUCKETS: u32 = 1 << 14;
const LONGEST_AVERAGE_CHAIN: u32 = 32;

// The words of a name's record. A name that is not in the source follows them.
const NEXT: u32 = 0;
const START: u32 = 1;
/// The length, above a byte for the kind.
const SHAPE: u32 = 2;
/// These two depend on the kind.
pub(super) const MEANING: u32 = 3;
pub(super) const ALSO: u32 = 4;
/// The last walk that defined it.
pub(super) const WALK: u32 = 5;
const WORDS: u32 = 6;

/// What a name stands for. The first two are symbols; each of the others has names of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Places,
    Assigned,
    Section,
    Macro,
    File,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Record(pub(super) u32);

/// Stands in for a record that did not fit. It reads as zeros and ignores writes.
pub(super) const NOWHERE: Record = Record(u32::MAX / 2);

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

    pub(super) fn kind(self, buffer: &Buffer<'_>) -> Kind {
        match self.get(buffer, SHAPE) as u8 {
            0 => Kind::Places,
            1 => Kind::Assigned,
            2 => Kind::Section,
            3 => Kind::Macro,
            _ => Kind::File,
        }
    }

    pub(super) fn set_kind(self, buffer: &mut Buffer<'_>, kind: Kind) {
        self.set(buffer, SHAPE, self.get(buffer, SHAPE) & !0xff | kind as u32);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Names<'a> {
    source: &'a str,
    buckets: u32,
    count: u32,
}

impl<'a> Names<'a> {
    /// Needs a buffer that has no labels yet.
    pub(super) fn new(buffer: &mut Buffer<'_>, source: &'a str, buckets: u32) -> Self {
        buffer.allocate(buckets as usize);
        Names { source, buckets, count: 0 }
    }

    pub(super) fn buckets_for(source: &str) -> u32 {
        let wanted = (source.len() / SOURCE_BYTES_PER_BUCKET).clamp(1, MAX_BUCKETS as usize);
        1 << wanted.checked_ilog2().unwrap_or_default()
    }

    /// More buckets, if macros or included files have brought far more names than the length of
    /// the source foretold.
    pub(super) fn more_buckets(&self) -> Option<u32> {
        let is_crowded = self.count > self.buckets.wrapping_mul(LONGEST_AVERAGE_CHAIN);
        (is_crowded && self.buckets < MAX_BUCKETS).then(|| (self.buckets << 4).min(MAX_BUCKETS))
    }

    pub(super) fn source(&self) -> &'a str {
        self.source
    }

    /// The index of the first word after the buckets.
    pub(super) fn end(&self) -> u32 {
        self.buckets
    }

    pub(super) fn clear(&mut self, buffer: &mut Buffer<'_>) {
        self.count = 0;
        (0..self.buckets).for_each(|bucket| buffer.set_word(bucket, 0));
    }

    /// A symbol of either kind is found as `Kind::Places`. A macro's name may be in either case.
    pub(super) fn find(&self, buffer: &Buffer<'_>, name: &str, kind: Kind) -> Option<Record> {
        let mut record = self.bucket(name).link(buffer, 0)?;
        loop {
            let spelling = self.spelling(buffer, record);
            let is_match = match record.kind(buffer) {
                Kind::Macro => {
                    kind == Kind::Macro && spelling.eq_ignore_ascii_case(name.as_bytes())
                }
                Kind::Assigned => kind == Kind::Places && spelling == name.as_bytes(),
                found => kind == found && spelling == name.as_bytes(),
            };
            if is_match {
                return Some(record);
            }
            record = record.link(buffer, NEXT)?;
        }
    }

    pub(super) fn spelling<'b>(&'b self, buffer: &'b Buffer<'_>, record: Record) -> &'b [u8] {
        let span = Span { start: record.get(buffer, START), len: record.get(buffer, SHAPE) >> 8 };
        let in_source = self.source.as_bytes().get(span.range());
        in_source.unwrap_or_else(|| buffer.bytes(record.0.wrapping_add(WORDS), span.len))
    }

    fn bucket(&self, name: &str) -> Record {
        let hash = name.bytes().fold(0u32, |hash, byte| {
            (hash.rotate_left(5) ^ u32::from(byte | 0x20)).wrapping_mul(0x9e37_79b9)
        });
        Record(hash >> 16 & self.buckets.wrapping_sub(1))
    }
}

impl Parser<'_, '_> {
    /// The record of `name`, made if need be. Once the scratch is full, records are junk; they
    /// hold no cycle, and the statement's result is dropped.
    pub(super) fn intern(&mut self, name: Span, kind: Kind) -> Record {
        let text = self.cursor.text(name);
        if let Some(record) = self.names.find(&self.buffer, text, kind) {
            return record;
        }
        let copied = if self.texts.is_in_source() { &[] } else { text.as_bytes() };
        let words = copied.len().div_ceil(4).wrapping_add(WORDS as usize);
        let Some(record) = self.buffer.allocate(words).map(Record) else { return NOWHERE };
        let (bucket, buffer) = (self.names.bucket(text), &mut self.buffer);
        record.set(buffer, NEXT, bucket.get(buffer, 0));
        record.set(buffer, START, name.start);
        record.set(buffer, SHAPE, name.len << 8 | kind as u32);
        buffer.set_bytes(record.0.wrapping_add(WORDS), copied);
        bucket.set(buffer, 0, record.0);
        self.names.count = self.names.count.wrapping_add(1);
        self.plan.is_outdated |= self.names.more_buckets().is_some();
        record
    }
}
