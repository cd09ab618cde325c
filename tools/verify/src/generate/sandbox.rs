//! Accesses in a sandbox: at its edges, at every alignment, and through pointers that step in loops.

use super::scope::{Generator, int};
use fastrand::Rng;
use rvjit::{Access, Binary, Type};
use rvjit_ir::*;

const GUEST: usize = 2;
/// It holds the sandbox's size, and then addresses that the compiler can know nothing about.
const SIZE: usize = 3;
const ADDRESS_COUNT: i32 = 16;
const CODE: u8 = 77;

/// Gives `module` the data of a sandbox.
pub fn random(rng: &mut Rng, module: &mut Module) -> Sandbox {
    let bytes: u32 = [300, 4096, 4096, 8192, 8192, 24_576][rng.usize(..6)];
    let most = bytes + [0, 0, 64, 4096][rng.usize(..4)];
    let edginess = [0, 2, 2, 5][rng.usize(..4)];
    let addresses = (0..ADDRESS_COUNT).map(|_| match rng.u8(..16) {
        choice if choice >= edginess => rng.u32(16..50) * 4,
        _ => match rng.u8(..10) {
            0 => (rng.u32(1..7) * [1, 4, 4][rng.usize(..3)]).wrapping_neg(),
            1..=3 => bytes - rng.u32(0..20) * 4,
            4 => most - rng.u32(0..80),
            5 => bytes.saturating_sub(2048) + rng.u32(0..8) * 4,
            _ => rng.u32(64..200),
        },
    });
    let words = [bytes].into_iter().chain(addresses).flat_map(u32::to_le_bytes).collect();
    module.data.push(Data { name: "guest".into(), bytes: (0..most).map(|_| rng.u8(..)).collect() });
    module.data.push(Data { name: "size".into(), bytes: words });
    let data = |index| Operand::Symbol(Symbol::Data(index));
    Sandbox { data: data(GUEST), bytes, code: CODE, size: (most != bytes).then_some(data(SIZE)) }
}

fn word_of_size(index: i32) -> Place {
    Place { offset: 4 * index, aligned: true, ..Place::new(Operand::Symbol(Symbol::Data(SIZE))) }
}

impl Generator<'_> {
    pub fn enter_sandbox(&mut self) {
        let Some(sandbox) = self.plan.sandbox else { return };
        self.effect(Operation::UseSandbox(sandbox));
        for _ in 0..self.rng.u8(1..4) {
            let (pointer, address) =
                (self.function.new_variable(Type::I32), self.unknown_address());
            self.set(pointer, Operation::Copy(address));
            self.guest_pointers.push(pointer);
        }
    }

    /// Its present size, which the compiler does not know.
    pub fn sandbox_size(&mut self) -> Operand {
        self.private(Type::I32, Operation::Load(Type::I32, Access::Whole, word_of_size(0)))
    }

    fn unknown_address(&mut self) -> Operand {
        let place = word_of_size(self.rng.i32(1..=ADDRESS_COUNT));
        self.step(Type::I32, Operation::Load(Type::I32, Access::Whole, place))
    }

    pub fn guest_pointer(&mut self) -> VariableId {
        self.guest_pointers[self.rng.usize(..self.guest_pointers.len())]
    }

    fn guest_address(&mut self, sandbox: &Sandbox) -> Operand {
        let (pointer, any) = (Operand::Variable(self.guest_pointer()), self.operand(Type::I32));
        match self.rng.u8(..16) {
            0 => int(self.pick(&[
                0,
                1,
                8,
                250,
                sandbox.bytes as i32 - 8,
                sandbox.bytes as i32 - 130,
            ])),
            1 | 2 => {
                let (mask, start) = (
                    self.pick(&[0x3c, 0x3e, 0x3f]),
                    self.pick(&[0, 2, 100, sandbox.bytes as i32 - 72]),
                );
                let index = self.binary(Binary::And, any, int(mask));
                self.binary(Binary::Add, index, int(start))
            }
            3 => {
                let mask = self.pick(&[0xc, 0xc, 0xe, 3]);
                let index = self.binary(Binary::And, any, int(mask));
                self.binary(Binary::Add, pointer, index)
            }
            4..=6 => {
                let step = self.pick(&[
                    4,
                    8,
                    24,
                    1,
                    2,
                    -4,
                    -8,
                    if sandbox.bytes > 2000 { 1028 } else { 0 },
                ]);
                self.binary(Binary::Add, pointer, int(step))
            }
            _ => pointer,
        }
    }

    pub fn sandboxed_access(&mut self) {
        let Some(sandbox) = self.plan.sandbox else { return };
        let ty = self.any_type();
        let (access, size) = self.access(ty);
        let far = sandbox.bytes.saturating_sub(260);
        let offset = match self.rng.u8(..40) {
            0 => self.pick(&[2036, 2040, 2044, 2048, 2052, 4000, 17_000]).min(far),
            1 => far,
            2 => self.rng.u32(..20),
            3 if self.one_in(8) => self.pick(&[sandbox.bytes, 1 << 31, u32::MAX - 3]),
            4..=15 => 0,
            _ => self.rng.u32(..5) * size as u32,
        };
        let place = SandboxPlace {
            address: self.guest_address(&sandbox),
            offset,
            unaligned: self.one_in(10),
        };
        if self.one_in(8) {
            let (to, unaligned) = (self.guest_address(&sandbox), !self.one_in(4));
            let copied = self.step(
                ty,
                Operation::LoadSandboxed(ty, access, SandboxPlace { unaligned, ..place }),
            );
            let place = SandboxPlace { address: to, offset: self.rng.u32(..12), unaligned };
            self.effect(Operation::StoreSandboxed(access, place, copied));
        } else if self.rng.bool() {
            self.define(ty, Operation::LoadSandboxed(ty, access, place));
        } else {
            let value = self.operand_or_literal(ty);
            self.effect(Operation::StoreSandboxed(access, place, value));
        }
    }

    /// Moves a pointer, or makes the sandbox grow.
    pub fn change_sandbox(&mut self) {
        let Some(sandbox) = self.plan.sandbox else { return };
        let pointer = self.guest_pointer();
        let source = match self.rng.u8(..12) {
            0 if sandbox.size.is_some() => {
                let most = int(self.plan.module.data[GUEST].bytes.len() as i32);
                self.effect(Operation::Store(Access::Whole, word_of_size(0), most));
                return self.effect(Operation::RefreshSandbox);
            }
            1 => Operation::Copy(self.unknown_address()),
            2 => Operation::Copy(Operand::Variable(self.guest_pointer())),
            3 => {
                let (old, between) = (
                    self.step(Type::I32, Operation::Copy(Operand::Variable(pointer))),
                    self.pick(&[64, 66, 67]),
                );
                self.set(pointer, Operation::Copy(int(between)));
                Operation::Binary(Binary::Add, old, int(4))
            }
            _ => {
                let from = if self.one_in(6) { self.guest_pointer() } else { pointer };
                Operation::Binary(
                    Binary::Add,
                    Operand::Variable(from),
                    int(self.pick(&[4, 4, 4, 8, -4, 2, 1])),
                )
            }
        };
        self.set(pointer, source);
    }
}
