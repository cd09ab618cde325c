//! Decides one goal, by the cheapest means that will do.

use std::collections::HashMap;

use super::goal::Goal;
use super::solver::{Answer, Solver};
use crate::Diagnostic;
use crate::semantics::primitive::Primitive;
use crate::semantics::term::{Kind, Term, Terms};

/// How many sets of values are tried on a goal before the solver is asked.
const SAMPLES: usize = 48;
/// The cases of one goal are shared out among this many questions.
const MOST_QUESTIONS: usize = 32;

pub(super) enum Verdict {
    Holds,
    /// With these values of the variables.
    Fails(Vec<u128>),
    /// What it assumes cannot hold.
    Vacuous,
    Unknown,
}

/// Without `may_prove`, it only looks for a counterexample among some values.
pub(super) fn decide(
    goal: &mut Goal<'_>,
    solver: &mut Solver,
    may_prove: bool,
) -> Result<Verdict, Diagnostic> {
    let (terms, assumed) = (&mut goal.terms, goal.assumed);
    let holds = terms.all(goal.claims.iter().map(|claim| claim.holds));
    let broken = terms.not(holds);
    let fails = terms.all([assumed, broken]);
    let is_evident = terms.as_constant(fails) == Some(0);

    let mut random = fastrand::Rng::with_seed(0);
    let mut can_apply = false;
    for _ in 0..SAMPLES {
        let values: Vec<_> =
            terms.variables.iter().map(|&it| sample(&mut random, terms.width(it))).collect();
        let results = terms.evaluate(&values);
        can_apply |= results[assumed.0].0 != 0;
        if results[fails.0].0 != 0 {
            return Ok(Verdict::Fails(values));
        } else if can_apply && is_evident {
            break;
        }
    }
    if !can_apply {
        match solver.satisfy(terms, assumed, |_| false)? {
            Answer::Never => return Ok(Verdict::Vacuous),
            Answer::Unknown => return Ok(Verdict::Unknown),
            Answer::With(values) if terms.evaluate(&values)[fails.0].0 != 0 => {
                return Ok(Verdict::Fails(values));
            }
            Answer::With(_) => {}
        }
    }
    if is_evident {
        return Ok(Verdict::Holds);
    } else if !may_prove {
        return Ok(Verdict::Unknown);
    }

    for question in questions(goal, solver, fails)? {
        match search(&mut goal.terms, solver, question, fails)? {
            Verdict::Holds => {}
            other => return Ok(other),
        }
    }
    Ok(Verdict::Holds)
}

/// Conditions of which one holds whenever `fails` does. If the goal has cases, the solver need not
/// multiply or divide by a variable in them.
fn questions(
    goal: &mut Goal<'_>,
    solver: &mut Solver,
    fails: Term,
) -> Result<Vec<Term>, Diagnostic> {
    let (terms, Some((variable, values))) = (&mut goal.terms, &goal.cases) else {
        return Ok(vec![fails]);
    };
    let listed: Vec<_> =
        values.iter().map(|&value| terms.constant(value.into(), terms.width(*variable))).collect();
    let tests: Vec<_> =
        listed.iter().map(|&value| terms.binary(Primitive::Eq, *variable, value)).collect();
    let is_listed = any(terms, &tests);
    let is_other = terms.not(is_listed);
    let has_other = terms.all([goal.assumed, is_other]);
    if listed.is_empty() || !matches!(solver.satisfy(terms, has_other, |_| false)?, Answer::Never) {
        return Ok(vec![fails]);
    }
    let parts = terms.parts(&[fails], |_| false);
    let cases = listed.iter().zip(tests).map(|(&value, test)| {
        let conditions = [test, substitute(terms, &parts, *variable, value)];
        terms.all(conditions)
    });
    let cases: Vec<_> = cases.collect();
    Ok(cases.chunks(cases.len().div_ceil(MOST_QUESTIONS)).map(|some| any(terms, some)).collect())
}

