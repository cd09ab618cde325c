//! What a record does.
//!
//! A new kind takes the place of `Vacant`. It needs a view in `layout`, an arm in the walk
//! (`allocate/mod.rs`), and a place in those of the tests below that hold for it. If it has operands,
//! name them in `Record::operands` for cuts, in `allocate/intent.rs` for the allocation checker, and
//! in `dump.rs`. A further kind must share one, and be told apart by a field, as `Address` does.

use crate::Type;

macro_rules! kinds {
    ($($(#[doc = $doc:literal])+ $name:ident,)*) => {
        /// `layout` has the fields of each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Kind {
            $($(#[doc = $doc])+ $name,)*
        }

        impl Kind {
            pub(super) const COUNT: usize = [$(Kind::$name),*].len();

            pub(super) fn numbered(number: u8) -> Kind {
                match number {
                    $(_ if number == Kind::$name as u8 => Kind::$name,)*
                    _ => Kind::Nothing,
                }
            }
        }
    };
}

kinds! {
    /// One of the spec's operations, which a pattern turns into instructions.
    Operation,
    /// A constant of 32 bits. Its type is `I32`, or `F32` if it goes in a float register.
    Constant,
    /// A 64-bit value on RV32. After building, only an operation in register pairs takes one.
    Halves,
    /// A variable.
    Variable,
    /// A label.
    Label,
    /// Bytes of the frame.
    Slot,
    /// A register that is never allocated, as an operand.
    Register,
    /// What is left of a record that is not needed.
    Nothing,
    /// Reads a variable as it was at the top of the region.
    Get,
    /// Assigns to a variable.
    Set,
    /// Binds a label, and so starts a region.
    Bind,
    /// Goes to a label if a comparison holds.
    Branch,
    /// Goes to a label.
    Jump,
    /// Stands for all the entries of the `Switch` before it that lead to one label.
    Case,
    /// Jumps through an entry of a table.
    Switch,
    /// Raises a trap.
    Trap,
    /// Returns.
    Return,
    /// Calls in place of a return.
    TailCall,
    /// Calls.
    Call,
    /// Puts a value in its place for the call or the return that ends this run of records.
    Send,
    /// What is in a register after the record before this run of records, or on entry.
    Receive,
    /// Raises a trap if a comparison holds.
    TrapIf,
    /// Raises a trap if a value plus a constant is at least another constant, unsigned.
    CheckRange,
    /// Tests an address in the sandbox, for the accesses that follow.
    Guard,
    /// The comparison of the `Select` that comes next.
    SelectIf,
    /// One value if the `SelectIf` before it holds, and otherwise another.
    Select,
    /// A copy of a register that is not allocated.
    ReadRegister,
    /// Copies a value to a register that is not allocated.
    WriteRegister,
    /// A constant of 64 bits on RV64.
    WideConstant,
    /// An address that only the walk knows. Its [`Whereabouts`] say of what.
    Address,
    /// Says which of the front end's instructions the code after it is for.
    Position,
    /// No record has it: it is room for a new kind. With it, all numbers that a record's bits for its
    /// kind can hold have a meaning, so reading one takes no test.
    Vacant,
}

/// What an [`Address`](Kind::Address) is that of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whereabouts {
    Function,
    /// Where the traps that the function catches land.
    Landing,
}

/// The kinds whose code gives a value, as a pattern.
macro_rules! values {
    () => {
        Operation | Get | Receive | Select | ReadRegister | WideConstant | Address
    };
}
#[allow(unused_imports, reason = "only the views' invariants use it")]
pub(super) use values;

impl Kind {
    /// Whether a front end's `Value` can name it.
    pub fn is_value(self) -> bool {
        use Kind::*;
        matches!(self, values!() | Constant | Halves)
    }

    /// Whether a handle can name it.
    pub fn has_fate(self) -> bool {
        self.is_value() || matches!(self, Kind::Variable | Kind::Label | Kind::Slot)
    }

    /// Whether it leads to a label.
    pub fn is_edge(self) -> bool {
        matches!(self, Kind::Branch | Kind::Jump | Kind::Case)
    }

    /// Whether control never goes on to the next record.
    pub fn is_terminator(self) -> bool {
        use Kind::*;
        matches!(self, Jump | Case | Switch | Trap | Return | TailCall)
    }

    /// Whether its place in the list means nothing.
    pub fn only_describes(self) -> bool {
        use Kind::*;
        matches!(self, Constant | Halves | Variable | Label | Slot | Register | Nothing)
    }
}

/// One of the spec's operations. The generator names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Op(u32);

impl Op {
    pub const fn numbered(number: u32) -> Op {
        Op(number)
    }

    pub const fn number(self) -> usize {
        self.0 as usize
    }
}

pub(crate) const fn type_from_bits(bits: u32) -> Type {
    match bits & 3 {
        0 => Type::I32,
        1 => Type::I64,
        2 => Type::F32,
        _ => Type::F64,
    }
}
