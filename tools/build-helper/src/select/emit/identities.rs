//! Writes the identities, in the forms that the library's `tables::identities` describes.

use std::fmt::Write;

use super::names::operation_for;
use super::{Pool, Tables};
use crate::Diagnostic;
use crate::isa::Condition;
use crate::select::Spec;
use crate::select::formula::{self, WIDTH};
use crate::select::identity::{Identity, InnerType, Operand, Piece, Slot, Wanted};
use crate::select::legalize::{Action, Kind, rows_of};
use crate::select::operation::Type;
use crate::select::tree::Tree;

/// The generated look-ups, in the order in which the builder asks them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    AnyOperands,
    ConstantFirst,
    ConstantSecond,
}

impl Lookup {
    fn of(spec: &Spec<'_>, rule: &Identity<'_>) -> Lookup {
        let is_constant = |n| rule.source.wanted_in(Slot::Root(n)).is_constant();
        match spec.operations.all[rule.source.op].operands.len() {
            _ if is_constant(0) => Lookup::ConstantFirst,
            1 => Lookup::ConstantSecond,
            2 if is_constant(1) => Lookup::ConstantSecond,
            _ => Lookup::AnyOperands,
        }
    }

    /// The operand that is `Draft::constant`.
    fn constant(self) -> Option<Slot> {
        match self {
            Lookup::AnyOperands => None,
            Lookup::ConstantFirst => Some(Slot::Root(0)),
            Lookup::ConstantSecond => Some(Slot::Root(1)),
        }
    }
}

/// Identities that differ only in their inner operation and their result's share a case.
struct Case {
    lookup: Lookup,
    root: usize,
    /// It goes in a later `match` than those whose result it can work on.
    stage: usize,
    /// The inner operation and the result's, of each.
    operations: Vec<(Option<usize>, Option<usize>)>,
    tests: Vec<String>,
    /// What it does besides changing the operation.
    action: String,
    /// Whether later identities then see the draft.
    goes_on: bool,
}

fn reference(slot: Slot) -> &'static str {
    match slot {
        Slot::Root(0) => "*it.first",
        Slot::Root(1) => "*it.second",
        Slot::Root(_) => "*it.third",
        Slot::Inner(0) => "it.inner.operation().first()",
        Slot::Inner(_) => "it.inner.operation().second()",
    }
}

/// The variable for an operand's constant or bound.
fn variable(slot: Slot) -> String {
    match slot {
        Slot::Root(n) => format!("root{n}"),
        Slot::Inner(n) => format!("inner{n}"),
    }
}

