//! A plain reading of RFC 9669, without calls, that shares nothing with the compiler.

const STACK: u64 = 0x7000_0000_0000;
const MEMORY: u64 = 0x3000;

struct Memory<'a> {
    stack: [u8; 512],
    given: &'a mut [u8],
}

impl Memory<'_> {
    fn at(&mut self, address: u64, size: usize) -> Option<&mut [u8]> {
        let (start, bytes) = if address >= STACK {
            (STACK, &mut self.stack[..])
        } else {
            (MEMORY, &mut *self.given)
        };
        bytes.get_mut(address.checked_sub(start)? as usize..)?.get_mut(..size)
    }

    fn load(&mut self, address: u64, size: usize) -> Option<u64> {
        Some(self.at(address, size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn store(&mut self, address: u64, size: usize, value: u64) -> Option<()> {
        self.at(address, size)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Some(())
    }
}

fn unsigned(value: u64, bits: u32) -> u64 {
    value << (64 - bits) >> (64 - bits)
}

fn signed(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

/// Returns `r0`, or `None` after an access out of bounds.
pub fn run(program: &[u8], memory: &mut [u8]) -> Option<u64> {
    let slots = program.as_chunks::<8>().0;
    let immediate_of = |slot: &[u8; 8]| (i64::from_le_bytes(*slot) >> 32) as u64;
    let mut r = [0; 11];
    (r[1], r[2], r[10]) = (MEMORY, memory.len() as u64, STACK + 512);
    let mut memory = Memory { stack: [0; 512], given: memory };
    let mut pc = 0;
    loop {
        let slot = &slots[pc];
        pc += 1;
        let (opcode, dst, src) = (slot[0], usize::from(slot[1] & 15), usize::from(slot[1] >> 4));
        let (offset, immediate) = (i16::from_le_bytes([slot[2], slot[3]]), immediate_of(slot));
        let bits = if opcode & 1 == 0 { 32 } else { 64 };
        let operand = if opcode & 8 != 0 { r[src] } else { immediate };
        let (a, b) = (unsigned(r[dst], bits), unsigned(operand, bits));
        let (signed_a, signed_b) = (signed(a, bits), signed(b, bits));
        let size = [4, 2, 1, 8][usize::from(opcode >> 3 & 3)];
        let address = r[if opcode & 7 == 1 { src } else { dst }].wrapping_add(offset as u64);
        match (opcode & 7, opcode >> 4) {
            (0, _) => {
                r[dst] = immediate_of(&slots[pc]) << 32 | unsigned(immediate, 32);
                pc += 1;
            }
            (1, 8..) => r[dst] = signed(memory.load(address, size)?, 8 * size as u32) as u64,
            (1, _) => r[dst] = memory.load(address, size)?,
            (2, _) => memory.store(address, size, immediate)?,
            (3, ..=7) => memory.store(address, size, r[src])?,
            (3, _) => {
                let old = memory.load(address, size)?;
                let new = match immediate >> 4 {
                    0x0 => old.wrapping_add(r[src]),
                    0x4 => old | r[src],
                    0x5 => old & r[src],
                    0xa => old ^ r[src],
                    0xf if old != unsigned(r[0], 8 * size as u32) => old,
                    _ => r[src],
                };
                memory.store(address, size, new)?;
                if immediate & 1 != 0 {
                    r[if immediate == 0xf1 { 0 } else { src }] = old;
                }
            }
            (4 | 7, 0xd) if opcode == 0xd4 => r[dst] = unsigned(r[dst], immediate as u32),
            (4 | 7, 0xd) => r[dst] = r[dst].swap_bytes() >> (64 - immediate),
            (4 | 7, code) => {
                let result = match (code, offset) {
                    (0x0, _) => a.wrapping_add(b),
                    (0x1, _) => a.wrapping_sub(b),
                    (0x2, _) => a.wrapping_mul(b),
                    (0x3, _) if b == 0 => 0,
                    (0x3, 0) => a / b,
                    (0x3, _) => signed_a.wrapping_div(signed_b) as u64,
                    (0x4, _) => a | b,
                    (0x5, _) => a & b,
                    (0x6, _) => a << (b % u64::from(bits)),
                    (0x7, _) => a >> (b % u64::from(bits)),
                    (0x8, _) => a.wrapping_neg(),
                    (0x9, _) if b == 0 => a,
                    (0x9, 0) => a % b,
                    (0x9, _) => signed_a.wrapping_rem(signed_b) as u64,
                    (0xa, _) => a ^ b,
                    (0xb, 0) => b,
                    (0xb, _) => signed(b, offset as u32) as u64,
                    _ => (signed_a >> (b % u64::from(bits))) as u64,
                };
                r[dst] = unsigned(result, bits);
            }
            (_, 0x9) => return Some(r[0]),
            (_, code) => {
                let taken = match code {
                    0x0 => true,
                    0x1 => a == b,
                    0x2 => a > b,
                    0x3 => a >= b,
                    0x4 => a & b != 0,
                    0x5 => a != b,
                    0x6 => signed_a > signed_b,
                    0x7 => signed_a >= signed_b,
                    0xa => a < b,
                    0xb => a <= b,
                    0xc => signed_a < signed_b,
                    _ => signed_a <= signed_b,
                };
                if taken {
                    pc = pc.wrapping_add_signed(offset.into());
                }
            }
        }
    }
}
