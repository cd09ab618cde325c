//! A module as plain data, for programs that read, make or rewrite functions.

use rvjit::{Abi, Access, Atomic, Binary, Condition, Reg, Rounding, Type, Unary};
use std::collections::BTreeSet;
use std::ops::Range;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}

ids! {
    /// An index into [`Function::values`].
    ValueId,
    /// An index into [`Function::variables`].
    VariableId,
    /// An index into [`Function::slots`].
    SlotId,
    /// An index into [`Function::labels`].
    LabelId,
}

/// The bytes of the source text that something came from. Empty for what a program made.
pub type Span = Range<usize>;

/// The name that the text gave to something local. One without a name is printed by its index.
pub type Name = Option<String>;

/// The contents of one file.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Memory that the functions share.
    pub data: Vec<Data>,
    /// Functions that exist outside the module.
    pub firmware: Vec<Firmware>,
    /// Functions to compile, in order.
    pub functions: Vec<Function>,
}

impl Module {
    /// The index of the function called `name`.
    pub fn function_named(&self, name: &str) -> Option<usize> {
        self.functions.iter().position(|function| function.name == name)
    }

    /// Whether some function's side exits go to this one of [`firmware`](Self::firmware).
    pub fn handles_side_exits(&self, firmware: usize) -> bool {
        self.operations().any(|operation| {
            matches!(operation, Operation::HandleSideExits(Operand::Symbol(Symbol::Firmware(it))) if *it == firmware)
        })
    }

    /// The one of [`data`](Self::data) that the first `link_roots` has as its list.
    pub fn root_list(&self) -> Option<usize> {
        self.operations().find_map(|operation| match operation {
            Operation::LinkRoots(Operand::Symbol(Symbol::Data(index)), _) => Some(*index),
            _ => None,
        })
    }

    fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.functions.iter().flat_map(|function| &function.body).map(|it| &it.operation)
    }
}

/// Writable memory, aligned to 16 bytes.
#[derive(Clone, Debug)]
pub struct Data {
    /// Its name, without the `@`.
    pub name: String,
    /// Its contents at the start.
    pub bytes: Vec<u8>,
}

/// A function that generated code calls but does not define.
#[derive(Clone, Debug)]
pub struct Firmware {
    /// Its name.
    pub name: String,
    /// What it takes and returns.
    pub prototype: Prototype,
    /// Where it is on the device, if the text says.
    pub address: Option<u64>,
}

/// A signature that owns its lists.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prototype {
    /// The types of the parameters.
    pub params: Vec<Type>,
    /// The types of the results.
    pub results: Vec<Type>,
    /// How they are passed.
    pub convention: Convention,
}

/// A calling convention. Most are named by their role, so that one file suits every ABI.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Convention {
    /// The ABI's C convention.
    #[default]
    C,
    /// [`Abi::fast`].
    Fast,
    /// [`Abi::preserve_most`].
    PreserveMost,
    /// [`Abi::interrupt`].
    Interrupt,
    /// The C convention, [in a sandbox](rvjit::Signature::in_sandbox).
    InSandbox,
    /// One convention of the spec.
    Named(rvjit::Convention),
}

impl Convention {
    /// Every convention.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        let named = rvjit::Convention::ALL.iter().copied().map(Self::Named);
        [Self::C, Self::Fast, Self::PreserveMost, Self::Interrupt, Self::InSandbox]
            .into_iter()
            .chain(named)
    }

    /// Its name in the text.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Fast => "fast",
            Self::PreserveMost => "preserve_most",
            Self::Interrupt => "interrupt",
            Self::InSandbox => "in_sandbox",
            Self::Named(convention) => convention.name(),
        }
    }
}

impl Prototype {
    /// The same, as the library wants it.
    pub fn signature(&self, abi: Abi) -> rvjit::Signature<'_> {
        let signature = rvjit::Signature::new(&self.params, &self.results);
        signature.with_convention(match self.convention {
            Convention::C => return signature,
            Convention::InSandbox => return signature.in_sandbox(),
            Convention::Fast => abi.fast(),
            Convention::PreserveMost => abi.preserve_most(),
            Convention::Interrupt => abi.interrupt(),
            Convention::Named(convention) => convention,
        })
    }
}

