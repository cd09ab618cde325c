//! The instructions that have handling of their own. Those that only compute a number, load or
//! store are rows of the tables in `translate`.

use crate::error::{Problem, Proposal, Refusal};

/// The type of a block that has no values.
pub(crate) const EMPTY_TYPE: u8 = 0x40;

pub(crate) const UNREACHABLE: u8 = 0x00;
pub(crate) const NOP: u8 = 0x01;
pub(crate) const BLOCK: u8 = 0x02;
pub(crate) const LOOP: u8 = 0x03;
pub(crate) const IF: u8 = 0x04;
pub(crate) const ELSE: u8 = 0x05;
pub(crate) const END: u8 = 0x0b;
pub(crate) const BR: u8 = 0x0c;
pub(crate) const BR_IF: u8 = 0x0d;
pub(crate) const BR_TABLE: u8 = 0x0e;
pub(crate) const RETURN: u8 = 0x0f;
pub(crate) const CALL: u8 = 0x10;
pub(crate) const CALL_INDIRECT: u8 = 0x11;
pub(crate) const RETURN_CALL: u8 = 0x12;
pub(crate) const RETURN_CALL_INDIRECT: u8 = 0x13;
pub(crate) const DROP: u8 = 0x1a;
pub(crate) const SELECT: u8 = 0x1b;
pub(crate) const TYPED_SELECT: u8 = 0x1c;
pub(crate) const LOCAL_GET: u8 = 0x20;
pub(crate) const LOCAL_SET: u8 = 0x21;
pub(crate) const LOCAL_TEE: u8 = 0x22;
pub(crate) const GLOBAL_GET: u8 = 0x23;
pub(crate) const GLOBAL_SET: u8 = 0x24;
pub(crate) const TABLE_GET: u8 = 0x25;
pub(crate) const TABLE_SET: u8 = 0x26;
pub(crate) const FIRST_LOAD: u8 = 0x28;
pub(crate) const FIRST_STORE: u8 = 0x36;
pub(crate) const LAST_STORE: u8 = 0x3e;
pub(crate) const MEMORY_SIZE: u8 = 0x3f;
pub(crate) const MEMORY_GROW: u8 = 0x40;
pub(crate) const I32_CONST: u8 = 0x41;
pub(crate) const I64_CONST: u8 = 0x42;
pub(crate) const F32_CONST: u8 = 0x43;
pub(crate) const F64_CONST: u8 = 0x44;
pub(crate) const FIRST_NUMERIC: u8 = 0x45;
pub(crate) const I32_ADD: u8 = 0x6a;
pub(crate) const I32_MUL: u8 = 0x6c;
pub(crate) const I64_ADD: u8 = 0x7c;
pub(crate) const I64_MUL: u8 = 0x7e;
pub(crate) const LAST_NUMERIC: u8 = 0xc4;
pub(crate) const REF_NULL: u8 = 0xd0;
pub(crate) const REF_IS_NULL: u8 = 0xd1;
pub(crate) const REF_FUNC: u8 = 0xd2;
/// Followed by one of the numbers in [`prefixed`].
pub(crate) const PREFIX: u8 = 0xfc;

pub(crate) mod prefixed {
    use super::{Problem, Proposal, Refusal};

    pub(crate) const LAST_SATURATING: u32 = 7;
    pub(crate) const MEMORY_INIT: u32 = 8;
    pub(crate) const DATA_DROP: u32 = 9;
    pub(crate) const MEMORY_COPY: u32 = 10;
    pub(crate) const MEMORY_FILL: u32 = 11;
    pub(crate) const TABLE_INIT: u32 = 12;
    pub(crate) const ELEM_DROP: u32 = 13;
    pub(crate) const TABLE_COPY: u32 = 14;
    pub(crate) const TABLE_GROW: u32 = 15;
    pub(crate) const TABLE_SIZE: u32 = 16;
    pub(crate) const TABLE_FILL: u32 = 17;

    pub(crate) fn refusal(number: u32) -> Refusal {
        match number {
            12..=14 => Proposal::BulkTables.into(),
            15..=17 => Proposal::ReferenceTypes.into(),
            19..=22 => Proposal::WideArithmetic.into(),
            _ => Problem::BadOpcode.into(),
        }
    }
}

/// Why an opcode that is not implemented is refused.
pub(crate) fn refusal(opcode: u8) -> Refusal {
    match opcode {
        0x06..=0x0a | 0x18 | 0x19 | 0x1f => Proposal::ExceptionHandling.into(),
        0x12 | 0x13 => Proposal::TailCall.into(),
        0x14 | 0x15 | 0xd4..=0xd6 => Proposal::FunctionReferences.into(),
        0x1c | 0x25 | 0x26 | 0xd0..=0xd2 => Proposal::ReferenceTypes.into(),
        0xd3 | 0xfb => Proposal::GarbageCollection.into(),
        0xe0..=0xe6 => Proposal::StackSwitching.into(),
        0xfd => Proposal::Simd.into(),
        0xfe => Proposal::Threads.into(),
        _ => Problem::BadOpcode.into(),
    }
}

/// Whether this is the `add`, `sub` or `mul` of `i32` or `i64`, which the extended-const proposal
/// allows in constant expressions.
pub(crate) fn is_extended_constant(opcode: u8) -> bool {
    matches!(opcode, I32_ADD..=I32_MUL | I64_ADD..=I64_MUL)
}
