//! Random functions that are mostly control flow: many edges, early returns and few operations.
//! The general generator's blocks are too long to make such shapes often.
//!
//! `RVJIT_SEEDS` says how many to run.

use fastrand::Rng;
use rvjit_verify::{Case, Finding, Profile, Verdict, check};
use std::fmt::Write;

/// How many arguments `many` takes, which puts some on the stack.
const MANY: usize = 12;

struct Writer {
    rng: Rng,
    text: String,
    values: usize,
    params: usize,
    /// The variables are all `i32`.
    variables: usize,
    /// The block after the last stores the variables, and the one after that only returns.
    blocks: usize,
}

macro_rules! line {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($writer.text, "{line}").unwrap()
    }};
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn variable(&mut self) -> String {
        format!("$v{}", self.rng.usize(..self.variables))
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => self.pick(&["70000", "123456", "-99999", "5", "21"]).into(),
            1 | 2 => format!("%p{}", self.rng.usize(..self.params)),
            _ => self.variable(),
        }
    }

    fn operands(&mut self, count: usize) -> String {
        (0..count).map(|_| self.operand()).collect::<Vec<_>>().join(", ")
    }

    fn value(&mut self, operation: String) -> String {
        self.values += 1;
        line!(self, "%t{} = {operation}", self.values);
        format!("%t{}", self.values)
    }

    fn condition(&mut self) -> String {
        let operation = format!("lt_u {}, {}", self.variable(), self.operand());
        self.value(operation)
    }

    /// A function whose result depends on each of its arguments.
    fn callee(&mut self, name: &str, params: usize) {
        let convention = if name == "many" && self.one_in(3) { "preserve_most" } else { "c" };
        line!(self, "function {name}({}) -> i32 convention {convention} {{", parameters(params));
        let mut mixed = self.value("add %p0, 1".into());
        for param in 1..params {
            let doubled = self.value(format!("shl {mixed}, 1"));
            mixed = self.value(format!("xor {doubled}, %p{param}"));
        }
        line!(self, "return {mixed}\n}}");
    }

    fn statement(&mut self, may_call: bool) {
        let (to, other) = (self.variable(), self.variable());
        match self.rng.u8(..12) {
            0 | 1 => line!(self, "{to} = {}", self.operand()),
            2 => {
                let old = self.value(to.clone());
                line!(self, "{to} = {other}\n{other} = {old}");
            }
            3 | 4 if may_call => line!(self, "{to} = call one({})", self.operand()),
            5 if may_call => line!(self, "{to} = call many({})", self.operands(MANY)),
            6 => line!(self, "{to} = select {}, {other}, {}", self.condition(), self.operand()),
            7 => line!(self, "store [@memory + {}] aligned, {other}", 4 * self.rng.u8(..8)),
            8 => {
                let is_hit = self.value(format!("eq {other}, 777"));
                line!(self, "trap_if {is_hit}, {}", self.pick(&[1, 2, 8, 9]));
            }
            // Enough to put a branch over it out of reach.
            9 if self.one_in(60) => {
                for _ in 0..self.pick(&[250, 500, 1100]) {
                    line!(self, "store u8 [@memory + 33] volatile, {other}");
                }
            }
            _ => line!(self, "{to} = {} {other}, {}", self.pick(&["add", "xor"]), self.operand()),
        }
    }

    /// A label to go to from `block`. Going back takes fuel, so every function ends.
    fn target(&mut self, block: usize) -> String {
        let target = match self.rng.u8(..6) {
            0 | 1 => self.blocks + 1,
            2 | 3 => self.blocks.min(block + self.rng.usize(1..3)),
            _ => self.rng.usize(..=self.blocks),
        };
        if target <= block {
            line!(self, "$fuel = sub $fuel, 1");
            let is_out = self.value("lt_s $fuel, 0".into());
            line!(self, "branch_if {is_out}, b{}", self.blocks + 1);
        }
        format!("b{target}")
    }

    fn exit(&mut self, block: usize) {
        match self.rng.u8(..14) {
            0 => {
                let [a, b, c, default] = [(); 4].map(|()| self.target(block));
                let operation = format!("and {}, 3", self.variable());
                line!(self, "switch {}, [{a}, {b}, {c}], {default}", self.value(operation));
            }
            1 => line!(self, "jump {}", self.target(block)),
            2 | 3 => {
                let target = self.target(block);
                line!(self, "branch_if {}, b{}\njump {target}", self.condition(), block + 1);
            }
            4..=6 => {
                line!(self, "branch_if {}, b{}", self.condition(), block + 1);
                if self.one_in(3) {
                    line!(self, "tail_call same({})", self.operands(self.params));
                } else {
                    line!(self, "return {}", self.operand());
                }
            }
            _ => {
                let target = self.target(block);
                line!(self, "branch_if {}, {target}", self.condition());
            }
        }
    }

    fn main_function(&mut self) {
        line!(self, "function f({}) -> i32 {{\nvariable $fuel: i32", parameters(self.params));
        (0..self.variables).for_each(|number| line!(self, "variable $v{number}: i32"));
        if self.one_in(3) {
            let bytes = self.pick(&[8, 300, 1800, 1980, 5000]) + 4 * self.rng.u32(..24);
            line!(self, "slot &room[{bytes}] align 4\nstore [&room] aligned, 1");
        }
        if self.rng.bool() {
            line!(self, "check_stack");
        }
        line!(self, "$fuel = 40");
        for param in 0..self.params {
            line!(self, "{} = %p{param}", self.variable());
        }
        let first_call = self.rng.usize(..=self.blocks.min(5));
        for block in 0..self.blocks {
            line!(self, "b{block}:");
            (0..self.rng.u8(..5)).for_each(|_| self.statement(block >= first_call));
            self.exit(block);
        }
        line!(self, "b{}:", self.blocks);
        for number in 0..self.variables {
            if !self.one_in(4) {
                line!(self, "store [@memory + {}] aligned, $v{number}", 64 + 4 * number);
            }
        }
        line!(self, "b{}:\nreturn $v0\n}}", self.blocks + 1);
    }
}