/// A function to compile.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// What it takes and returns.
    pub prototype: Prototype,
    /// The parameters, then every other value.
    pub values: Vec<Value>,
    /// The variables. Each is made where the body first mentions it.
    pub variables: Vec<Variable>,
    /// The stack slots. Each is made where the body first mentions it.
    pub slots: Vec<Slot>,
    /// The labels.
    pub labels: Vec<Name>,
    /// Those of them whose code seldom runs.
    pub cold_labels: BTreeSet<LabelId>,
    /// The statements, in the order of their builder calls.
    pub body: Vec<Statement>,
    /// Where its name is written.
    pub span: Span,
}

impl Function {
    /// The type of `operand` in this function.
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Value(id) => self.values[id.0].ty,
            Operand::Variable(id) => self.variables[id.0].ty,
            Operand::Constant(ty, _) => ty,
            Operand::Slot(_) | Operand::Symbol(_) => Type::Ptr,
        }
    }

    /// The labels whose address it takes, in order. A `jump_to` may go to any of them.
    pub fn addressed_labels(&self) -> Vec<LabelId> {
        let labels = self.body.iter().filter_map(|statement| match statement.operation {
            Operation::LabelAddress(label) => Some(label),
            _ => None,
        });
        labels.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Adds a value without a name.
    pub fn new_value(&mut self, ty: Type) -> ValueId {
        self.values.push(Value { name: None, ty });
        ValueId(self.values.len() - 1)
    }

    /// Adds a variable without a name.
    pub fn new_variable(&mut self, ty: Type) -> VariableId {
        self.variables.push(Variable { name: None, ty, pinned: None });
        VariableId(self.variables.len() - 1)
    }
}

/// A temporary, assigned once.
#[derive(Clone, Debug)]
pub struct Value {
    /// Its name, without the `%`.
    pub name: Name,
    /// Its type.
    pub ty: Type,
}

/// A variable, which reads zero until it is set.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name, without the `$`.
    pub name: Name,
    /// Its type.
    pub ty: Type,
    /// The reserved register that it lives in, from function to function.
    pub pinned: Option<Reg>,
}

/// Memory in the function's frame.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Its name, without the `&`.
    pub name: Name,
    /// Its size in bytes.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
}

/// One line of a function.
#[derive(Clone, Debug)]
pub struct Statement {
    /// Where the results go. A call may leave this empty to ignore its results.
    pub results: Vec<Destination>,
    /// What is done.
    pub operation: Operation,
    /// Where it is written.
    pub span: Span,
}

impl Statement {
    /// A statement that has no source text.
    pub fn new(results: impl Into<Vec<Destination>>, operation: Operation) -> Self {
        Self { results: results.into(), operation, span: 0..0 }
    }
}

/// The left side of an `=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// Defines a value.
    Value(ValueId),
    /// Sets a variable.
    Variable(VariableId),
}

impl From<Destination> for Operand {
    fn from(destination: Destination) -> Self {
        match destination {
            Destination::Value(id) => Self::Value(id),
            Destination::Variable(id) => Self::Variable(id),
        }
    }
}

/// Something that an operation reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// A value.
    Value(ValueId),
    /// What a variable holds now.
    Variable(VariableId),
    /// A constant's bits, zero-extended. A pointer keeps all 64 until the target is known.
    Constant(Type, u64),
    /// The address of a stack slot.
    Slot(SlotId),
    /// The address of something in the module.
    Symbol(Symbol),
}

/// Something with a name in the module, by its index there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    /// One of [`Module::data`].
    Data(usize),
    /// One of [`Module::firmware`].
    Firmware(usize),
    /// One of [`Module::functions`].
    Function(usize),
}

/// An address in memory.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The base.
    pub pointer: Operand,
    /// An `i32` that is zero-extended and added.
    pub index: Option<Operand>,
    /// A constant that is added.
    pub offset: i32,
    /// Whether natural alignment is promised.
    pub aligned: bool,
    /// Whether the access must be made exactly as written.
    pub volatile: bool,
}

impl Place {
    /// The memory at `pointer`, with no promises.
    pub fn new(pointer: Operand) -> Self {
        Self { pointer, index: None, offset: 0, aligned: false, volatile: false }
    }
}

/// A [`rvjit::Sandbox`] at the start of a piece of data, which it may grow to fill.
#[derive(Clone, Copy, Debug)]
pub struct Sandbox {
    /// The address of the data.
    pub data: Operand,
    /// Its size at the start.
    pub bytes: u32,
    /// What an access outside it raises.
    pub code: u8,
    /// The address of the data that starts with its present size, if it can grow.
    pub size: Option<Operand>,
}

