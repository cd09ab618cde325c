//! Fills the blocks of a random control flow with random statements.

use super::flow::{Exit, Flow};
use super::memory::Window;
use super::scope::{Generator, Scope, int};
use crate::Profile;
use fastrand::Rng;
use rvjit::{Binary, Condition, Type};
use rvjit_ir::*;

/// What is settled about a function before its body is made.
pub struct Plan<'a> {
    pub module: &'a Module,
    pub profile: &'a Profile,
    pub index: usize,
    pub is_entry: bool,
    /// The functions that it may call.
    pub callees: Vec<usize>,
    /// How many of the first firmware functions it may call.
    pub callable_firmware: usize,
    /// The list, if calls link roots.
    pub root_list: Option<Operand>,
    pub types: &'a [Type],
    pub sandbox: Option<Sandbox>,
}

/// Adds some statements.
type Maker = fn(&mut Generator);

/// Each kind of statement, with the weight that it has in the functions that use it at all.
const MAKERS: &[(usize, Maker)] = &[
    (12, |g| g.common_binary()),
    (12, |g| g.any_binary()),
    (8, |g| g.any_unary()),
    (3, |g| g.any_compare()),
    (4, |g| g.any_select()),
    (8, |g| g.chain()),
    (3, |g| g.any_mul_add()),
    (3, |g| g.any_rounded_conversion()),
    (4, |g| g.repeat()),
    (8, |g| g.copy()),
    (4, |g| g.shuffle_variables()),
    (6, |g| g.any_load()),
    (6, |g| g.any_store()),
    (2, |g| g.derive_window()),
    (1, |g| g.any_atomic()),
    (2, |g| g.checked_accesses()),
    (1, |g| g.any_trap()),
    (3, |g| g.any_call()),
    (3, |g| g.any_call()),
    (6, |g| g.any_builtin()),
    (1, |g| g.hold_many_values()),
    (1, |g| g.oddity()),
    (6, |g| g.guard()),
    (1, |g| g.conditional_tail_call()),
    (3, |g| g.update_pinned()),
    (2, |g| g.with_roots(Generator::any_call)),
    (1, |g| g.any_try_call()),
    (1, |g| g.maybe_raise()),
    (1, |g| g.any_patchable()),
];

/// The counters that make every loop end.
struct Counters {
    loops: Vec<VariableId>,
    /// How many times a branch that closes no counted loop has gone back.
    back_edges: VariableId,
}

pub fn generate(plan: Plan, mut rng: Rng) -> Function {
    let flow = Flow::random(&mut rng);
    let mut makers: Vec<Maker> = vec![MAKERS[0].1];
    for &(weight, maker) in MAKERS {
        makers
            .extend(std::iter::repeat_n(maker, weight * [0, 0, 0, 1, 1, 1, 1, 4][rng.usize(..8)]));
    }
    if plan.sandbox.is_some() {
        let share = makers.len() / [2, 4, 16][rng.usize(..3)] + 1;
        makers.extend(std::iter::repeat_n::<Maker>(|g| g.sandboxed_access(), 2 * share));
        makers.extend(std::iter::repeat_n::<Maker>(|g| g.change_sandbox(), share));
        makers.extend(std::iter::repeat_n::<Maker>(|g| g.counted_sweep(), rng.usize(..=share)));
    }
    let mut function = plan.module.functions[plan.index].clone();
    function.labels = vec![None; flow.exits.len()];
    let coldness = [0, 0, 1, 3][rng.usize(..4)];
    function.cold_labels =
        (0..flow.exits.len()).filter(|_| rng.u8(..8) < coldness).map(LabelId).collect();
    let counters = Counters {
        loops: flow.loop_depths.iter().map(|_| function.new_variable(Type::I32)).collect(),
        back_edges: function.new_variable(Type::I32),
    };
    let variable_share = [2, 5, 8, 14][rng.usize(..4)];
    let mut g = Generator {
        outputs: rng.usize(..64),
        plan,
        rng,
        function,
        scope: Scope::default(),
        variables: Vec::new(),
        unread: Vec::new(),
        variable_share,
        guest_pointers: Vec::new(),
        has_side_exits: false,
    };
    let most_statements = g.pick(&[1, 2, 4, 8, 24]).min(1 + 60 / flow.exits.len());
    g.prologue();

    let (labelled, dominators) = (flow.labelled(), flow.dominators());
    let mut scopes: Vec<Scope> = Vec::new();
    for (block, exit) in flow.exits.iter().enumerate() {
        // The latest dominator above already holds what the earlier ones added, or most of it.
        if let Some(dominator) = dominators[block][..block].iter().rposition(|&dominates| dominates)
        {
            g.scope = scopes[dominator].clone();
        }
        if labelled[block] || g.function.cold_labels.contains(&LabelId(block)) {
            g.effect(Operation::Bind(LabelId(block)));
        }
        for _ in 0..g.rng.usize(..=most_statements) {
            g.pick(&makers)(&mut g);
        }
        g.show_unread();
        g.exit(block, exit, &flow, &counters);
        scopes.push(g.scope.clone());
    }
    g.function
}

