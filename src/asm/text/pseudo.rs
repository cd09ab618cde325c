//! The pseudo-instructions whose expansion depends on a value, a distance or the target.

use super::Parser;
use super::error::{Refusal, Span};
use super::expression::Value;
use super::instruction::Argument;
use crate::Reg;
use crate::asm::Error;
use crate::asm::assembler::fits_register;
use crate::asm::word::{self, LINK, ZERO};
use crate::isa::Instruction;

impl Parser<'_, '_> {
    /// Assembles `mnemonic` if it is one of them.
    pub(super) fn pseudo_instruction(&mut self, mnemonic: &str) -> Result<bool, Refusal> {
        match mnemonic {
            "li" | "la" | "lla" => {
                let (rd, _) = self.integer_register()?;
                self.cursor.expect(b',')?;
                let argument = self.immediate()?;
                self.load(rd, argument, mnemonic != "li")?;
            }
            "call" => {
                let mut after = self.cursor;
                let mut link = LINK;
                if self.at_register() && after.word().is_some() && after.eat(b',') {
                    link = self.address_register()?;
                    self.cursor = after;
                }
                let destination = self.callee()?;
                self.far_jump(link, link, destination)?;
            }
            "tail" => {
                let destination = self.callee()?;
                self.far_jump(ZERO, word::scratch(self.target()), destination)?;
            }
            "jump" => {
                let destination = self.callee()?;
                self.cursor.expect(b',')?;
                let base = self.address_register()?;
                self.far_jump(ZERO, base, destination)?;
            }
            "sext.b" => return self.extend_by_shifts(mnemonic, u8::BITS, word::srai),
            "sext.h" => return self.extend_by_shifts(mnemonic, u16::BITS, word::srai),
            "zext.h" => return self.extend_by_shifts(mnemonic, u16::BITS, word::srli),
            "zext.w" => return self.extend_by_shifts(mnemonic, u32::BITS, word::srli),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Emits the `auipc` that takes `rd` near `address`, and returns what is left to add.
    pub(super) fn emit_pc_relative_high(
        &mut self,
        rd: Reg,
        address: Value,
        span: Span,
    ) -> Result<i32, Refusal> {
        let distance = self.now_or_later(self.distance_to(address), span)?.unwrap_or(0);
        let high = self.high_part_in_reach(distance).map_err(|why| span.refuse(why))?;
        self.buffer.emit_uncompressed(word::auipc(rd, high));
        Ok(word::low_part(distance as i32))
    }

    /// Extends the low `bits` of a register, if the target has no instruction for it.
    fn extend_by_shifts(
        &mut self,
        mnemonic: &str,
        bits: u32,
        shift_right: fn(Reg, Reg, i32) -> u32,
    ) -> Result<bool, Refusal> {
        let target = self.target();
        let amount = target.xlen().wrapping_sub(bits) as i32;
        if amount == 0 || Instruction::by_mnemonic(mnemonic).any(|it| it.is_available(target)) {
            return Ok(false);
        }
        let (rd, _) = self.integer_register()?;
        self.cursor.expect(b',')?;
        let (rs, _) = self.integer_register()?;
        self.buffer.emit(word::slli(rd, rs, amount));
        self.buffer.emit(shift_right(rd, rd, amount));
        Ok(true)
    }

    fn load(&mut self, rd: Reg, argument: Argument, relative: bool) -> Result<(), Refusal> {
        let Argument { value, span, .. } = argument;
        let known = value.number();
        if known.is_some_and(|value| !fits_register(value, self.target())) {
            return Err(span.refuse(Error::ConstantTooWide));
        }
        match (known, value) {
            (Some(value), _) if !self.statement.deferred => self.buffer.load_constant(rd, value),
            // A name that is not bound yet may turn out to be a constant.
            (_, Value::Relative(label, 0))
                if relative && self.buffer.label_offset(label).is_some() =>
            {
                self.buffer.load_label_address(rd, label);
            }
            _ if relative => {
                let low = self.emit_pc_relative_high(rd, value, span)?;
                self.buffer.emit_uncompressed(word::addi(rd, rd, low));
            }
            _ => {
                let value = self.now_or_later(value, span)?.unwrap_or(0);
                let high = self.high_part_in_reach(value).map_err(|why| span.refuse(why))?;
                self.buffer.emit_uncompressed(word::lui(rd, high));
                self.buffer.emit_uncompressed(word::addi(rd, rd, word::low_part(value as i32)));
            }
        }
        Ok(())
    }

    /// The operand of a call. Unlike a branch's, a plain number is an address.
    fn callee(&mut self) -> Result<Argument, Refusal> {
        let (value, span) = self.expression()?;
        self.cursor.eat_text("@plt");
        if value.number().is_some_and(|value| !fits_register(value, self.target())) {
            return Err(span.refuse(Error::ConstantTooWide));
        }
        Ok(Argument {
            value: value.number().map_or(value, Value::Address),
            span,
            is_destination: true,
        })
    }

    fn far_jump(&mut self, link: Reg, base: Reg, destination: Argument) -> Result<(), Refusal> {
        let is_standard = link != ZERO || base == word::scratch(&self.widest_target.expand());
        if let Some(relaxable) = self.relaxable(destination)
            && self.mode.options.relax
            && is_standard
            && self.emit_relaxed(word::jal(link, 0), relaxable)
        {
            return Ok(());
        }
        let low = self.emit_pc_relative_high(base, destination.value, destination.span)?;
        if low & 1 != 0 {
            return Err(destination.span.refuse(Error::OddDestination));
        }
        self.buffer.emit_uncompressed(word::jalr(link, low, base));
        Ok(())
    }
}
