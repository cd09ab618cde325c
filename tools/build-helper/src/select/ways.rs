//! Which operations this build can compile and where, for the generator of builtins to ask.

use super::Spec;
use super::legalize::{Action, Kind, rows_of};
use super::operation::{Operations, Type};
use crate::isa::Condition;

pub(crate) struct Ways<'a> {
    operations: Operations<'a>,
    actions: Vec<Action<'a>>,
    numbers: Vec<Option<usize>>,
}

/// Each operation's row in the library's table. An intrinsic that no target of this build can
/// compile has none, nor has an absent operation. Since those come last, the others keep their numbers.
pub(super) fn numbers(spec: &Spec<'_>, actions: &[Action<'_>]) -> Vec<Option<usize>> {
    let has_way = |op| rows_of(actions, op).iter().any(|row| spec.isa.is_possible(&row.condition));
    let mut next = 0..;
    let operations = spec.operations.all.iter().enumerate();
    operations
        .map(|(op, operation)| {
            let has_row = !operation.is_absent && (!operation.is_intrinsic || has_way(op));
            if has_row { next.next() } else { None }
        })
        .collect()
}

impl<'a> Ways<'a> {
    pub(super) fn new(
        operations: Operations<'a>,
        actions: Vec<Action<'a>>,
        numbers: Vec<Option<usize>>,
    ) -> Ways<'a> {
        Ways { operations, actions, numbers }
    }

    /// The library's number for the operation called `name`.
    pub(crate) fn number(&self, name: &str) -> Option<usize> {
        self.numbers[self.operations.number(name)?]
    }

    /// Where a pattern selects it.
    pub(crate) fn by_pattern(&self, name: &str, ty: Type) -> Condition {
        self.where_any(name, ty, |row| row.kind == Kind::Legal)
    }

    /// Where it can be compiled at all.
    pub(crate) fn by_any_means(&self, name: &str, ty: Type) -> Condition {
        self.where_any(name, ty, |row| row.leaf.is_none())
    }

    fn where_any(&self, name: &str, ty: Type, counts: impl Fn(&Action<'_>) -> bool) -> Condition {
        let rows = self.operations.number(name).map_or(&[][..], |op| rows_of(&self.actions, op));
        let rows = rows.iter().filter(|row| row.ty == ty && counts(row));
        rows.fold(Condition::never(), |any, row| any.or(&row.condition))
    }
}
