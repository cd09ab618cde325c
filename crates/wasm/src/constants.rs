//! Constant expressions.

use crate::error::{Checked, Problem, Proposal, refuse, require};
use crate::instantiate::Context;
use crate::reader::Reader;
use crate::types::{FUNCREF, I32_CODE, I64_CODE, check_reference_type};
use crate::{NEWER_PROPOSALS, opcode};
use rvjit::{Address, FunctionId, Type};

/// How many operands an expression may have waiting.
const DEEPEST: usize = if NEWER_PROPOSALS { 32 } else { 2 };

/// Says where each function is.
pub(crate) type Addresses<'f> = dyn Fn(FunctionId) -> Option<Address> + 'f;

/// The operand of `i32.const`, `i64.const`, `f32.const` or `f64.const`, as its type and bits.
pub(crate) fn read_constant(reader: &mut Reader<'_>, opcode: u8) -> Checked<(Type, u64)> {
    Ok(match opcode {
        opcode::I32_CONST => (Type::I32, u64::from(reader.i32()? as u32)),
        opcode::I64_CONST => (Type::I64, reader.i64()? as u64),
        opcode::F32_CONST => (Type::F32, u32::from_le_bytes(reader.array()?).into()),
        _ => (Type::F64, u64::from_le_bytes(reader.array()?)),
    })
}

enum Step {
    /// With its type byte.
    Value(u8, u64),
    Global(u32),
    Function(u32),
    /// With its opcode.
    Arithmetic(u8),
    End,
}

fn read_step(reader: &mut Reader<'_>) -> Checked<Step> {
    Ok(match reader.byte()? {
        opcode::END => Step::End,
        constant @ opcode::I32_CONST..=opcode::F64_CONST => {
            let code = I32_CODE.wrapping_sub(constant.wrapping_sub(opcode::I32_CONST));
            Step::Value(code, read_constant(reader, constant)?.1)
        }
        opcode::GLOBAL_GET => Step::Global(reader.u32()?),
        opcode::REF_NULL if NEWER_PROPOSALS => {
            Step::Value(check_reference_type(reader.byte()?)?, 0)
        }
        opcode::REF_FUNC if NEWER_PROPOSALS => Step::Function(reader.u32()?),
        other if opcode::is_extended_constant(other) => {
            require(NEWER_PROPOSALS, Proposal::ExtendedConst)?;
            Step::Arithmetic(other)
        }
        opcode::REF_IS_NULL => return refuse(Problem::NotConstant),
        other @ 0xd0.. => return Err(opcode::refusal(other)),
        _ => return refuse(Problem::NotConstant),
    })
}

/// Passes an expression, and tells `named` of each function that it refers to.
pub(crate) fn skip(reader: &mut Reader<'_>, named: &mut dyn FnMut(u32)) -> Checked {
    loop {
        match read_step(reader)? {
            Step::End => return Ok(()),
            Step::Function(index) => named(index),
            _ => {}
        }
    }
}

impl Context<'_, '_> {
    /// Evaluates the offset of a segment.
    pub(crate) fn constant_offset(&self, reader: &mut Reader<'_>) -> Checked<u32> {
        self.constant_expression(reader, I32_CODE, &|_| None).map(|bits| bits as u32)
    }

    /// Evaluates a constant expression whose type byte is `wanted`.
    pub(crate) fn constant_expression(
        &self,
        reader: &mut Reader<'_>,
        wanted: u8,
        addresses: &Addresses<'_>,
    ) -> Checked<u64> {
        // Nearly all are one `i32.const`, which takes half the time to read this way.
        if let (I32_CODE, [opcode::I32_CONST, digits @ ..]) = (wanted, reader.rest()) {
            let mut ahead = Reader::new(digits);
            if let (Ok(constant), [opcode::END, rest @ ..]) = (ahead.i32(), ahead.rest()) {
                *reader = Reader::new(rest);
                return Ok((constant as u32).into());
            }
        }
        self.any_constant_expression(reader, wanted, addresses)
    }

    /// No operation changes a type, so every operand must have the result's.
    fn any_constant_expression(
        &self,
        reader: &mut Reader<'_>,
        wanted: u8,
        addresses: &Addresses<'_>,
    ) -> Checked<u64> {
        let (mut operands, mut count) = ([0u64; DEEPEST], 0usize);
        loop {
            let (code, bits) = match read_step(reader)? {
                Step::End => break,
                Step::Value(code, bits) => (code, bits),
                Step::Global(index) => {
                    let global = self.state.global(index)?;
                    require(index < self.state.counts.imported_globals, Problem::NotConstant)?;
                    require(!global.ty.mutable, Problem::NotConstant)?;
                    (global.ty.code, global.bits)
                }
                Step::Function(index) if NEWER_PROPOSALS => {
                    let (ty, address) = self.function_element(index, addresses)?;
                    (FUNCREF, address.get() << 32 | u64::from(ty.0))
                }
                Step::Arithmetic(opcode) if NEWER_PROPOSALS => {
                    count = count.checked_sub(2).ok_or(Problem::MissingOperand)?;
                    let pair = operands.get(count..).and_then(<[u64]>::first_chunk);
                    arithmetic(opcode, *pair.ok_or(Problem::MissingOperand)?)
                }
                _ => return refuse(Problem::NotConstant),
            };
            require(code == wanted, Problem::TypeMismatch)?;
            *operands.get_mut(count).ok_or(Problem::ConstantTooDeep)? = bits;
            count = count.wrapping_add(1);
        }
        require(count != 0, Problem::MissingOperand)?;
        require(count == 1, Problem::ExtraOperand)?;
        Ok(operands[0])
    }
}

/// The type byte and the bits of the result.
fn arithmetic(opcode: u8, [a, b]: [u64; 2]) -> (u8, u64) {
    let bits = match opcode {
        opcode::I32_ADD | opcode::I64_ADD => a.wrapping_add(b),
        opcode::I32_MUL | opcode::I64_MUL => a.wrapping_mul(b),
        _ => a.wrapping_sub(b),
    };
    if opcode < opcode::I64_ADD { (I32_CODE, (bits as u32).into()) } else { (I64_CODE, bits) }
}
