//! Evaluating an expression whose operands are known.
//!
//! Each operator returns `None` while its operands are not known well enough.

use super::{Arguments, Evaluator, Stage};
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::failure::{Result, fail};
use crate::tablegen::operator::Operator;
use crate::tablegen::store::RecordId;
use crate::tablegen::store::Symbol;
use crate::tablegen::term::{ExprKind, Quoting, Term};
use crate::tablegen::types::Type;

/// One use of an operator.
pub(super) struct Call<'a> {
    pub operator: Operator,
    pub operands: &'a [Term],
    /// The type in angle brackets.
    pub subject: &'a Type,
    /// The type of the result.
    pub ty: &'a Type,
    pub span: &'a Span,
    pub stage: Stage,
}

pub(super) type Folded = Result<Option<Term>>;

fn truth(holds: bool) -> Option<Term> {
    Some(Term::Int(i64::from(holds)))
}

impl Evaluator {
    /// The value of an expression, or the expression itself if it has none yet.
    pub fn apply(
        &mut self,
        kind: ExprKind,
        operands: Vec<Term>,
        ty: Type,
        span: &Span,
        stage: Stage,
    ) -> Result<Term> {
        let folded = match &kind {
            ExprKind::Variable(_) | ExprKind::AnonymousName(_) => None,
            ExprKind::Bit(index) => Some(self.bit_of(&operands[0], *index)?),
            ExprKind::Field(name) => self.field_of(&operands[0], *name, span)?,
            ExprKind::Instance(..)
                if operands.iter().any(|value| value.has_free_variable(&|_| true)) =>
            {
                None
            }
            ExprKind::Instance(class, slots) => {
                let arguments = Arguments { slots: slots.clone(), values: operands };
                return self.instance(*class, arguments, span).map(Term::Def);
            }
            &ExprKind::Operator(operator, ref subject) => {
                self.fold(&Call { operator, operands: &operands, subject, ty: &ty, span, stage })?
            }
        };
        folded.map_or_else(|| self.unevaluated(kind, operands, ty, span), Ok)
    }

    /// `apply` for an operator that takes no type, before the final stage.
    pub fn call(
        &mut self,
        operator: Operator,
        operands: Vec<Term>,
        ty: Type,
        span: &Span,
    ) -> Result<Term> {
        self.apply(ExprKind::Operator(operator, Type::Unset), operands, ty, span, Stage::Early)
    }

    fn field_of(&mut self, record: &Term, name: Symbol, span: &Span) -> Folded {
        let Term::Def(id) = *record else { return Ok(None) };
        if self.unfinished.contains(&id) {
            let (record, field) = (self.store.name_of(id), self.store.text(name));
            let error = Diagnostic::error(
                span,
                format!("`{record}.{field}` is used while `{record}` is being defined"),
            );
            return Err(error.help(format!("write just `{field}`")).into());
        }
        let value = self.store[id].field(name).map(|field| &field.value);
        Ok(value.filter(|value| value.is_concrete()).cloned())
    }

    fn fold(&mut self, call: &Call<'_>) -> Folded {
        use Operator::*;
        let first = &call.operands[0];
        match call.operator {
            Add | Sub | Mul | Div | And | Or | Xor | Shl | Sra | Srl => arithmetic(call),
            Not => Ok(first.as_int().and_then(|number| truth(number == 0))),
            LogTwo => match first.as_int() {
                Some(number @ ..=0) => fail(call.span, format!("{number} has no logarithm")),
                number => Ok(number.map(|number| Term::Int(number.ilog2().into()))),
            },
            Eq | Ne | Lt | Le | Gt | Ge => Ok(compare(call).map(Term::Bit)),
            If => {
                Ok(first.as_int().map(|test| call.operands[if test != 0 { 1 } else { 2 }].clone()))
            }
            Cond => self.cond(call),
            Cast => self.explicit_cast(call),
            IsA => Ok(self.is_a(first, call.subject).and_then(truth)),
            Exists => Ok(self.exists(call).and_then(truth)),
            Initialized => {
                Ok(if first.is_concrete() { truth(*first != Term::Unset) } else { None })
            }
            Size => Ok(length(first).map(|length| Term::Int(length as i64))),
            Empty => Ok(length(first).and_then(|length| truth(length == 0))),
            Foreach | Filter | Foldl => match self.comprehension(call)? {
                // The body was evaluated as if early, so lookups in it may still be waiting.
                Some(result) if call.stage == Stage::Final => {
                    self.settled(&result, call.span).map(Some)
                }
                result => Ok(result),
            },
            Head | Tail | ListConcat | ListFlatten | ListRemove | ListSplat | Range | Element
            | Slice | Through => self.list_operator(call),
            Find | Instances | Interleave | Match | Repr | StrConcat | Subst | Substr | ToLower
            | ToUpper => self.string_operator(call),
            Con | Dag | GetDagArg | GetDagName | GetDagOp | GetDagOpName | SetDagArg
            | SetDagName | SetDagOp | SetDagOpName => self.dag_operator(call),
        }
    }