/// An address in the sandbox.
#[derive(Clone, Copy, Debug)]
pub struct SandboxPlace {
    /// An `i32`.
    pub address: Operand,
    /// A constant that is added, without wrapping.
    pub offset: u32,
    /// Whether it may well be misaligned.
    pub unaligned: bool,
}

/// What a call calls.
#[derive(Clone, Debug)]
pub enum Callee {
    /// One of [`Module::functions`].
    Function(usize),
    /// One of [`Module::firmware`].
    Firmware(usize),
    /// A generated function, by its address.
    GeneratedPointer(Operand, Prototype),
    /// A firmware function, by its address.
    FirmwarePointer(Operand, Prototype),
}

impl Callee {
    /// What it takes and returns.
    pub fn prototype<'a>(&'a self, module: &'a Module) -> &'a Prototype {
        match self {
            Self::Function(index) => &module.functions[*index].prototype,
            Self::Firmware(index) => &module.firmware[*index].prototype,
            Self::GeneratedPointer(_, prototype) | Self::FirmwarePointer(_, prototype) => prototype,
        }
    }
}

/// When a conditional branch or trap happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// When the condition is not zero.
    If,
    /// When the condition is zero.
    Unless,
}

/// The right side of an `=`, or a whole statement. Each is the builder method of the same name.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "`rvjit::Builder` documents each")]
pub enum Operation {
    Copy(Operand),
    Unary(Unary, Operand),
    Binary(Binary, Operand, Operand),
    Compare(Condition, Operand, Operand),
    Select(Operand, Operand, Operand),
    FMulAdd(Operand, Operand, Operand),
    /// `f_to_signed` or `f_to_unsigned`, by the one of [`CONVERSIONS`] that has its sign and type.
    Convert(Unary, Rounding, Operand),
    Load(Type, Access, Place),
    Store(Access, Place, Operand),
    UseSandbox(Sandbox),
    RefreshSandbox,
    LoadSandboxed(Type, Access, SandboxPlace),
    StoreSandboxed(Access, SandboxPlace, Operand),
    Fence,
    Atomic(Atomic, Operand, Operand),
    CompareExchange(Operand, Operand, Operand),
    Bind(LabelId),
    Jump(LabelId),
    Branch(When, Operand, LabelId),
    Switch(Operand, Vec<LabelId>, LabelId),
    Return(Vec<Operand>),
    Call(Callee, Vec<Operand>),
    TailCall(Callee, Vec<Operand>),
    /// The builtin's name, its arguments and the type of its result.
    Builtin(String, Vec<Operand>, Option<Type>),
    Trap(u8),
    TrapWhen(When, Operand, u8),
    CatchTraps(Operand),
    CheckStack,
    ConsumeFuel(Place, u32),
    Position(u32),
    HandleSideExits(Operand),
    /// Any condition, the exit's number, and what it hands over.
    SideExit(Option<(When, Operand)>, u16, Vec<Operand>),
    LabelAddress(LabelId),
    JumpTo(Operand),
    /// The list, and the variables.
    LinkRoots(Operand, Vec<Operand>),
    UnlinkRoots(Operand, Vec<Operand>),
    TrapHandle,
    /// A function's symbol, and the arguments. The first result is the trap's code.
    TryCall(Operand, Vec<Operand>),
    /// What a new patchable word holds, which starts with these bits.
    Patchable(u64),
}