impl Generator<'_> {
    fn prologue(&mut self) {
        let params = self.function.prototype.params.clone();
        let params: Vec<_> =
            params.into_iter().map(|ty| (self.function.new_value(ty), ty)).collect();
        self.scope
            .values
            .extend(params.iter().filter(|(_, ty)| *ty != Type::Ptr).map(|(id, _)| id));
        self.unread = self.scope.values.clone();
        self.enter_sandbox();
        self.maybe_handle_side_exits();
        if self.one_in(10) {
            self.effect(Operation::CheckStack);
        }
        for (register, ty) in self.plan.profile.pinned() {
            let variable = self.function.new_variable(ty);
            self.function.variables[variable.0].pinned = Some(register);
            if self.plan.is_entry {
                let first = self.literal(ty);
                self.set(variable, Operation::Copy(first));
            }
            self.variables.push(variable);
        }
        let count = if self.one_in(40) {
            self.rng.usize(60..140)
        } else {
            self.pick(&[0, 1, 2, 3, 4, 6, 8, 12, 16, 30])
        };
        for _ in 0..count {
            let ty = self.any_type();
            let variable = self.function.new_variable(ty);
            // The rest read zero until they are set.
            if !self.one_in(6) {
                let first =
                    if self.rng.bool() { self.fresh(ty) } else { self.operand_or_literal(ty) };
                self.set(variable, Operation::Copy(first));
            }
            self.variables.push(variable);
        }
        self.open_windows();
        for (id, _) in params.into_iter().filter(|(_, ty)| *ty == Type::Ptr) {
            self.scope.windows.push(Window {
                pointer: Operand::Value(id),
                start: 0,
                in_frame: false,
            });
        }
    }

    /// Gives most values of the block an effect that the test can see.
    fn show_unread(&mut self) {
        for id in std::mem::take(&mut self.unread) {
            let (value, ty) = (Operand::Value(id), self.function.values[id.0].ty);
            match (self.rng.u8(..8), self.variable(ty)) {
                (0, _) => {}
                (1..=3, Some(sum)) if matches!(ty, Type::I32 | Type::I64) => {
                    self.set(sum, Operation::Binary(Binary::Add, Operand::Variable(sum), value));
                }
                _ => self.output(value),
            }
        }
    }

    /// More live values than there are registers.
    fn hold_many_values(&mut self) {
        let held: Vec<_> = (0..self.pick(&[6, 12, 20, 36]))
            .map(|_| {
                let ty = self.any_type();
                self.fresh(ty)
            })
            .collect();
        self.any_store();
        self.pick(&[
            Self::any_call,
            Self::any_binary,
            Self::any_select,
            Self::any_load,
            Self::any_atomic,
        ])(self);
        for value in held {
            match value {
                Operand::Value(id) if self.rng.bool() => self.unread.push(id),
                _ => self.output(value),
            }
        }
    }

    /// The statements that are costly, or of little interest.
    fn oddity(&mut self) {
        match self.rng.u8(..8) {
            0 => self.padding(),
            1..=4 => self.recursive_call(),
            _ => {
                let position = self.rng.u32(..1000);
                self.effect(Operation::Position(position));
            }
        }
    }

    fn exit(&mut self, block: usize, exit: &Exit, flow: &Flow, counters: &Counters) {
        match *exit {
            Exit::FallThrough => {}
            Exit::Jump(target) if flow.computed[block] => {
                self.jump_to(int(0), &[], LabelId(target))
            }
            Exit::Jump(target) => self.effect(Operation::Jump(LabelId(target))),
            Exit::Branch(target) if target <= block => {
                let allowed = self.may_go_back(counters);
                self.effect(Operation::Branch(When::If, allowed, LabelId(target)));
            }
            Exit::Branch(target) => {
                let (when, condition) = (self.pick(&[When::If, When::Unless]), self.condition());
                self.effect(Operation::Branch(when, condition, LabelId(target)));
            }
            Exit::Switch(ref targets) => {
                let mut cases: Vec<_> = targets.iter().copied().map(LabelId).collect();
                let mut index = self.operand(Type::I32);
                if !self.one_in(6) {
                    index = self.binary(Binary::RemU, index, int(cases.len() as i32 + 1));
                }
                if targets.iter().any(|&target| target <= block) {
                    let allowed = self.may_go_back(counters);
                    index = self.step(Type::I32, Operation::Select(allowed, index, int(-1)));
                }
                let default = cases.pop().expect("a switch has a default");
                if flow.computed[block] {
                    self.jump_to(index, &cases, default);
                } else {
                    self.effect(Operation::Switch(index, cases, default));
                }
            }
            Exit::EnterLoop(id) => {
                let mut trips = int(self.rng.i32(1..=if flow.loop_depths[id] < 3 { 4 } else { 1 }));
                if flow.loop_depths[id] < 8 && self.one_in(3) {
                    let any = self.operand(Type::I32);
                    trips = self.binary(Binary::And, any, int(2));
                }
                self.set(counters.loops[id], Operation::Copy(trips));
            }
            Exit::Repeat(id, target) | Exit::LeaveLoop(id, target) => {
                let counter = Operand::Variable(counters.loops[id]);
                let before = self.step(Type::I32, Operation::Copy(counter));
                self.set(counters.loops[id], Operation::Binary(Binary::Sub, counter, int(1)));
                let (when, tested) =
                    if target <= block { (When::If, counter) } else { (When::Unless, before) };
                let more = self.compare(Condition::GtS, tested, int(0));
                self.effect(Operation::Branch(when, more, LabelId(target)));
            }
            Exit::Leave => {
                let share = self.pick(&[2, 8, 8]);
                for variable in self.variables.clone() {
                    if self.rng.u8(..8) < share {
                        self.output(Operand::Variable(variable));
                    }
                }
                self.leave();
            }
        }
    }

    fn may_go_back(&mut self, counters: &Counters) -> Operand {
        let count = Operand::Variable(counters.back_edges);
        self.set(counters.back_edges, Operation::Binary(Binary::Add, count, int(1)));
        let most = int(self.rng.i32(2..7));
        self.compare(Condition::LtU, count, most)
    }
}