/// Asks for values that satisfy `question`. They count only if they do make the goal fail.
fn search(
    terms: &mut Terms,
    solver: &mut Solver,
    question: Term,
    fails: Term,
) -> Result<Verdict, Diagnostic> {
    // What holds for any value in place of each product and quotient holds for the true ones.
    let mut hard = terms.parts(&[question], |_| false);
    hard.retain(|&term| {
        matches!(terms[term].kind, Kind::Apply(Primitive::Mul | Primitive::Div))
            && terms.as_constant(terms[term].operands[1]).is_none()
    });
    let ranges: Vec<_> = hard.iter().filter_map(|&term| range_of_product(terms, term)).collect();
    let in_ranges = terms.all(ranges.into_iter().chain([question]));
    let attempts = [(in_ranges, &hard[..]), (question, &[])];
    for (question, hidden) in attempts.into_iter().skip(hard.is_empty().into()) {
        match solver.satisfy(terms, question, |term| hidden.contains(&term))? {
            Answer::Never => return Ok(Verdict::Holds),
            Answer::With(values) if terms.evaluate(&values)[fails.0].0 != 0 => {
                return Ok(Verdict::Fails(values));
            }
            Answer::With(_) | Answer::Unknown => {}
        }
    }
    Ok(Verdict::Unknown)
}

/// If `product` has room for that of two sign-extended factors: that it is between the least factor
/// times the greatest, and the least times the least.
fn range_of_product(terms: &mut Terms, product: Term) -> Option<Term> {
    let node = &terms[product];
    let [a, b] = [0, 1].map(|n| &terms[node.operands[n]]).map(|factor| {
        (factor.kind == Kind::Apply(Primitive::SignExtend)).then(|| terms.width(factor.operands[0]))
    });
    let bits = a.filter(|&bits| {
        a == b && 2 * bits <= node.width && node.kind == Kind::Apply(Primitive::Mul)
    })?;
    let least = -1i128 << (bits - 1);
    let is_below = terms.with_number(Primitive::Slt, product, least * !least);
    let highest = terms.constant(least * least, terms.width(product));
    let is_above = terms.binary(Primitive::Slt, highest, product);
    let is_outside = any(terms, &[is_below, is_above]);
    Some(terms.not(is_outside))
}

fn any(terms: &mut Terms, conditions: &[Term]) -> Term {
    let start = terms.constant(0, 1);
    conditions.iter().fold(start, |any, &one| terms.binary(Primitive::Or, any, one))
}

/// The last of `parts`, with `value` for `variable`. A shift left by what is then a constant becomes
/// a product, since the solver can add up multiples of one number. A product by a power of two
/// becomes a shift, since the solver would subtract it by multiplying by its negation.
fn substitute(terms: &mut Terms, parts: &[Term], variable: Term, value: Term) -> Term {
    let mut changed = HashMap::from([(variable, value)]);
    let mut last = value;
    for &part in parts {
        let node = terms[part].clone();
        let operands: Vec<_> =
            node.operands.iter().map(|it| *changed.get(it).unwrap_or(it)).collect();
        last = match (node.kind, operands.get(1).and_then(|&amount| terms.as_constant(amount))) {
            _ if operands == node.operands => *changed.get(&part).unwrap_or(&part),
            (Kind::Apply(Primitive::Shl), Some(amount @ ..127)) => {
                terms.with_number(Primitive::Mul, operands[0], 1 << amount)
            }
            (Kind::Apply(Primitive::Mul), _)
                if let Some(at) = operands
                    .iter()
                    .position(|&it| terms.as_constant(it).is_some_and(u128::is_power_of_two)) =>
            {
                let amount = terms.as_constant(operands[at]).map_or(0, u128::ilog2);
                terms.with_number(Primitive::Shl, operands[1 - at], amount.into())
            }
            (kind, _) => terms.make(kind, node.width, &operands),
        };
        changed.insert(part, last);
    }
    last
}

/// Mostly the values at which things go wrong: small ones, and those near a power of two.
fn sample(random: &mut fastrand::Rng, width: u32) -> u128 {
    let near =
        |random: &mut fastrand::Rng, middle: u128| middle.wrapping_add_signed(random.i128(-1..=1));
    match random.u8(..6) {
        0 => near(random, 0),
        1 => near(random, 1 << (width - 1)),
        2 => random.u128(..34),
        3 => {
            let power = 1 << random.u32(..width);
            near(random, power)
        }
        _ => random.u128(..),
    }
}
