//! Instructions that leave the operand stack as it was.

use super::body::Body;
use super::{control, join, memory};
use rvjit::Type::{self, I32};

/// Gives `None` where it does not apply.
pub type Statement = fn(&mut Body<'_>) -> Option<String>;

pub const LEAF_STATEMENTS: [Statement; 2] = [assignment, memory::store];
pub const STATEMENTS: [Statement; 12] = [
    memory::store,
    assignment,
    |body| Some(control::construct(body, &[])),
    control::sweep,
    control::branch,
    memory::bulk,
    memory::grow,
    memory::move_pointer,
    any_call,
    call_handler,
    change_handlers,
    under_operands,
];

impl Body<'_> {
    /// Takes values of these types off the operand stack.
    pub fn consume(&mut self, types: &[Type]) -> String {
        join(types.iter().rev().map(|&ty| match self.local(ty) {
            Some(local) if !self.one_in(3) => format!("local.set {local}"),
            _ if self.one_in(3) => "drop".into(),
            // Unlike an assignment, this keeps a trace of every value.
            _ if ty == I32 && self.one_in(2) => {
                "global.get $i32_1 i32.add global.set $i32_1".into()
            }
            _ => format!("global.set {}", self.global(ty)),
        }))
    }

    /// The index of a callee whose results `suit`.
    pub fn callee(&mut self, suit: impl Fn(&[Type]) -> bool) -> Option<usize> {
        let all = (0..self.callees.len()).filter(|&it| suit(&self.callees[it].signature.results));
        self.rng.choice(all.collect::<Vec<_>>())
    }
}

/// `opcode` is `call` or `return_call`.
pub fn call(body: &mut Body<'_>, index: usize, opcode: &str) -> String {
    let callee = &body.callees[index];
    let arguments = body.values(&callee.signature.params);
    match body.one_in(3) {
        true => {
            format!("{arguments} i32.const {index} {opcode}_indirect $all {}", callee.signature)
        }
        false => format!("{arguments} {opcode} ${}", callee.name),
    }
}

pub fn call_and_consume(body: &mut Body<'_>, index: usize) -> String {
    join([call(body, index, "call"), body.consume(&body.callees[index].signature.results)])
}

fn any_call(body: &mut Body<'_>) -> Option<String> {
    body.callee(|_| true).map(|index| call_and_consume(body, index))
}

fn assignment(body: &mut Body<'_>) -> Option<String> {
    let ty = body.ty();
    Some(join([body.value(ty), body.consume(&[ty])]))
}

fn under_operands(body: &mut Body<'_>) -> Option<String> {
    let most = body.pick(&[4, 4, 4, 24]);
    let types = body.types(most);
    Some(join([body.values(&types), body.statements(), body.consume(&types)]))
}

fn handler_index(body: &mut Body<'_>) -> String {
    let mask = if body.takes_risk() { 15 } else { 3 };
    if body.one_in(3) { format!("i32.const {}", body.rng.u32(..=mask)) } else { body.masked(mask) }
}

fn call_handler(body: &mut Body<'_>) -> Option<String> {
    let (argument, index, result) = (body.value(I32), handler_index(body), body.consume(&[I32]));
    Some(format!("{argument} {index} call_indirect $handlers (param i32) (result i32) {result}"))
}

fn change_handlers(body: &mut Body<'_>) -> Option<String> {
    let [to, from, count] = [(); 3].map(|()| handler_index(body));
    let element = match body.takes_risk() {
        true => "ref.null func".into(),
        false => body.pick(&["ref.func $swap".into(), format!("{from} table.get $handlers")]),
    };
    let changes = [
        format!("{to} {element} table.set $handlers"),
        format!("{to} {element} {count} table.fill $handlers"),
        format!("{to} {from} {count} table.copy $handlers $handlers"),
        format!("{to} {from} {count} table.init $handlers $spare"),
        format!("{element} {count} table.grow $handlers drop"),
    ];
    // `USE_FUEL` does not account for these.
    (!body.plan.is_metered).then(|| body.pick(&changes))
}
