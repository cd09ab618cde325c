//! One function as it is generated: its locals, its open blocks, and how much may still be added.
//!
//! Methods give instructions as text, in the order in which they run.

use super::declarations::GLOBALS_OF_EACH_TYPE;
use super::mix::Mix;
use super::{Function, Plan, USE_FUEL, join, pick, statements};
use fastrand::Rng;
use rvjit::Type;

const LOCAL_COUNTS: [usize; 12] = [2, 2, 4, 4, 8, 8, 20, 20, 40, 80, 250, 500];
const BUDGETS: [u32; 7] = [10, 25, 60, 60, 200, 600, 1500];
const LEAF_BUDGET: u32 = 8;
const STATEMENTS_PER_MIX: u32 = 12;
/// Locals that only hold addresses, and those that count the loops at each level of nesting.
const POINTERS: [&str; 3] = ["$p", "$q", "$r"];
pub const COUNTERS: [&str; 3] = ["$i", "$j", "$k"];
/// Where a function stores its locals at the end, to keep them alive and have them compared.
const LOCALS_ADDRESS: usize = 400;
const LOCALS_BYTES: usize = 512;

pub struct Body<'a> {
    pub rng: Rng,
    pub mix: Mix,
    pub plan: &'a Plan,
    pub callees: &'a [Function],
    /// What a branch to each open block takes, or `None` if it would bypass a loop's counter.
    pub labels: Vec<Option<Vec<Type>>>,
    pub open_loops: usize,
    /// Leaves have none.
    pub pointers: &'static [&'static str],
    locals: Vec<Type>,
    /// The locals in use, which drift so that hundreds have short lives.
    working_set: std::ops::Range<usize>,
    /// How many more forms there may be, in all and within each other.
    budget: u32,
    depth: u32,
}

impl<'a> Body<'a> {
    pub fn new(plan: &'a Plan, callees: &'a [Function], rng: &mut Rng) -> Self {
        Self {
            plan,
            callees,
            labels: Vec::new(),
            open_loops: 0,
            pointers: &POINTERS[..rng.usize(1..=POINTERS.len())],
            locals: Vec::new(),
            working_set: 0..pick(rng, &[4, 8, 16, 40]),
            mix: Mix::random(rng),
            budget: pick(rng, &BUDGETS),
            depth: rng.u32(3..8),
            rng: rng.fork(),
        }
    }

    /// A function that is short and straight enough to be inlined.
    pub fn leaf(mut self, function: &Function) -> String {
        self.mix = Mix::for_leaf();
        (self.pointers, self.budget, self.depth) = (&[], LEAF_BUDGET, 2);
        let locals = self.declare(function, 2);
        let (statements, results) = (self.statements(), self.values(&function.signature.results));
        format!("(func ${} {locals} {USE_FUEL} {statements} {results})", function.name)
    }

    pub fn function(mut self, function: &Function) -> String {
        let Function { name, signature, is_exported } = function;
        let export = if *is_exported { format!(r#"(export "{name}")"#) } else { String::new() };
        let count = self.pick(&LOCAL_COUNTS);
        let mut parts = vec![self.declare(function, count)];
        parts.extend(POINTERS.iter().chain(&COUNTERS).map(|it| format!("(local {it} i32)")));
        parts.push(USE_FUEL.into());
        parts.extend(
            self.pointers.iter().map(|it| format!("{} local.set {it}", self.low_address())),
        );
        while self.budget > 0 {
            parts.push(self.statement());
            if self.one_in(STATEMENTS_PER_MIX) {
                self.mix = Mix::random(&mut self.rng);
            }
        }
        // Otherwise many functions would never run.
        if let Some(previous) = self.callees.len().checked_sub(1).filter(|_| !self.one_in(4)) {
            parts.push(statements::call_and_consume(&mut self, previous));
        }
        let share_stored = self.pick(&[0.0, 0.25, 1.0]);
        for (index, ty) in self.locals.iter().enumerate().filter(|_| self.rng.f32() < share_stored)
        {
            let address = LOCALS_ADDRESS + index * 8 % LOCALS_BYTES;
            parts.push(format!("i32.const {address} local.get {index} {ty}.store"));
        }
        parts.push(if self.one_in(4) { self.leave() } else { self.values(&signature.results) });
        format!("(func ${name} {export} {})", parts.join("\n"))
    }

    fn declare(&mut self, Function { signature, .. }: &Function, most_locals: usize) -> String {
        let locals = self.types(most_locals);
        self.locals = [&signature.params[..], &locals].concat();
        self.labels.push(Some(signature.results.clone()));
        format!("{signature} (local {})", join(locals))
    }

    /// What `form` gives one level further in, if there is room for it.
    pub fn nested(&mut self, form: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        (self.budget, self.depth) = (self.budget.checked_sub(1)?, self.depth.checked_sub(1)?);
        let text = form(self);
        self.depth += 1;
        text
    }

    pub fn value(&mut self, ty: Type) -> String {
        let form = pick(&mut self.rng, &self.mix.values);
        let text = if self.one_in(2) { self.nested(|body| form(body, ty)) } else { None };
        text.unwrap_or_else(|| self.plain_value(ty))
    }

    pub fn statement(&mut self) -> String {
        let form = pick(&mut self.rng, &self.mix.statements);
        self.nested(form).unwrap_or_default()
    }

    pub fn statements(&mut self) -> String {
        join((0..self.rng.u8(..5)).map(|_| self.statement()))
    }

    pub fn local(&mut self, ty: Type) -> Option<usize> {
        if self.working_set.end < self.locals.len() && self.one_in(4) {
            self.working_set = self.working_set.start + 1..self.working_set.end + 1;
        }
        let among = if self.one_in(40) { 0..self.locals.len() } else { self.working_set.clone() };
        self.rng.choice(among.filter(|&it| self.locals.get(it) == Some(&ty)).collect::<Vec<_>>())
    }

    pub fn global(&mut self, ty: Type) -> String {
        format!("${ty}_{}", self.rng.usize(..GLOBALS_OF_EACH_TYPE))
    }

    /// The counter of an open loop.
    pub fn counter(&mut self) -> Option<&'static str> {
        self.rng.choice(&COUNTERS[..self.open_loops]).copied()
    }

    pub fn ty(&mut self) -> Type {
        self.pick(self.plan.types)
    }

    pub fn types(&mut self, most: usize) -> Vec<Type> {
        self.plan.types(most, &mut self.rng)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn takes_risk(&mut self) -> bool {
        self.rng.f32() < self.plan.risk
    }
}
