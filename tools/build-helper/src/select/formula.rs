//! The conditions and the computed values of identities and fact rules, as Rust.

use super::Spec;
use super::tree::Tree;
use crate::Diagnostic;
use crate::tablegen::Record;

/// The name that stands for the number of bits in the operation's type.
pub(crate) const WIDTH: &str = "width";

/// Each operation that a formula may use, on operands `@0` to `@2` of the signed type `Int`.
const FUNCTIONS: [(&str, &str); 20] = [
    ("add", "Int::wrapping_add(@0, @1)"),
    ("sub", "Int::wrapping_sub(@0, @1)"),
    ("mul", "Int::wrapping_mul(@0, @1)"),
    ("neg", "Int::wrapping_neg(@0)"),
    ("not", "(!@0)"),
    ("and", "(@0 & @1)"),
    ("or", "(@0 | @1)"),
    ("xor", "(@0 ^ @1)"),
    ("shl", "Int::wrapping_shl(@0, @1 as u32)"),
    ("shr_s", "Int::wrapping_shr(@0, @1 as u32)"),
    ("shr_u", "(Unsigned::wrapping_shr(@0 as Unsigned, @1 as u32) as Int)"),
    ("min_u", "(Unsigned::min(@0 as Unsigned, @1 as Unsigned) as Int)"),
    ("max_u", "(Unsigned::max(@0 as Unsigned, @1 as Unsigned) as Int)"),
    ("eq", "Int::from(@0 == @1)"),
    ("ne", "Int::from(@0 != @1)"),
    ("lt_s", "Int::from(@0 < @1)"),
    ("ge_s", "Int::from(@0 >= @1)"),
    ("lt_u", "Int::from((@0 as Unsigned) < (@1 as Unsigned))"),
    ("ge_u", "Int::from((@0 as Unsigned) >= (@1 as Unsigned))"),
    ("choose", "(if @0 != 0 { @1 } else { @2 })"),
];

/// Rust that computes `formula`. `named` gives that for each name that it may use.
pub(crate) fn rust(
    spec: &Spec<'_>,
    owner: Record<'_>,
    formula: &Tree<'_>,
    named: &dyn Fn(&str) -> Option<String>,
) -> Result<String, Diagnostic> {
    match formula.without_casts() {
        Tree::Leaf { name, .. } => named(name).ok_or_else(|| {
            owner.error(format!("the builder knows nothing of `${name}` here")).help(
                "a formula can use `$width`, and operands that are constants or a `bounded_value`",
            )
        }),
        Tree::Constant { value, .. } => Ok(format!("({value}i64 as Int)")),
        Tree::Apply { op, operands, .. }
            if let Some((_, template)) =
                FUNCTIONS.iter().find(|function| function.0 == spec.operations.name(*op)) =>
        {
            operands.iter().enumerate().try_fold((*template).to_owned(), |text, (n, operand)| {
                Ok(text.replace(&format!("@{n}"), &rust(spec, owner, operand, named)?))
            })
        }
        _ => Err(owner.error("this cannot be computed while compiling").note(format!(
            "a formula may use {}",
            FUNCTIONS.map(|function| function.0).join(", ")
        ))),
    }
}

/// Whether `condition` is the one that a rule has unless it says otherwise.
pub(crate) fn always_holds(condition: &Tree<'_>) -> bool {
    matches!(condition.without_casts(), Tree::Constant { value: 1, .. })
}
