//! Terms as SMT-LIB, in the logic of bit vectors.

use std::fmt::Write;

use crate::semantics::primitive::Primitive;
use crate::semantics::term::{Kind, Term, Terms};

pub(super) fn name(term: Term) -> String {
    format!("t{}", term.0)
}

/// Commands that assert that the one bit of `condition` is set, and the terms that they leave free:
/// variables, float arithmetic, and each that `is_hidden`.
pub(super) fn assertion(
    terms: &Terms,
    condition: Term,
    is_hidden: impl Fn(Term) -> bool,
) -> (String, Vec<Term>) {
    let is_free = |term: Term| {
        matches!(terms[term].kind, Kind::Variable(_) | Kind::Float(_)) || is_hidden(term)
    };
    let (free, bound): (Vec<_>, Vec<_>) =
        terms.parts(&[condition], is_free).into_iter().partition(|&term| is_free(term));
    let mut text = String::new();
    for &term in &free {
        let _ = writeln!(text, "(declare-const {} (_ BitVec {}))", name(term), terms.width(term));
    }
    text += "(assert\n";
    for &term in &bound {
        let _ = writeln!(text, "(let (({} {}))", name(term), expression(terms, term));
    }
    (format!("{text}(= {} #b1){})\n", name(condition), ")".repeat(bound.len())), free)
}

fn expression(terms: &Terms, term: Term) -> String {
    use Primitive::*;
    let (node, width) = (&terms[term], terms.width(term));
    let primitive = match node.kind {
        Kind::Constant(value) => return format!("(_ bv{value} {width})"),
        Kind::Variable(_) | Kind::Float(_) => unreachable!("these are free"),
        Kind::Apply(primitive) => primitive,
    };
    let names: Vec<_> = node.operands.iter().map(|&operand| name(operand)).collect();
    let call = |function: &str| format!("({function} {})", names.join(" "));
    let test = |function| format!("(ite {} #b1 #b0)", call(function));
    match primitive {
        Add => call("bvadd"),
        Sub => call("bvsub"),
        Mul => call("bvmul"),
        Div => call("bvudiv"),
        And => call("bvand"),
        Or => call("bvor"),
        Xor => call("bvxor"),
        Shl => call("bvshl"),
        Lshr => call("bvlshr"),
        Ashr => call("bvashr"),
        Eq => test("="),
        Ult => test("bvult"),
        Slt => test("bvslt"),
        If => format!("(ite (= {} #b1) {} {})", names[0], names[1], names[2]),
        Concat => call("concat"),
        Extract(low) => call(&format!("(_ extract {} {low})", low + width - 1)),
        SignExtend => call(&format!("(_ sign_extend {})", width - terms.width(node.operands[0]))),
    }
}

/// The bit vector in the answer to a `get-value` of one term.
pub(super) fn value(answer: &str) -> Option<u128> {
    let (literal, _) = answer.split_once('#')?.1.split_once(')')?;
    let (base, digits) = literal.split_at_checked(1)?;
    u128::from_str_radix(digits, if base == "x" { 16 } else { 2 }).ok()
}
