//! Addresses, which are in bounds unless a risk is taken, and the instructions that use them.

use super::body::Body;
use super::pick;
use rvjit::Type::{self, I32, I64};

/// Pointers start here, so that a negative index wraps the sum and still is in bounds.
const LOW_ADDRESS: u32 = 128;
/// How far from the end a pointer stays, besides the far offset.
const END_MARGIN: u32 = 256;
/// Makes any value an aligned address in bounds.
const ALIGNED_MASK: u32 = 0xfc;
/// Filling or copying fewer bytes than this uses no fuel.
const BYTES_PER_FUEL: u32 = 32;

#[derive(Clone, Copy)]
pub enum Address {
    Pointer,
    Displaced,
    Constant,
    Computed,
    Indexed,
    Advanced,
    Swept,
}

pub const ADDRESSES: [Address; 7] = {
    use Address::*;
    [Pointer, Displaced, Constant, Computed, Indexed, Advanced, Swept]
};

impl Body<'_> {
    pub fn low_address(&mut self) -> String {
        let start = LOW_ADDRESS + self.displacement();
        match self.one_in(3) {
            true => format!("i32.const {start}"),
            false => format!("{} i32.const {start} i32.add", self.masked(60)),
        }
    }

    fn displacement(&mut self) -> u32 {
        let is_misaligned = self.rng.f32() < self.plan.misalignment_chance;
        if is_misaligned { self.rng.u32(..20) } else { self.rng.u32(..6) * 4 }
    }

    fn before_end(&mut self, bytes: u32) -> String {
        let (page, bytes) = (self.plan.page_bytes, bytes + self.displacement());
        format!("memory.size i32.const {page} i32.mul i32.const {bytes} i32.sub")
    }

    fn address(&mut self) -> String {
        if self.takes_risk() {
            let below_zero = format!("i32.const -{}", self.displacement());
            let risks = [self.value(I32), self.before_end(0), below_zero];
            return self.pick(&risks);
        }
        let Some(pointer) = self.rng.choice(self.pointers) else {
            return self.masked(ALIGNED_MASK);
        };
        let (get, bytes) = (format!("local.get {pointer}"), self.displacement());
        match (pick(&mut self.rng, &self.mix.addresses), self.counter()) {
            (Address::Swept, Some(counter)) => self.swept_address(counter),
            (Address::Pointer | Address::Swept, _) => get,
            (Address::Displaced, _) => {
                format!("{get} i32.const {bytes} i32.{}", self.pick(&["add", "add", "sub", "or"]))
            }
            (Address::Constant, _) => format!("i32.const {}", LOW_ADDRESS + bytes),
            (Address::Computed, _) => self.masked(ALIGNED_MASK | bytes),
            (Address::Indexed, _) => {
                format!("{get} {} i32.const 2 i32.shl i32.add", self.masked(7))
            }
            (Address::Advanced, _) => {
                format!("{get} {get} i32.const {} i32.add local.set {pointer}", bytes as i32 - 8)
            }
        }
    }

    pub fn swept_address(&mut self, counter: &str) -> String {
        let scale = self.pick(&["", "", "i32.const 1 i32.shl"]);
        let pointer = format!("local.get {} i32.add", self.pick(self.pointers));
        let constant = format!("i32.const {} i32.add", LOW_ADDRESS + self.displacement());
        let base =
            self.pick(&[format!("{pointer} {constant}"), pointer, constant.clone(), constant]);
        format!("local.get {counter} {scale} {base}")
    }

    /// The opcode and immediates of a `load` or `store`.
    pub fn access(&mut self, ty: Type, verb: &str) -> String {
        let width = match ty {
            I32 => self.pick(&["", "", "8", "16"]),
            I64 => self.pick(&["", "", "8", "16", "32"]),
            _ => "",
        };
        let sign = if verb == "load" && !width.is_empty() { self.pick(&["_s", "_u"]) } else { "" };
        let near = self.displacement();
        let offset = match self.takes_risk() {
            true => {
                self.pick(&[u32::MAX - near, 1 << 31, self.plan.memory_bytes - LOW_ADDRESS - near])
            }
            false => self.pick(&[0, 0, 0, 0, near, near & !3, self.plan.far_offset + near]),
        };
        let align = if self.one_in(8) { "align=1" } else { "" };
        format!("{ty}.{verb}{width}{sign} offset={offset} {align}")
    }
}

pub fn load(body: &mut Body<'_>, ty: Type) -> Option<String> {
    Some(format!("{} {}", body.address(), body.access(ty, "load")))
}

pub fn store(body: &mut Body<'_>) -> Option<String> {
    let (address, ty) = (body.address(), body.ty());
    let value = if body.one_in(3) { load(body, ty)? } else { body.value(ty) };
    Some(format!("{address} {value} {}", body.access(ty, "store")))
}

pub fn bulk(body: &mut Body<'_>) -> Option<String> {
    let limit = if body.plan.is_metered { BYTES_PER_FUEL } else { body.pick(&[8, 32, 128]) };
    let length = match body.one_in(2) {
        true => format!("i32.const {}", body.rng.u32(..limit)),
        false => body.masked(limit - 1),
    };
    let operation = body.pick(&["copy", "copy", "fill", "init $passive"]);
    let source = if operation == "copy" { body.address() } else { body.masked(255) };
    let drop = if body.takes_risk() { "data.drop $passive" } else { "" };
    Some(format!("{} {source} {length} memory.{operation} {drop}", body.address()))
}

pub fn grow(body: &mut Body<'_>) -> Option<String> {
    let pages = body.pick(&[0u32, 4, 64, 1000]).div_ceil(body.plan.page_bytes);
    (!body.plan.is_metered)
        .then(|| format!("i32.const {pages} memory.grow {}", body.consume(&[I32])))
}

pub fn move_pointer(body: &mut Body<'_>) -> Option<String> {
    let margin = if body.takes_risk() { 16 } else { END_MARGIN + body.plan.far_offset };
    let other = format!("local.get {}", body.pick(body.pointers));
    let places = [body.low_address(), body.before_end(margin), other];
    Some(format!("{} local.set {}", body.pick(&places), body.pick(body.pointers)))
}
