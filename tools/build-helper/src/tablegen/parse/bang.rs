//! The bang operators: their operands and the types of their results.

use super::Parser;
use super::names::Scope;
use crate::source::Span;
use crate::tablegen::eval::Stage;
use crate::tablegen::failure::{Result, fail};
use crate::tablegen::operator::{Count, Operand, Operator};
use crate::tablegen::term::{ExprKind, Term};
use crate::tablegen::types::Type;

impl Operand {
    /// What the operand must be, if `ty` is not that.
    fn refuses(self, ty: &Type) -> Option<&'static str> {
        let (list, string, dag) = (ty.element().is_some(), *ty == Type::String, *ty == Type::Dag);
        let (accepted, wanted) = match self {
            Operand::Any | Operand::Binder => return None,
            Operand::Integer => (ty.is_integer(), "an integer"),
            Operand::String => (string, "a string"),
            Operand::List => (list, "a list"),
            Operand::Dag => (dag, "a dag"),
            Operand::Record => (ty.is_record(), "a record"),
            Operand::Key => (ty.is_integer() || string, "an integer or a string"),
            Operand::Sized => (string || list || dag, "a string, a list or a dag"),
            Operand::Sequence => (list || dag, "a list or a dag"),
            Operand::Bound => (ty.is_integer() || list, "an integer or a list"),
        };
        (!accepted && *ty != Type::Unset).then_some(wanted)
    }
}

