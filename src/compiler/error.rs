//! Why a function could not be compiled.

use core::fmt;

use super::{Binary, Unary};
use crate::Reg;
use crate::abi::PlaceError;
use crate::link::LinkError;

/// Why a function could not be compiled. Code that was compiled earlier is untouched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The workspace ran out. Any function compiles in 16 KiB, 16 bytes for each function of the
    /// `Jit`, and about 20 for each label, variable or old value if hundreds are open at once.
    WorkspaceFull,
    /// The code memory ran out.
    CodeMemoryFull,
    /// The builder was given a value, variable, label or slot that it did not make.
    ForeignHandle(Operation),
    /// An operand has the wrong type.
    TypeMismatch(Operation),
    /// There are too many or too few arguments, results or cases, or no such parameter.
    WrongCount(Operation),
    /// The target or the configuration cannot do this.
    Unsupported(Operation),
    /// The operation is not allowed at this point of the function.
    Misplaced(Operation),
    /// A value is used on a path that does not pass its definition.
    UndefinedValue,
    /// A label is branched to but never bound.
    UnboundLabel,
    /// A label is bound twice.
    LabelBoundTwice,
    /// The function's last code runs off its end.
    MissingTerminator,
    /// Functions cannot be tied together as asked.
    Link(LinkError),
    /// The calling convention has no place for an argument or a result.
    Placement(PlaceError),
    /// The calling convention needs registers or a word size that the target lacks, or aligns the
    /// stack to less than the target's widest register.
    ConventionMismatch,
    /// The calling convention does not save [`Abi::trap_frame`](crate::Abi::trap_frame), or passes
    /// a value in it.
    TrapFrameNotKept,
    /// An entry was asked for a function whose result is an aggregate or has 128 bits.
    EntryReturnsBytes,
    /// An interrupt handler can trap, but does not catch traps.
    TrapInInterrupt,
    /// So many registers are reserved that fewer than four of a class are left.
    TooFewRegisters,
    /// A call of a builtin was refused, with a [`BuiltinError`](crate::BuiltinError) that says why.
    Builtin,
    /// A variable cannot be pinned to this register.
    Unpinnable(Reg, Unpinnable),
    /// The function is past one of the compiler's fixed limits.
    Limit(Limit),
}

/// Why a variable cannot be [pinned](crate::Builder::pinned) to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Unpinnable {
    /// The target does not have it.
    Missing,
    /// It is [`Abi::trap_frame`](crate::Abi::trap_frame).
    TrapFrame,
    /// It is zero, the stack pointer, the return address, or one of the compiler's scratch registers.
    Special,
    /// The ABI returns results in it, or this function passes or receives a value in it.
    PassesValues,
    /// It is of another class than the type, or too narrow.
    WrongType,
    /// [`Config::reserve`](crate::Config::reserve) has not set it aside.
    NotReserved,
}

impl fmt::Display for Unpinnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Unpinnable::Missing => "the target does not have it",
            Unpinnable::TrapFrame => "it points to the trap record",
            Unpinnable::Special => {
                "it is zero, the stack pointer, the return address or a scratch register"
            }
            Unpinnable::PassesValues => "arguments or results are passed in it",
            Unpinnable::WrongType => "it cannot hold a value of that type",
            Unpinnable::NotReserved => "`Config::reserve` has not set it aside",
        })
    }
}

/// A fixed limit of the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Limit {
    /// 2,046 segments, 61,439 labels and variables that cross a cut, or as many cases in one
    /// switch. A function that cannot be [cut](crate::Builder::cut) has about 60,000 operations.
    Operations,
    /// 16 MiB of stack slots.
    FrameSize,
    /// 768 KiB of code in one segment.
    CodeSize,
    /// 2,032 bytes of stack arguments in a call, and eight results.
    Arguments,
    /// A tail call's stack arguments must fit where the caller's own came.
    TailCallStack,
}

/// The builder method that an error is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is named after the builder method")]
pub enum Operation {
    Unary(Unary),
    Binary(Binary),
    Compare,
    Select,
    Param,
    Get,
    Set,
    Pinned,
    Load,
    Store,
    Slot,
    Atomic,
    Bind,
    Jump,
    Branch,
    Switch,
    Call,
    TailCall,
    Ret,
    Trap,
    CatchTraps,
    Builtin,
    Sandbox,
    SideExit,
    Roots,
    FMulAdd,
}