impl Operation {
    /// Everything that the operation reads.
    pub fn operands_mut(&mut self) -> Vec<&mut Operand> {
        fn of_place(place: &mut Place) -> impl Iterator<Item = &mut Operand> {
            [&mut place.pointer].into_iter().chain(&mut place.index)
        }
        match self {
            Self::Copy(a)
            | Self::Unary(_, a)
            | Self::Convert(.., a)
            | Self::Branch(_, a, _)
            | Self::Switch(a, ..)
            | Self::TrapWhen(_, a, _)
            | Self::HandleSideExits(a)
            | Self::JumpTo(a)
            | Self::CatchTraps(a) => vec![a],
            Self::LinkRoots(a, rest) | Self::UnlinkRoots(a, rest) | Self::TryCall(a, rest) => {
                [a].into_iter().chain(rest).collect()
            }
            Self::SideExit(test, _, live) => {
                test.iter_mut().map(|it| &mut it.1).chain(live).collect()
            }
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Atomic(_, a, b) => vec![a, b],
            Self::Select(a, b, c) | Self::FMulAdd(a, b, c) | Self::CompareExchange(a, b, c) => {
                vec![a, b, c]
            }
            Self::Load(_, _, place) | Self::ConsumeFuel(place, _) => of_place(place).collect(),
            Self::Store(_, place, value) => of_place(place).chain([value]).collect(),
            Self::UseSandbox(it) => [&mut it.data].into_iter().chain(&mut it.size).collect(),
            Self::LoadSandboxed(_, _, place) => vec![&mut place.address],
            Self::StoreSandboxed(_, place, value) => vec![&mut place.address, value],
            Self::Return(values) | Self::Builtin(_, values, _) => values.iter_mut().collect(),
            Self::Call(callee, arguments) | Self::TailCall(callee, arguments) => {
                let pointer = match callee {
                    Callee::GeneratedPointer(pointer, _) | Callee::FirmwarePointer(pointer, _) => {
                        Some(pointer)
                    }
                    Callee::Function(_) | Callee::Firmware(_) => None,
                };
                pointer.into_iter().chain(arguments).collect()
            }
            Self::Fence
            | Self::RefreshSandbox
            | Self::Bind(_)
            | Self::Jump(_)
            | Self::Trap(_)
            | Self::CheckStack
            | Self::TrapHandle
            | Self::Patchable(_)
            | Self::LabelAddress(_)
            | Self::Position(_) => Vec::new(),
        }
    }

    /// A copy of everything that the operation reads.
    pub fn operands(&self) -> Vec<Operand> {
        self.clone().operands_mut().into_iter().map(|operand| *operand).collect()
    }

    /// The labels that it may go to, or takes the address of.
    pub fn targets(&self) -> Vec<LabelId> {
        match self {
            Self::Jump(label) | Self::Branch(_, _, label) | Self::LabelAddress(label) => {
                vec![*label]
            }
            Self::Switch(_, cases, default) => cases.iter().chain([default]).copied().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether control can go on to the next statement.
    pub fn falls_through(&self) -> bool {
        !matches!(
            self,
            Self::Jump(_)
                | Self::Switch(..)
                | Self::Return(_)
                | Self::TailCall(..)
                | Self::Trap(_)
                | Self::JumpTo(_)
                | Self::SideExit(None, ..)
        )
    }
}

/// The type of `op` applied to an `operand`.
pub fn unary_result(op: Unary, operand: Type) -> Type {
    use Unary::*;
    match op {
        ToI32 | FToS32 | FToU32 => Type::I32,
        SextI64 | ZextI64 | FToS64 | FToU64 => Type::I64,
        SToF32 | UToF32 | FToF32 => Type::F32,
        SToF64 | UToF64 | FToF64 => Type::F64,
        FromBits if operand == Type::I32 => Type::F32,
        FromBits => Type::F64,
        ToBits if operand == Type::F32 => Type::I32,
        ToBits => Type::I64,
        _ => operand,
    }
}

/// The type of `op` applied to two `operands`.
pub fn binary_result(op: Binary, operands: Type) -> Type {
    use Binary::*;
    match op {
        AddOverflowsS | AddOverflowsU | SubOverflowsS | SubOverflowsU | MulOverflowsS
        | MulOverflowsU => Type::I32,
        _ => operands,
    }
}

/// The kinds of atomic, by the names that the text uses.
pub const ATOMICS: [(&str, Atomic); 9] = [
    ("swap", Atomic::Swap),
    ("add", Atomic::Add),
    ("and", Atomic::And),
    ("or", Atomic::Or),
    ("xor", Atomic::Xor),
    ("min_s", Atomic::MinS),
    ("min_u", Atomic::MinU),
    ("max_s", Atomic::MaxS),
    ("max_u", Atomic::MaxU),
];

/// The conversions that can be given a rounding mode.
pub const CONVERSIONS: [Unary; 4] = [Unary::FToS32, Unary::FToU32, Unary::FToS64, Unary::FToU64];

/// The rounding modes, by the names that the text uses.
pub const ROUNDINGS: [(&str, Rounding); 4] = [
    ("nearest", Rounding::Nearest),
    ("trunc", Rounding::Trunc),
    ("floor", Rounding::Floor),
    ("ceil", Rounding::Ceil),
];

/// The narrow accesses, by the names that the text uses.
pub const NARROW_ACCESSES: [(&str, Access); 6] = [
    ("u8", Access::U8),
    ("s8", Access::S8),
    ("u16", Access::U16),
    ("s16", Access::S16),
    ("u32", Access::U32),
    ("s32", Access::S32),
];