fn parameters(count: usize) -> String {
    (0..count).map(|number| format!("%p{number}: i32")).collect::<Vec<_>>().join(", ")
}

fn case_of(seed: u64) -> Case {
    let rng = Rng::with_seed(seed);
    let mut w = Writer { rng, text: String::new(), values: 0, params: 0, variables: 0, blocks: 0 };
    w.params = w.pick(&[1, 2, 3, 4, 6]);
    w.variables = w.pick(&[2, 3, 5, 9, 14, 20, 28, 34, 70]);
    w.blocks = w.pick(&[2, 3, 4, 6, 9, 16, 40]);
    for _ in 0..4 {
        let arguments: Vec<_> = (0..w.params).map(|_| w.rng.u8(..9).to_string()).collect();
        line!(w, "; run: f({})", arguments.join(", "));
    }
    line!(w, "version 1\ndata memory[512]\nfirmware one(i32) -> i32");
    w.callee("many", MANY);
    w.callee("same", w.params);
    w.main_function();
    Case::parse("dense.ir", &w.text).unwrap_or_else(|error| panic!("seed {seed}: {error}")).0
}

#[test]
fn dense_control_flow_agrees_with_the_interpreter() {
    let seeds = std::env::var("RVJIT_SEEDS").map_or(1000, |seeds| seeds.parse().unwrap());
    let profiles = Profile::all();
    for (seed, profile) in (0..seeds).zip(profiles.iter().cycle()) {
        let case = case_of(seed);
        match check(&case, profile) {
            Verdict::Agrees(_) => {}
            Verdict::Undefined(why) => panic!("seed {seed} has no defined result: {why:?}"),
            Verdict::Fails(problem) => {
                panic!("{}", Finding { seed, profile: profile.clone(), case, problem }.shrunk())
            }
        }
    }
}
