//! Operations, their numbers and their types.

use std::collections::HashMap;
use std::fmt;

use crate::Diagnostic;
use crate::isa::Isa;
use crate::tablegen::{Record, Records};

/// How many comparisons there are. As many roots for branches on them follow.
pub(crate) const COMPARISONS: usize = 6;

/// In the order of the library's `Type`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Type {
    I32,
    I64,
    F32,
    F64,
}

impl Type {
    pub(crate) const ALL: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];

    pub(crate) fn named(name: &str) -> Option<Type> {
        Type::ALL.into_iter().find(|ty| ty.to_string() == name)
    }

    pub(crate) fn is_float(self) -> bool {
        self >= Type::F32
    }

    pub(crate) fn of_register(rv64: bool) -> Type {
        if rv64 { Type::I64 } else { Type::I32 }
    }

    /// The float of an integer's width, or the reverse.
    pub(crate) fn other_kind(self) -> Type {
        Type::ALL[self as usize ^ 2]
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The type of an operand or a result, in terms of the type that the operation works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Typing {
    Same,
    OtherKind,
    Pointer,
    Nothing,
    Fixed(Type),
}

impl Typing {
    pub(crate) fn read(ty: Record<'_>, user: Record<'_>) -> Result<Typing, Diagnostic> {
        Ok(match ty.name() {
            "same_type" => Typing::Same,
            "other_kind" => Typing::OtherKind,
            "pointer" => Typing::Pointer,
            "no_value" => Typing::Nothing,
            name => Typing::Fixed(Type::named(name).ok_or_else(|| {
                user.error(format!("the compiler has no values of type `{name}`"))
            })?),
        })
    }

    /// `None` for a pointer, whose type depends on the target, and for no value at all.
    pub(crate) fn given(self, ty: Type) -> Option<Type> {
        match self {
            Typing::Same => Some(ty),
            Typing::OtherKind => Some(ty.other_kind()),
            Typing::Fixed(ty) => Some(ty),
            Typing::Pointer | Typing::Nothing => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Operation<'a> {
    pub record: Record<'a>,
    pub types: Vec<Type>,
    pub operands: Vec<Typing>,
    pub result: Typing,
    pub is_commutative: bool,
    pub reads_memory: bool,
    pub has_effect: bool,
    /// The operands that are always constants.
    pub constants: Vec<usize>,
    /// Only builtins lead to it.
    pub is_intrinsic: bool,
    /// Builds for no target that needs it leave it out.
    pub is_optional: bool,
    /// It is optional, and this build leaves it out.
    pub is_absent: bool,
    pub uses_float_status: bool,
    /// It is the root for branches on the comparison `record`.
    pub is_branch: bool,
}

impl Operation<'_> {
    /// Whether it can take or give a float.
    pub(crate) fn is_for_floats(&self) -> bool {
        let typings = || self.operands.iter().chain([&self.result]);
        self.types.iter().any(|&ty| typings().any(|it| it.given(ty).is_some_and(Type::is_float)))
    }
}

pub(crate) struct Operations<'a> {
    /// By number: comparisons, branches, those that the builder folds, the rest, the optional
    /// ones that are present, those that are absent, and intrinsics.
    pub all: Vec<Operation<'a>>,
    pub last_folded: usize,
    numbers: HashMap<&'a str, usize>,
}

fn is_for_builtins(operation: Record<'_>) -> bool {
    operation.is_a("Intrinsic") || operation.is_a("IntrinsicStep")
}

impl<'a> Operations<'a> {
    pub(crate) fn read(records: &'a Records, isa: &Isa<'a>) -> Result<Operations<'a>, Diagnostic> {
        let mut sorted = Vec::new();
        let (aliases, mut own): (Vec<_>, Vec<_>) =
            records.derived_from("Operation").into_iter().partition(|op| op.is_set("SameAs"));
        own.sort_by_cached_key(|&op| is_for_builtins(op));
        for record in own {
            sorted.push((!record.is_a("Comparison"), !record.bit("Folded")?, record));
        }
        sorted.sort_by_key(|&(a, b, _)| (a, b));
        if let Some(&(false, _, extra)) = sorted.get(COMPARISONS) {
            return Err(extra
                .error("the compiler knows only its own six comparisons")
                .help("use `Test`"));
        }
        let folded = sorted.iter().filter(|(_, is_plain, _)| !is_plain).count();
        let mut all = sorted
            .into_iter()
            .map(|(.., record)| Self::read_one(record))
            .collect::<Result<Vec<_>, _>>()?;
        for operation in all.iter_mut().filter(|it| it.is_optional) {
            let condition = isa.condition_of(operation.record, "Predicates")?;
            operation.is_absent = !isa.is_possible(&condition);
        }
        all[folded..].sort_by_key(|it| (it.is_intrinsic, it.is_optional, it.is_absent));
        let branch = |test: &Operation<'a>| Operation {
            is_branch: true,
            result: Typing::Nothing,
            ..test.clone()
        };
        let branches: Vec<_> = all.iter().take(COMPARISONS).map(branch).collect();
        all.splice(branches.len()..branches.len(), branches);
        let mut numbers: HashMap<_, _> = all
            .iter()
            .enumerate()
            .filter(|(_, op)| !op.is_branch)
            .map(|(n, op)| (op.record.name(), n))
            .collect();
        for alias in aliases {
            let original = numbers.get(alias.def("SameAs")?.name()).copied();
            numbers.extend(original.map(|number| (alias.name(), number)));
        }
        Ok(Operations { all, last_folded: folded + COMPARISONS - 1, numbers })
    }

    pub(crate) fn read_one(record: Record<'a>) -> Result<Operation<'a>, Diagnostic> {
        let typings = |field| {
            record
                .defs(field)?
                .into_iter()
                .map(|ty| Typing::read(ty, record))
                .collect::<Result<Vec<_>, _>>()
        };
        let operands = typings("Operands")?;
        if operands.len() > 3 {
            return Err(record.error("an operation has at most three operands"));
        }
        let mut constants = Vec::from_iter(usize::try_from(record.int("Displacement")?));
        constants.extend(usize::try_from(record.int("Mode")?));
        for argument in
            if record.is_a("Intrinsic") { record.defs("Constants")? } else { Vec::new() }
        {
            constants.push(argument.int_as("Index")?);
        }
        Ok(Operation {
            record,
            types: typings("Types")?.into_iter().filter_map(|ty| ty.given(Type::I32)).collect(),
            operands,
            result: Typing::read(record.def("Result")?, record)?,
            is_commutative: record.bit("Commutative")?,
            reads_memory: record.bit("ReadsMemory")?,
            has_effect: record.bit("HasEffect")?,
            constants,
            is_intrinsic: is_for_builtins(record),
            is_optional: record.bit("IsOptional")?,
            is_absent: false,
            uses_float_status: record.bit("UsesFloatStatus")?,
            is_branch: false,
        })
    }

    pub(crate) fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    pub(crate) fn name(&self, number: usize) -> &'a str {
        self.all[number].record.name()
    }
}
