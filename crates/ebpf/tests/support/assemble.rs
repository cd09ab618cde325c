//! Just enough of an assembler to write tests with.

pub type Slot = [u8; 8];

pub const EXIT: Slot = slot(0x95, 0, 0, 0, 0);

pub const ADD: u8 = 0x00;
pub const SUB: u8 = 0x10;
pub const MUL: u8 = 0x20;
pub const AND: u8 = 0x50;
pub const MOV: u8 = 0xb0;

pub const fn slot(opcode: u8, destination: u8, source: u8, offset: i16, immediate: i32) -> Slot {
    let ([o0, o1], [i0, i1, i2, i3]) = (offset.to_le_bytes(), immediate.to_le_bytes());
    [opcode, source << 4 | destination, o0, o1, i0, i1, i2, i3]
}

/// A 64-bit operation with an immediate.
pub fn imm(operation: u8, to: u8, immediate: i32) -> Slot {
    slot(operation | 0x07, to, 0, 0, immediate)
}

/// A 64-bit operation between registers.
pub fn reg(operation: u8, to: u8, from: u8) -> Slot {
    slot(operation | 0x0f, to, from, 0, 0)
}

pub fn constant(to: u8, value: u64) -> [Slot; 2] {
    [slot(0x18, to, 0, 0, value as i32), slot(0, 0, 0, 0, (value >> 32) as i32)]
}

pub fn size_bits(bytes: u8) -> u8 {
    [0x10, 0x08, 0x00, 0x18][bytes.ilog2() as usize]
}

pub fn load(bytes: u8, to: u8, base: u8, offset: i16) -> Slot {
    slot(0x61 | size_bits(bytes), to, base, offset, 0)
}

pub fn store(bytes: u8, base: u8, offset: i16, from: u8) -> Slot {
    slot(0x63 | size_bits(bytes), base, from, offset, 0)
}