impl Parser<'_> {
    /// Parses what follows the name of `operator`.
    pub(super) fn operation(
        &mut self,
        operator: Operator,
        hint: Option<&Type>,
        start: &Span,
    ) -> Result<Term> {
        let has_subject =
            operator.needs_type() || (operator == Operator::GetDagOp && self.at(b'<'));
        let subject = if has_subject { self.type_in_angles()? } else { Type::Unset };
        self.expect(b'(')?;
        let mut operands = match operator {
            Operator::Cond => self.clauses(hint)?,
            Operator::Foreach | Operator::Filter | Operator::Foldl => {
                self.in_scope(Scope::default(), |this| this.comprehension(operator, hint))?
            }
            _ => self.operands(operator, hint, start)?,
        };
        let span = self.span_from(start);
        let ty = self.result_type(operator, &operands, &subject, &span)?;
        self.fill_defaults(operator, &mut operands, &span)?;
        if operator == Operator::ListFlatten && self.type_of(&operands[0]).depth() < 2 {
            return Ok(operands.swap_remove(0));
        }
        while operator.operands().1 == Count::Chain && operands.len() > 2 {
            let last_two = operands.split_off(operands.len() - 2);
            operands.push(self.evaluator.call(operator, last_two, ty.clone(), &span)?);
        }
        // Outside a record there is no later moment at which to collect instances.
        let now = operator == Operator::Instances && self.record.is_none();
        let stage = if now { Stage::Final } else { Stage::Early };
        self.evaluator.apply(ExprKind::Operator(operator, subject), operands, ty, &span, stage)
    }

    fn operand(&mut self, operator: Operator, kind: Operand, hint: Option<&Type>) -> Result<Term> {
        let (value, span) = self.spanned_value(hint)?;
        match kind.refuses(&self.type_of(&value)) {
            Some(wanted) => fail(
                &span,
                format!("`{}` needs {wanted} here, but {}", operator.name(), self.describe(&value)),
            ),
            None => Ok(value),
        }
    }

    fn operands(
        &mut self,
        operator: Operator,
        hint: Option<&Type>,
        start: &Span,
    ) -> Result<Vec<Term>> {
        let (kinds, count) = operator.operands();
        let hint = match operator {
            Operator::If | Operator::ListConcat | Operator::ListRemove | Operator::Tail => hint,
            Operator::ListSplat => hint.and_then(Type::element),
            _ => None,
        };
        let mut kinds_left = kinds.iter().copied();
        let further = if count == Count::Chain { kinds[0] } else { Operand::Any };
        let operands = self.separated(b')', |this| {
            this.operand(operator, kinds_left.next().unwrap_or(further), hint)
        })?;
        let (least, most) = match count {
            Count::Exact => (kinds.len(), kinds.len()),
            Count::AtLeast(least) => (least, kinds.len()),
            Count::Chain => (2, usize::MAX),
        };
        if (least..=most).contains(&operands.len()) {
            return Ok(operands);
        }
        let wanted = match count {
            Count::Exact => least.to_string(),
            Count::AtLeast(_) => format!("{least} to {most}"),
            Count::Chain => format!("{least} or more"),
        };
        let noun = if most == 1 { "operand" } else { "operands" };
        fail(
            &self.span_from(start),
            format!("`{}` takes {wanted} {noun}, not {}", operator.name(), operands.len()),
        )
    }

    /// `test : value, ...)`, flattened.
    fn clauses(&mut self, hint: Option<&Type>) -> Result<Vec<Term>> {
        if self.at(b')') {
            return Err(self.expected("a condition").into());
        }
        let clauses = self.separated(b')', |this| {
            let test = this.operand(Operator::Cond, Operand::Integer, None)?;
            this.expect(b':')?;
            Ok([test, this.value(hint)?])
        })?;
        Ok(clauses.concat())
    }

    /// The operands of an operator that binds variables for its last one.
    fn comprehension(&mut self, operator: Operator, hint: Option<&Type>) -> Result<Vec<Term>> {
        let kinds = operator.operands().0;
        let mut operands = Vec::new();
        let mut names = Vec::new();
        for &kind in &kinds[..kinds.len() - 1] {
            if kind == Operand::Binder {
                names.push(self.identifier("the name of a variable")?);
                operands.push(Term::Unset);
            } else {
                operands.push(self.operand(operator, kind, None)?);
            }
            self.expect(b',')?;
        }
        let sequence = self.type_of(&operands[1]);
        let mut types = vec![sequence.element().unwrap_or(&sequence).clone()];
        let mut body_hint = hint.and_then(Type::element).cloned();
        if operator == Operator::Foldl {
            let start = self.type_of(&operands[0]);
            let untyped = start == Type::Unset || start.element() == Some(&Type::Unset);
            let total = hint.filter(|_| untyped).cloned().unwrap_or(start);
            body_hint = Some(total.clone());
            types.insert(0, total);
        } else if sequence == Type::Dag {
            // The variable stands for leaves of every type.
            types[0] = Type::Unset;
        }
        for ((&at, (name, span)), ty) in operator.binders().iter().zip(names).zip(types) {
            operands[at] = self.bind_variable(name, ty, span)?;
        }
        operands.push(self.operand(operator, kinds[kinds.len() - 1], body_hint.as_ref())?);
        self.expect(b')')?;
        Ok(operands)
    }

    fn fill_defaults(
        &mut self,
        operator: Operator,
        operands: &mut Vec<Term>,
        span: &Span,
    ) -> Result<()> {
        match (operator, operands.len()) {
            (Operator::Find, 2) => operands.push(Term::Int(0)),
            (Operator::Substr, 2) => operands.push(Term::Int(i64::MAX)),
            (Operator::Instances, 0) => operands.push(Term::string(".*")),
            (Operator::Range, 1) => {
                let mut end = operands.swap_remove(0);
                if self.type_of(&end).element().is_some() {
                    end = self.evaluator.call(Operator::Size, vec![end], Type::Int, span)?;
                }
                *operands = vec![Term::Int(0), end, Term::Int(1)];
            }
            (Operator::Range, 2) => operands.push(Term::Int(1)),
            _ => {}
        }
        Ok(())
    }

    fn result_type(
        &self,
        operator: Operator,
        operands: &[Term],
        subject: &Type,
        span: &Span,
    ) -> Result<Type> {
        use Operator::*;
        let ty = |at: usize| self.type_of(&operands[at]);
        let element = |at: usize| ty(at).element().cloned().unwrap_or(Type::Unset);
        let refuse = |wanted: &str, at: usize| {
            fail(
                span,
                format!(
                    "`{}` needs {wanted}, but {}",
                    operator.name(),
                    self.describe(&operands[at])
                ),
            )
        };
        Ok(match operator {
            Add | And | Div | Empty | Find | Initialized | IsA | LogTwo | Mul | Not | Or | Shl
            | Size | Sra | Srl | Sub | Xor => Type::Int,
            Exists | Instances | GetDagOp if !matches!(subject, Type::Record(_) | Type::Unset) => {
                return fail(
                    span,
                    format!("`{}` needs a class between `<` and `>`", operator.name()),
                );
            }
            Exists | Match => Type::Bit,
            Eq | Ne | Ge | Gt | Le | Lt => match (ty(0), ty(1)) {
                (Type::List(_) | Type::Dag, _) => return refuse("integers, strings or records", 0),
                (left, right) if left.is_integer() && right.is_integer() => Type::Bit,
                _ => self.common_type(operands, "the operands", span).map(|_| Type::Bit)?,
            },
            Interleave if Operand::Key.refuses(&element(0)).is_some() => {
                return refuse("a list of strings or integers", 0);
            }
            GetDagName | GetDagOpName | Interleave | Repr | StrConcat | Substr | ToLower
            | ToUpper => Type::String,
            Dag if Operand::String.refuses(&element(2)).is_some() => {
                return refuse("strings for names", 2);
            }
            Con | Dag | SetDagArg | SetDagName | SetDagOp | SetDagOpName => Type::Dag,
            GetDagOp if *subject == Type::Unset => Type::any_record(),
            Cast | GetDagArg | GetDagOp => subject.clone(),
            Instances => Type::list_of(subject.clone()),
            Range if operands.len() > 1 && ty(0).element().is_some() => {
                return refuse("an integer to start from", 0);
            }
            Range | Through => Type::list_of(Type::Int),
            If => self.common_type(&operands[1..], "the arms of `!if`", span)?,
            Cond => {
                self.common_type(operands.iter().skip(1).step_by(2), "the values of `!cond`", span)?
            }
            ListConcat | ListRemove => self.common_type(operands, "the lists", span)?,
            ListSplat => Type::list_of(ty(0)),
            ListFlatten if ty(0).depth() < 2 => ty(0),
            Head | Element | ListFlatten => element(0),
            Tail | Slice => ty(0),
            Subst => ty(2),
            Filter => ty(1),
            Foreach if ty(1) == Type::Dag => Type::Dag,
            Foreach => Type::list_of(ty(2)),
            Foldl if self.evaluator.store.is_convertible(&ty(4), &ty(2)) => ty(2),
            Foldl => return refuse("its last operand to have the type of its first", 4),
        })
    }
}
