//! One signature, and where its values lie in memory.
//!
//! The memory has two halves of equal layout. Whoever sends a value reads it from the first, and
//! whoever receives it writes it to the second.

use std::fmt;

use crate::types::{Generator, Ty};

/// Where the generated code, the sent values and the received values are in the program.
pub const CODE: usize = 0x1000_0000;
pub const SENT: usize = CODE + (2 << 20);
pub const RECEIVED: usize = SENT + DATA_BYTES;
pub const DATA_BYTES: usize = 2 << 20;

pub struct Value {
    pub ty: Ty,
    /// From `SENT` or `RECEIVED`.
    pub offset: usize,
}

impl Value {
    /// For an integer narrower than a register, whether it is signed. Such a value is received at
    /// the width of a register, which shows whether it was extended as the receiver assumes.
    pub fn narrow_integer(&self, word: usize) -> Option<bool> {
        match self.ty {
            Ty::Scalar(scalar) if scalar.size < word && scalar.name != "f32" => {
                // RV64 sign-extends even `u32`.
                Some(scalar.name.starts_with('i') || scalar.size == 4)
            }
            _ => None,
        }
    }
}

pub struct Case {
    pub params: Vec<Value>,
    pub result: Option<Value>,
    /// How many parameters come before the `...`, if there is one.
    pub named: Option<usize>,
    /// Where the C callee notes its stack pointer.
    pub stack_note: usize,
}

impl Case {
    /// A random case, whose values lie from `*end` up.
    pub fn random(generator: &mut Generator, end: &mut usize) -> Case {
        let random = &mut generator.random;
        let count = if random.bool() { random.usize(..6) } else { random.usize(6..20) };
        let named = (count > 0 && random.u32(..4) == 0).then(|| random.usize(1..=count));
        let has_result = random.u32(..8) > 0;
        let aggregates = [0, 2, 4, 8][random.usize(..4)];
        let floats = [1, 3, 8][random.usize(..3)];
        let mut reserve = |bytes: usize| {
            let offset = end.next_multiple_of(32);
            *end = offset + bytes.max(8);
            offset
        };
        let stack_note = reserve(8);
        let mut value = |unnamed| {
            let ty = generator.value(aggregates, floats, unnamed);
            Value { offset: reserve(ty.mask().len()), ty }
        };
        let params =
            (0..count).map(|index| value(named.is_some_and(|named| index >= named))).collect();
        Case { params, result: has_result.then(|| value(false)), named, stack_note }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.params.iter().chain(&self.result)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut params: Vec<_> = self.params.iter().map(|param| param.ty.to_string()).collect();
        if let Some(named) = self.named {
            params.insert(named, "...".to_owned());
        }
        let result = self.result.as_ref().map_or("void".to_owned(), |result| result.ty.to_string());
        write!(f, "{result}({})", params.join(", "))
    }
}
