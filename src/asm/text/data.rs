//! The directives that emit data.

use super::Parser;
use super::error::{Problem, Refusal};
use super::float::Format;
use crate::asm::buffer::MAX_CODE_BYTES;

impl Parser<'_, '_> {
    pub(super) fn list(
        &mut self,
        item: fn(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let mut more = !self.cursor.at_statement_end();
        while more {
            item(self)?;
            more = self.cursor.eat(b',');
        }
        Ok(())
    }

    pub(super) fn integer(&mut self, size: usize) -> Result<(), Refusal> {
        let (value, span) = self.expression()?;
        let (min, max) = datum_range(size);
        let value = span.in_range(self.now_or_later(value, span)?.unwrap_or(0), min, max)?;
        self.fill(1, size, value);
        Ok(())
    }

    pub(super) fn float(&mut self, format: Format) -> Result<(), Refusal> {
        let mut start = self.cursor;
        let bits = self.cursor.read(|text| format.read(text));
        let bits = bits.ok_or(start.refuse(Problem::Expected("a floating-point number")))?;
        let bits =
            bits.ok_or(self.cursor.span_from(start.offset()).refuse(Problem::FloatOverflow))?;
        self.fill(1, format.bytes(), bits as i64);
        Ok(())
    }

    /// A list of LEB128 numbers. It is deferred as a whole or not at all.
    pub(super) fn leb128(
        &mut self,
        item: fn(&mut Self) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let items = self.cursor;
        self.list(|parser| {
            let (value, span) = parser.expression()?;
            parser.now_or_later(value, span).map(drop)
        })?;
        self.cursor = items;
        self.list(item)
    }

    pub(super) fn leb128_number(&mut self, is_signed: bool) -> Result<(), Refusal> {
        let (value, span) = self.expression()?;
        let known = value.number().or(self.statement.deferred.then_some(0));
        let mut rest = known.ok_or(span.refuse(Problem::NotConstant))?;
        let unused_bits = match is_signed {
            true => (rest ^ rest >> 63).leading_zeros().wrapping_sub(1),
            false => rest.leading_zeros(),
        };
        let mut size = i64::BITS.wrapping_sub(unused_bits).div_ceil(7).max(1);
        if self.statement.deferred {
            size = self.late_size(size);
        }
        for left in (0..size).rev() {
            self.fill(1, 1, rest & 0x7f | i64::from(left != 0) << 7);
            rest = if is_signed { rest >> 7 } else { (rest as u64 >> 7) as i64 };
        }
        Ok(())
    }

    fn string(&mut self) -> Result<(), Refusal> {
        self.cursor.string(|byte| self.buffer.emit_bytes(&[byte]))
    }

    pub(super) fn adjacent_strings(&mut self) -> Result<(), Refusal> {
        self.string()?;
        while self.cursor.peek() == Some(b'"') {
            self.string()?;
        }
        Ok(())
    }

    pub(super) fn terminated_string(&mut self) -> Result<(), Refusal> {
        self.string().map(|()| self.buffer.emit_bytes(&[0]))
    }

    pub(super) fn base64(&mut self) -> Result<(), Refusal> {
        const EXPECTED: &str = "Base64 in quotes";
        const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        let span = self.cursor.quoted(EXPECTED)?;
        let (mut bits, mut count) = (0, 0u32);
        for letter in self.cursor.text(span).trim_end_matches('=').bytes() {
            let digit = DIGITS.iter().position(|&digit| digit == letter);
            bits = bits << 6 | digit.ok_or(span.refuse(Problem::Expected(EXPECTED)))? as i64;
            count = count.wrapping_add(6);
            if let Some(spare) = count.checked_sub(8) {
                self.fill(1, 1, bits.wrapping_shr(spare));
                count = spare;
            }
        }
        Ok(())
    }

    /// `.space count[, byte]`.
    pub(super) fn space(&mut self) -> Result<(), Refusal> {
        let count = self.constant(0, MAX_CODE_BYTES as i64)?;
        let fill = self.optional_datum(1)?.unwrap_or(0);
        self.fill(count, 1, fill);
        Ok(())
    }

    /// `.fill count[, size[, pattern]]`.
    pub(super) fn pattern(&mut self) -> Result<(), Refusal> {
        let count = self.constant(0, MAX_CODE_BYTES as i64)?;
        let size = if self.cursor.eat(b',') { self.constant(1, 8)? as usize } else { 1 };
        let fill = self.optional_datum(size)?.unwrap_or(0);
        // The pattern has four bytes, and zeros follow them.
        self.fill(count, size, (fill as u32).into());
        Ok(())
    }

    fn optional_datum(&mut self, size: usize) -> Result<Option<i64>, Refusal> {
        let (min, max) = datum_range(size);
        self.cursor.eat(b',').then(|| self.constant(min, max)).transpose()
    }

    /// Emits the low `size` bytes of `value`, `count` times.
    pub(super) fn fill(&mut self, count: i64, size: usize, value: i64) {
        let bytes = value.to_le_bytes();
        let room = self.buffer.reserve((count as usize).saturating_mul(size));
        for (to, from) in room.iter_mut().zip(bytes.iter().take(size).cycle()) {
            *to = *from;
        }
    }
}

/// What fits in `size` bytes, signed or unsigned.
fn datum_range(size: usize) -> (i64, i64) {
    let spare_bits = 64u32.wrapping_sub((size as u32).wrapping_mul(8));
    let max = u64::MAX.wrapping_shr(spare_bits).min(i64::MAX as u64);
    (i64::MIN.wrapping_shr(spare_bits), max as i64)
}