    fn cond(&mut self, call: &Call<'_>) -> Folded {
        for [test, value] in call.operands.as_chunks().0 {
            match test.as_int() {
                None => return Ok(None),
                Some(0) => {}
                Some(_) => {
                    let converted = self.convert(value, call.ty, call.span)?;
                    return Ok(converted.or_else(|| Some(value.clone())));
                }
            }
        }
        fail(call.span, "no condition of this `!cond` is true")
    }

    /// The record called `name`, unless a user's may hide it before the final stage.
    fn settled_def(&self, name: &str, stage: Stage) -> Option<RecordId> {
        self.store
            .def_named(name)
            .filter(|&id| stage == Stage::Final || !self.store.is_contested(id))
    }

    fn explicit_cast(&mut self, call: &Call<'_>) -> Folded {
        let (value, store) = (&call.operands[0], &self.store);
        match (value, call.ty, value.as_int()) {
            (Term::Def(id), Type::String, _) => Ok(Some(store[*id].name.clone())),
            (_, Type::String, Some(number)) => {
                self.string(&number.to_string(), Quoting::Plain, call.span).map(Some)
            }
            (Term::String(name, _), Type::Record(_), _) => match self
                .settled_def(name, call.stage)
                .map(Term::Def)
            {
                Some(def) if store.is_subtype(&store.type_of(&def), call.ty) => Ok(Some(def)),
                Some(_) => fail(
                    call.span,
                    format!("`{name}` does not derive from `{}`", store.print_type(call.ty)),
                ),
                None if call.stage == Stage::Early => Ok(None),
                None => Err(Diagnostic::error(call.span, format!("there is no record `{name}`"))
                    .did_you_mean(name, store.names_of(store.defs()))
                    .into()),
            },
            _ => self.convert(value, call.ty, call.span),
        }
    }

    fn is_a(&self, value: &Term, wanted: &Type) -> Option<bool> {
        let ty = self.store.type_of(value);
        if self.store.is_subtype(&ty, wanted) {
            return Some(true);
        }
        // A variable may yet stand for a record of a more derived class.
        let may_change = ty.is_record() && wanted.is_record() && !value.is_concrete();
        (!may_change && *value != Term::Unset).then_some(false)
    }

    fn exists(&self, call: &Call<'_>) -> Option<bool> {
        match self.settled_def(call.operands[0].as_str()?, call.stage) {
            Some(id) => self.is_a(&Term::Def(id), call.subject),
            None => (call.stage == Stage::Final).then_some(false),
        }
    }
}

fn length(term: &Term) -> Option<usize> {
    match term {
        Term::String(text, _) => Some(text.len()),
        Term::List(list) => Some(list.items.len()),
        Term::Dag(dag) => Some(dag.items.len() - 1),
        _ => None,
    }
}

fn arithmetic(call: &Call<'_>) -> Folded {
    let (Some(left), Some(right)) = (call.operands[0].as_int(), call.operands[1].as_int()) else {
        return Ok(None);
    };
    Ok(Some(Term::Int(match call.operator {
        Operator::Add => left.wrapping_add(right),
        Operator::Sub => left.wrapping_sub(right),
        Operator::Mul => left.wrapping_mul(right),
        Operator::Div => match left.checked_div(right) {
            Some(quotient) => quotient,
            None => return fail(call.span, format!("cannot divide {left} by {right}")),
        },
        Operator::And => left & right,
        Operator::Or => left | right,
        Operator::Xor => left ^ right,
        _ if !(0..64).contains(&right) => {
            return fail(
                call.span,
                format!("cannot shift by {right}: the count must be from 0 to 63"),
            );
        }
        Operator::Shl => left << right,
        Operator::Sra => left >> right,
        _ => (left.cast_unsigned() >> right).cast_signed(),
    })))
}

pub(super) fn order(left: &Term, right: &Term) -> Option<std::cmp::Ordering> {
    match (left, right) {
        (Term::String(left, _), Term::String(right, _)) => Some(left.cmp(right)),
        (Term::Def(left), Term::Def(right)) => Some(left.cmp(right)),
        _ => Some(left.as_int()?.cmp(&right.as_int()?)),
    }
}

fn compare(call: &Call<'_>) -> Option<bool> {
    let order = order(&call.operands[0], &call.operands[1])?;
    Some(match call.operator {
        Operator::Eq => order.is_eq(),
        Operator::Ne => order.is_ne(),
        Operator::Lt => order.is_lt(),
        Operator::Le => order.is_le(),
        Operator::Gt => order.is_gt(),
        _ => order.is_ge(),
    })
}
