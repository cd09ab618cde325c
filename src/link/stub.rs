//! A stub is a jump that can be pointed somewhere else. One with nowhere to go holds zeros, which
//! no core executes.

use super::Totals;
use crate::abi::SCRATCH;
use crate::asm::word;
use crate::memory::Lent;
use crate::{Address, Reg};

const NEAR_BYTES: usize = 4;
const FAR_BYTES: usize = 8;

/// The size of a stub that reaches all of a code memory.
pub(crate) fn stub_bytes(capacity: usize) -> usize {
    if capacity <= word::JUMP_REACH as usize { NEAR_BYTES } else { FAR_BYTES }
}

pub(crate) fn point_stub(memory: &mut Lent<'_>, totals: &Totals, stub: Address, to: Address) {
    let distance = to.get().wrapping_sub(stub.get()) as i32;
    let words = if totals.stub_bytes == NEAR_BYTES {
        [word::jal(Reg::ZERO, distance), 0]
    } else {
        let (upper, lower) = (word::high_part(distance), word::low_part(distance));
        [word::auipc(SCRATCH, upper), word::jalr(Reg::ZERO, lower, SCRATCH)]
    };
    write(memory, totals, stub, words);
}

pub(crate) fn clear_stub(memory: &mut Lent<'_>, totals: &Totals, stub: Address) {
    write(memory, totals, stub, [0; 2]);
}

fn write(memory: &mut Lent<'_>, totals: &Totals, stub: Address, words: [u32; 2]) {
    let bytes = words.map(u32::to_le_bytes);
    memory.patch(stub, bytes.as_flattened().get(..totals.stub_bytes).unwrap_or_default());
}
