//! Instructions that leave one value.

use super::body::Body;
use super::{control, join, memory, statements};
use rvjit::Type::{self, I32, I64};

/// Gives `None` where it does not apply.
pub type Value = fn(&mut Body<'_>, Type) -> Option<String>;

pub const LEAF_VALUES: [Value; 5] = [memory::load, arithmetic, tee, select, conversion];
pub const VALUES: [Value; 10] = [
    memory::load,
    arithmetic,
    tee,
    select,
    conversion,
    division,
    query,
    waiting,
    call,
    |body, ty| Some(control::construct(body, &[ty])),
];

const EDGES: [i64; 12] = [0, -1, 8, 16, 31, 32, 255, 2047, 2048, -2048, -1 << 31, 0xffff_ffff];
const INTEGER_OPERATIONS: [&str; 12] =
    ["add", "add", "sub", "mul", "and", "or", "xor", "shl", "shr_u", "shr_s", "rotl", "rotr"];
const INTEGER_COMPARISONS: [&str; 10] =
    ["eq", "ne", "lt_s", "lt_u", "gt_s", "gt_u", "le_s", "le_u", "ge_s", "ge_u"];

impl Body<'_> {
    pub fn plain_value(&mut self, ty: Type) -> String {
        match (self.counter(), self.local(ty)) {
            (Some(counter), _) if ty == I32 && self.one_in(8) => format!("local.get {counter}"),
            (_, Some(local)) if !self.one_in(4) => format!("local.get {local}"),
            _ if self.one_in(2) => format!("global.get {}", self.global(ty)),
            _ => self.constant(ty),
        }
    }

    pub fn values(&mut self, types: &[Type]) -> String {
        join(types.iter().map(|&ty| self.value(ty)))
    }

    pub fn masked(&mut self, mask: u32) -> String {
        format!("{} i32.const {mask} i32.and", self.value(I32))
    }

    pub fn condition(&mut self) -> String {
        let ty = self.ty();
        let comparisons =
            if ty.is_float() { &["eq", "ne", "lt", "ge"][..] } else { &INTEGER_COMPARISONS };
        match self.one_in(3) {
            true => self.value(I32) + self.pick(&["", " i32.eqz", " i32.const 1 i32.and"]),
            false => format!("{} {ty}.{}", self.operands(ty), self.pick(comparisons)),
        }
    }

    fn operands(&mut self, ty: Type) -> String {
        join([self.value(ty), if self.one_in(2) { self.constant(ty) } else { self.value(ty) }])
    }

    fn constant(&mut self, ty: Type) -> String {
        let (power, small) = (1i64 << self.rng.u32(..64), self.rng.i64(-2..9));
        let choices =
            [self.rng.i64(..), power, power.wrapping_sub(1), self.pick(&EDGES), small, small];
        let value = self.pick(&choices);
        format!("{ty}.const {}", if ty == I64 { value } else { (value as i32).into() })
    }
}

fn arithmetic(body: &mut Body<'_>, ty: Type) -> Option<String> {
    if !ty.is_float() {
        return Some(format!("{} {ty}.{}", body.operands(ty), body.pick(&INTEGER_OPERATIONS)));
    }
    // Integers give no NaN, whose bits could differ.
    let operands = join([I32; 2].map(|it| format!("{} {ty}.convert_i32_s", body.value(it))));
    Some(format!("{operands} {ty}.{}", body.pick(&["add", "sub", "mul", "min", "copysign"])))
}

fn division(body: &mut Body<'_>, ty: Type) -> Option<String> {
    let operands = (!ty.is_float()).then(|| body.operands(ty))?;
    let not_zero = if body.takes_risk() { String::new() } else { format!("{ty}.const 2 {ty}.or") };
    Some(format!("{operands} {not_zero} {ty}.{}", body.pick(&["div_u", "div_s", "rem_u", "rem_s"])))
}

fn conversion(body: &mut Body<'_>, to: Type) -> Option<String> {
    let (from, sign) = (body.ty(), body.pick(&["s", "u"]));
    let operation = match (from, to) {
        (I32, I32) | (I64, I64) => body.pick(&["extend8_s", "extend16_s", "clz", "popcnt"]).into(),
        (I32, I64) => format!("extend_i32_{sign}"),
        (I64, I32) => "wrap_i64".into(),
        (I32 | I64, _) => format!("convert_{from}_{sign}"),
        (_, I32 | I64) if body.takes_risk() => format!("trunc_{from}_{sign}"),
        (_, I32 | I64) => format!("trunc_sat_{from}_{sign}"),
        _ => (from == to).then(|| "neg".into())?,
    };
    Some(format!("{} {to}.{operation}", body.value(from)))
}

fn tee(body: &mut Body<'_>, ty: Type) -> Option<String> {
    let local = body.local(ty)?;
    Some(format!("{} local.tee {local}", body.value(ty)))
}

fn select(body: &mut Body<'_>, ty: Type) -> Option<String> {
    Some(format!("{} {} select", body.operands(ty), body.condition()))
}

fn query(body: &mut Body<'_>, ty: Type) -> Option<String> {
    (ty == I32).then(|| match body.one_in(2) {
        true => body.condition(),
        false => body.pick(&["memory.size", "table.size $handlers"]).into(),
    })
}

/// The statement may assign what the value was read from.
fn waiting(body: &mut Body<'_>, ty: Type) -> Option<String> {
    Some(join([body.value(ty), body.statement()]))
}

fn call(body: &mut Body<'_>, ty: Type) -> Option<String> {
    let index = body.callee(|results| results.first() == Some(&ty))?;
    let others = &body.callees[index].signature.results[1..];
    Some(join([statements::call(body, index, "call"), body.consume(others)]))
}