impl Operation {
    const fn name(self) -> &'static str {
        match self {
            Operation::Unary(op) => op.name(),
            Operation::Binary(op) => op.name(),
            Operation::Compare => "compare",
            Operation::Select => "select",
            Operation::Param => "param",
            Operation::Get => "get",
            Operation::Set => "set",
            Operation::Pinned => "pinned",
            Operation::Load => "load",
            Operation::Store => "store",
            Operation::Slot => "slot",
            Operation::Atomic => "atomic",
            Operation::Bind => "bind",
            Operation::Jump => "jump",
            Operation::Branch => "branch",
            Operation::Switch => "switch",
            Operation::Call => "call",
            Operation::TailCall => "tail_call",
            Operation::Ret => "ret",
            Operation::Trap => "trap",
            Operation::CatchTraps => "catch_traps",
            Operation::Builtin => "builtin",
            Operation::Sandbox => "use_sandbox",
            Operation::SideExit => "side_exit",
            Operation::Roots => "link_roots",
            Operation::FMulAdd => "f_mul_add",
        }
    }

    const fn requirement(self) -> &'static str {
        match self {
            Operation::Atomic => "needs the A extension, and for an `i64` also RV64",
            Operation::SideExit => {
                "needs a function that returns at most one integer word, in the ABI's own convention and outside a sandbox"
            }
            Operation::Sandbox => "needs a sandbox that stays under 2 GiB",
            Operation::Slot => "needs an alignment that is a power of two",
            Operation::TailCall => {
                "needs a callee with the caller's results that saves the registers the caller must, takes nothing in those or by reference, and does not leave a sandbox"
            }
            _ => {
                "cannot be done on this target, or needs a library routine that `Config::routines` does not give"
            }
        }
    }

    const fn place(self) -> &'static str {
        match self {
            Operation::CatchTraps => {
                "must come once, before any label, branch, call or trap, and not `in_sandbox`"
            }
            Operation::SideExit => "needs `handle_side_exits` before it",
            Operation::TailCall => "cannot leave a function that catches traps",
            Operation::Sandbox => {
                "must come once, before any label, branch or call, and in the ABI's own convention"
            }
            Operation::Load | Operation::Store | Operation::Trap | Operation::Call => {
                "needs `use_sandbox` before it, if it is for a sandbox"
            }
            _ => "cannot come between `begin_switch` and its last `case`, nor `case` elsewhere",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Operations => {
                "the function has too many segments, open labels or old values, or a switch of over 61,439 cases"
            }
            Limit::FrameSize => {
                "the frame has over 16 MiB of slots, or 256 KiB made after a cut; keep the data elsewhere"
            }
            Limit::CodeSize => "one segment has over 768 KiB of code; lend a smaller workspace, which makes shorter ones",
            Limit::Arguments => {
                "a signature has over 2,032 bytes of stack arguments or eight results; pass a pointer"
            }
            Limit::TailCallStack => {
                "a tail call needs more stack arguments than its caller received; use the fast convention or a plain call"
            }
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::WorkspaceFull => {
                f.write_str("the workspace is full; lend 16 KiB, 16 bytes a function, and about 20 more for each label or variable if hundreds are open at once")
            }
            Error::CodeMemoryFull => {
                f.write_str("the code memory is full; lend more or release code")
            }
            Error::ForeignHandle(op) => write!(
                f,
                "`{op}` was given a handle from another function; use only what this builder returned"
            ),
            Error::TypeMismatch(op) => {
                write!(f, "an operand of `{op}` has the wrong type; convert it first")
            }
            Error::WrongCount(op) => write!(
                f,
                "`{op}` does not match the number of values that the signature or switch declares"
            ),
            Error::Unsupported(op) => write!(f, "`{op}` {}", op.requirement()),
            Error::Misplaced(op) => write!(f, "`{op}` {}", op.place()),
            Error::UndefinedValue => f.write_str(
                "a value is used on a path that skips its definition; keep it in a variable",
            ),
            Error::UnboundLabel => {
                f.write_str("a label is branched to but never bound; call `bind` on it")
            }
            Error::LabelBoundTwice => {
                f.write_str("`bind` was called twice on one label; make a new label")
            }
            Error::MissingTerminator => {
                f.write_str("the function runs off its end; finish with `ret`, `jump` or `trap`")
            }
            Error::Link(error) => error.fmt(f),
            Error::Placement(error) => error.fmt(f),
            Error::ConventionMismatch => f.write_str(
                "the calling convention does not fit the target's registers, or aligns the stack too little for them; choose an ABI that it supports",
            ),
            Error::TrapFrameNotKept => f.write_str(
                "the calling convention loses the ABI's trap frame register; save that, do not reserve it, and pass nothing in it",
            ),
            Error::EntryReturnsBytes => f.write_str("an entry cannot give a result wider than 64 bits or an aggregate; pass a pointer to store it through"),
            Error::TrapInInterrupt => f.write_str("an interrupt handler has no entry to trap to; start it with `catch_traps`"),
            Error::TooFewRegisters => {
                f.write_str("fewer than four registers of a class are left, or none that an instruction can name; reserve fewer")
            }
            Error::Builtin => f.write_str("a call of a builtin was refused; see the error that the call returned"),
            Error::Unpinnable(reg, reason) => write!(f, "no variable can be pinned to `{reg}`: {reason}"),
Error::Limit(limit) => limit.fmt(f),
        }
    }
}

impl core::error::Error for Error {}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Error {
        Error::Link(error)
    }
}