/// Where `rule` applies.
fn targets(
    spec: &Spec<'_>,
    rule: &Identity<'_>,
    actions: &[Action<'_>],
) -> Result<Condition, Diagnostic> {
    let asked = spec.condition(rule.record)?;
    let Some(op) = rule.result.filter(|_| rule.record.bit("OnlyIfLegal").unwrap_or(false)) else {
        return Ok(asked);
    };
    let Some(ty) = rule.source.only_on else {
        return Err(rule
            .record
            .error("with `OnlyIfLegal`, an operand must have a type, as in `i32:$x`"));
    };
    let legal = rows_of(actions, op).iter().filter(|row| row.ty == ty && row.kind == Kind::Legal);
    Ok(asked.and(&legal.fold(Condition::never(), |any, row| any.or(&row.condition))))
}

/// The place in `SHORTCUTS` for `rule` and what goes there, if it is that simple.
fn shortcut(rule: &Identity<'_>) -> Option<(String, &'static str)> {
    let (source, [a, b]) = (&rule.source, &rule.source.operands[..]) else { return None };
    let (place, operand) = match (&a.wanted, &b.wanted) {
        (Wanted::Anything, Wanted::Anything) if a.name == b.name => ("SAME".to_owned(), a),
        (Wanted::Anything, Wanted::Exactly(k @ -1..=1)) => (format!("second_is({k}).unwrap()"), a),
        (Wanted::Exactly(k @ -1..=1), Wanted::Anything) => (format!("first_is({k}).unwrap()"), b),
        _ => return None,
    };
    let answer = match rule.pieces[..] {
        [Piece::In(slot)] if slot == operand.slot => "OPERAND",
        [Piece::Computed(Tree::Constant { value: 0, .. })] => "ZERO",
        [Piece::Computed(Tree::Constant { value: 1, .. })] => "ZERO + 1",
        _ => return None,
    };
    let is_plain = source.inner.is_none() && source.only_on.is_none() && rule.result.is_none();
    (is_plain && formula::always_holds(&rule.condition)).then_some((place, answer))
}

impl Case {
    fn of(spec: &Spec<'_>, rule: &Identity<'_>, predicate: usize) -> Result<Case, Diagnostic> {
        let source = &rule.source;
        let mut case = Case {
            lookup: Lookup::of(spec, rule),
            root: source.op,
            stage: 0,
            operations: vec![(source.inner, rule.result)],
            tests: Vec::new(),
            action: String::new(),
            goes_on: false,
        };
        if predicate != 0 {
            case.tests.push(format!("it.predicates.hold(Predicate({predicate}))"));
        }
        case.test_types(rule);
        if source.inner.is_some() && rule.record.bit("OnlyIfInnerDies")? {
            case.tests.push("it.inner_dies()".to_owned());
        }
        source.operands.iter().for_each(|operand| case.test_operand(rule, operand));

        let named = |name: &str| match source.named(name) {
            None => (name == WIDTH).then(|| "it.width()".to_owned()),
            Some(operand) => (operand.wanted != Wanted::Anything).then(|| variable(operand.slot)),
        };
        let rust = |tree| formula::rust(spec, rule.record, tree, &named);
        case.tests.push(format!("{} != 0", rust(&rule.condition)?));
        let mut pieces = Vec::new();
        for piece in &rule.pieces {
            pieces.push(match piece {
                Piece::In(slot) if source.wanted_in(*slot).is_constant() => Err(variable(*slot)),
                Piece::In(slot) => Ok(reference(*slot).to_owned()),
                Piece::Computed(tree) => Err(rust(tree)?),
            });
        }
        case.act(rule, &pieces, spec.operations.all[source.op].operands.len() > 2)?;
        Ok(case)
    }

    /// Each of `pieces` is Rust for a reference, or else for a number.
    fn act(
        &mut self,
        rule: &Identity<'_>,
        pieces: &[Result<String, String>],
        has_third: bool,
    ) -> Result<(), Diagnostic> {
        let first = match (rule.result, &pieces[0], &rule.pieces[0]) {
            (_, _, Piece::Computed(Tree::Constant { value: small @ -2048..2048, .. })) => {
                format!("Ref::new(small({small}).into())")
            }
            (_, Ok(reference), _) => reference.clone(),
            (None, Err(number), _) => {
                self.action = format!("return Some(Found::Number({number}));");
                return Ok(());
            }
            (_, _, &Piece::In(slot)) if Some(slot) != Lookup::ConstantSecond.constant() => {
                reference(slot).to_owned()
            }
            _ => {
                return Err(rule.record.error("the result's first operand cannot be this constant").note(
                    "it can be a number of 12 bits, or a constant from the source other than its second",
                ));
            }
        };
        if rule.result.is_none() {
            self.action = format!("return Some(Found::Value({first}));");
            return Ok(());
        }
        let second = pieces.get(1).cloned().unwrap_or(Err("0".to_owned()));
        let (Ok(value) | Err(value)) = &second;
        self.action = format!("let (first, second) = ({first}, {value}); ");
        if rule.inner_type == InnerType::Kept {
            self.action += "if cfg!(feature = \"rv64\") { *it.ty = it.inner.ty(); } ";
        }
        if has_third {
            self.action += "*it.third = Ref::ZERO; ";
        }
        let stays =
            |n| matches!(rule.pieces.get(n), Some(&Piece::In(slot)) if slot == Slot::Root(n));
        self.action += match second {
            Err(_) if stays(1) && self.lookup == Lookup::ConstantSecond => "",
            Err(_) => "it.set_constant(second); ",
            Ok(_) => "(*it.second, it.is_constant_new) = (second, false); ",
        };
        self.goes_on = self.lookup != Lookup::AnyOperands && pieces[0].is_ok() && second.is_err();
        if !stays(0) {
            self.action += "*it.first = first; ";
            if self.goes_on && self.lookup == Lookup::ConstantSecond {
                self.action += "it.look_at_first(); ";
            }
        }
        match (self.goes_on, self.lookup) {
            (false, _) => self.action += " return Some(Found::Rewritten);",
            (true, Lookup::ConstantFirst) => self.action += " return None;",
            (true, _) => {}
        }
        Ok(())
    }

    fn test_types(&mut self, rule: &Identity<'_>) {
        let mut tests =
            Vec::from_iter(rule.source.only_on.map(|ty| format!("*it.ty == Type::{ty:?}")));
        if rule.source.inner.is_some()
            && (!tests.is_empty() || rule.inner_type == InnerType::SameAsRoot)
        {
            tests.push("it.inner.ty() == *it.ty".to_owned());
        }
        // Without RV64, only operations on `i32` come here.
        let otherwise = rule.source.only_on != Some(Type::I64);
        if !tests.is_empty() {
            let tests = tests.join(" && ");
            self.tests.push(format!(
                "(if cfg!(feature = \"rv64\") {{ {tests} }} else {{ {otherwise} }})"
            ));
        }
    }

    fn test_operand(&mut self, rule: &Identity<'_>, operand: &Operand<'_>) {
        let (slot, value) = (operand.slot, variable(operand.slot));
        let constant = match self.lookup.constant() == Some(slot) {
            true => format!("let {value} = it.constant"),
            false => format!("let Some({value}) = it.records.word({})", reference(slot)),
        };
        match &operand.wanted {
            Wanted::Anything => {}
            Wanted::Bounded => self.tests.push(format!("let Some({value}) = it.bound()")),
            Wanted::Constant => self.tests.push(constant),
            Wanted::Exactly(number) => {
                self.tests.extend([constant, format!("{value} == {number}")])
            }
            Wanted::Among(leaf) => self.tests.extend([
                constant,
                format!("i32::try_from({value}).is_ok_and(|value| {})", leaf.rust()),
            ]),
        }
        let first = operand.name.and_then(|name| rule.source.named(name));
        if let Some(first) = first.filter(|first| first.slot != slot) {
            // The root's operands come first, and the reference of its constant may be out of date.
            self.tests.push(match self.lookup.constant() == Some(first.slot) {
                true => format!("it.records.word({}) == Some(it.constant)", reference(slot)),
                false => format!("{} == {}", reference(first.slot), reference(slot)),
            });
        }
    }

    /// Takes in `next`, if they can share.
    fn absorb(&mut self, next: &Case) -> bool {
        let pair = next.operations[0];
        let goes_with = |other: &(Option<usize>, Option<usize>)| {
            other.0 != pair.0 && [other.0, other.1, pair.0, pair.1].iter().all(Option::is_some)
        };
        let shares = (self.lookup, &self.tests, &self.action)
            == (next.lookup, &next.tests, &next.action)
            && self.operations.iter().all(goes_with);
        self.operations.extend(shares.then_some(pair));
        shares
    }

    fn text(&self) -> String {
        let (inner, op) = match self.operations[..] {
            [(inner, result)] => (
                inner.map(|inner| format!("it.inner.is(Op::numbered({inner}))")),
                result.filter(|&op| op != self.root).map(|op| format!("Op::numbered({op})")),
            ),
            _ => {
                let pairs: Vec<_> = self
                    .operations
                    .iter()
                    .filter_map(|&(inner, result)| inner.zip(result))
                    .collect();
                let inner: Vec<_> = pairs.iter().map(|pair| pair.0.to_string()).collect();
                let op = operation_for("it.inner_number()", &pairs, "0");
                (
                    Some(format!("matches!(it.inner_number(), {})", inner.join(" | "))),
                    Some(format!("Op::numbered(({op}) as u32)")),
                )
            }
        };
        let tests: Vec<_> = inner.iter().chain(&self.tests).map(String::as_str).collect();
        let op = op.map_or(String::new(), |op| format!("*it.op = {op}; "));
        format!("if {} {{ {op}{} }}", tests.join(" && "), self.action)
    }
}

/// The function `name`, which tries the `cases` of one look-up.
fn function(name: &str, cases: &[&Case]) -> String {
    let mut body = String::new();
    for stage in 0..=cases.iter().map(|case| case.stage).max().unwrap_or(0) {
        let mut cases: Vec<_> = cases.iter().filter(|case| case.stage == stage).collect();
        cases.sort_by_key(|case| case.root);
        // Operations with the same cases share an arm.
        let mut arms: Vec<(String, String)> = Vec::new();
        for own in cases.chunk_by(|a, b| a.root == b.root) {
            let texts: Vec<_> = own.iter().map(|case| case.text()).collect();
            let text = texts.join("\n            else ");
            match arms.iter_mut().find(|arm| arm.1 == text) {
                Some((roots, _)) => _ = write!(roots, " | {}", own[0].root),
                None => arms.push((own[0].root.to_string(), text)),
            }
        }
        let arms: String =
            arms.iter().map(|(roots, text)| format!("        {roots} => {text},\n")).collect();
        let _ = write!(body, "    match it.op.number() {{\n{arms}        _ => {{}}\n    }}\n");
    }
    format!(
        "
#[inline(always)]
#[allow(irrefutable_let_patterns)]
pub(in crate::compiler) fn {name}(it: &mut Draft<'_>) -> Option<Found> {{
    type Int = Word;
{body}    None
}}
"
    )
}

