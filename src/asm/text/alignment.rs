//! The directives that align: `.align`, `.p2align`, `.balign` and `.comm`.

use super::Parser;
use super::error::Refusal;
use crate::asm::Error;
use crate::asm::buffer::{Buffer, MAX_CODE_BYTES, Padding};

/// Without an alignment, a `.comm` gets one that suits any scalar.
const COMMON_ALIGNMENT_LOG2: u32 = 3;

impl Parser<'_, '_> {
    /// Reads the optional fill byte and limit, either of which may be left empty.
    pub(super) fn align(&mut self, log2: u32) -> Result<(), Refusal> {
        let mut operand = |min, max| {
            let is_given = self.cursor.eat(b',') && self.cursor.peek() != Some(b',');
            (is_given && !self.cursor.at_statement_end())
                .then(|| self.constant(min, max))
                .transpose()
        };
        let fill = operand(i8::MIN.into(), u8::MAX.into())?;
        let most = operand(0, u32::MAX.into())?.filter(|&most| most != 0);
        let padding = match (fill, self.is_in_code()) {
            (Some(fill), _) => Padding::Byte(fill as u8),
            (None, true) => Padding::NoOps,
            (None, false) => Padding::Byte(0),
        };
        self.buffer.align_within(log2, padding, most.map_or(u32::MAX, |most| most as u32));
        Ok(())
    }

    /// In the first walk: notes the alignment that a statement of another section asks for. A
    /// mistake in it is found when it is emitted.
    pub(super) fn survey_alignment(&mut self, keyword: &str) {
        let before = self.cursor;
        if let Some(Ok(log2)) = self.alignment(keyword) {
            self.note_alignment(log2);
        }
        self.cursor = before;
    }

    /// Reads the exponent of the alignment, if `keyword` is a directive that has one.
    pub(super) fn alignment(&mut self, keyword: &str) -> Option<Result<u32, Refusal>> {
        match keyword {
            ".align" | ".p2align" => {
                Some(self.constant(0, Buffer::MAX_ALIGNMENT_LOG2.into()).map(|log2| log2 as u32))
            }
            ".balign" => Some(self.byte_alignment()),
            _ => None,
        }
    }

    /// `.comm name, size[, alignment]`: zeroed data, whatever the section.
    pub(super) fn common(&mut self) -> Result<(), Refusal> {
        self.statement.in_every_walk = true;
        let name = self.cursor.name("the name of a symbol")?;
        self.cursor.expect(b',')?;
        let size = self.constant(0, MAX_CODE_BYTES as i64)?;
        let log2 =
            if self.cursor.eat(b',') { self.byte_alignment()? } else { COMMON_ALIGNMENT_LOG2 };
        let common = self.common_section();
        let section = core::mem::replace(&mut self.mode.section, common);
        self.note_alignment(log2);
        let emits = self.is_emitted() && !self.walk.patching;
        if emits {
            self.buffer.align(log2, Padding::Byte(0));
        }
        self.define_label(name)?;
        self.fill(if emits { size } else { 0 }, 1, 0);
        self.mode.section = section;
        Ok(())
    }

    /// Reads an alignment in bytes, and returns its exponent.
    fn byte_alignment(&mut self) -> Result<u32, Refusal> {
        let start = self.cursor.offset();
        let bytes = self.constant(0, u32::MAX.into())? as u32;
        let refusal = self.cursor.span_from(start).refuse(Error::Alignment(bytes));
        Buffer::alignment_log2(bytes.max(1)).ok_or(refusal)
    }
}