impl Tables {
    pub(super) fn identities(
        &mut self,
        spec: &Spec<'_>,
        identities: &[Identity<'_>],
        actions: &[Action<'_>],
    ) -> Result<String, Diagnostic> {
        let (mut shortcuts, mut cases) = (Pool::default(), Vec::<Case>::new());
        for rule in identities {
            let targets = targets(spec, rule, actions)?;
            if !spec.isa.is_possible(&targets) {
                // A rule that this build leaves out is checked all the same.
                Case::of(spec, rule, 0)?;
                continue;
            }
            let (root, predicate) = (rule.source.op, self.predicate(spec, &targets));
            if let Some((place, answer)) = shortcut(rule).filter(|_| predicate == 0) {
                shortcuts.0.resize(shortcuts.0.len().max(root + 1), "0".to_owned());
                if shortcuts.0[root].contains(&place) {
                    return Err(rule
                        .record
                        .error("this identity can never apply: an earlier one has its source"));
                }
                let _ = write!(shortcuts.0[root], " | Shortcut::{place}.gives(Shortcut::{answer})");
                continue;
            }
            let mut case = Case::of(spec, rule, predicate)?;
            if cases
                .iter_mut()
                .rfind(|other| other.root == root)
                .is_some_and(|last| last.absorb(&case))
            {
                continue;
            }
            for earlier in cases.iter().filter(|earlier| earlier.lookup == case.lookup) {
                let feeds = earlier.goes_on
                    && case.lookup == Lookup::ConstantSecond
                    && earlier.operations.iter().any(|pair| pair.1 == Some(root));
                if feeds || earlier.root == root {
                    case.stage = case.stage.max(earlier.stage + usize::from(feeds));
                }
            }
            cases.push(case);
        }
        let functions = [
            (Lookup::AnyOperands, "identities_of_any_operands"),
            (Lookup::ConstantFirst, "identities_of_constant_first"),
            (Lookup::ConstantSecond, "identities_of_constant_second"),
        ]
        .map(|(lookup, name)| {
            function(name, &Vec::from_iter(cases.iter().filter(|case| case.lookup == lookup)))
        });
        Ok(shortcuts.table("SHORTCUTS", "u16") + &functions.concat())
    }
}
