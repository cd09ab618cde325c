//! A thunk that is part of the firmware. On the commonest cores it serves the commonest signatures,
//! which then cost no code memory and no compile.

use crate::{Abi, Config, Feature, Signature, TrapRecord, Type};

/// The most parameters that it passes.
const MAX_WORDS: usize = 4;

/// Whether it can call a function of `signature`, compiled under `config` for this core.
pub(super) fn serves(config: &Config, signature: &Signature<'_>) -> bool {
    cfg!(all(target_arch = "riscv32", not(target_abi = "ilp32e"))) && suits(config, signature)
}

fn suits(config: &Config, signature: &Signature<'_>) -> bool {
    let is_word = |ty: &Type| matches!(ty, Type::I32 | Type::Ptr);
    config.get_abi() == Abi::Ilp32
        && !config.target().has(Feature::F)
        && !config.has_landing_pads()
        && signature.c_signature().is_none()
        && !signature.is_in_sandbox
        && config.reserved_registers() == 0
        && signature.convention().is_none_or(|named| named == Abi::Ilp32.convention())
        && signature.params().len() <= MAX_WORDS
        && signature.results().len() <= 1
        && signature.params().iter().chain(signature.results()).all(is_word)
}

/// Does what a generated thunk does.
///
/// # Safety
///
/// `function` must be callable, with a signature that [`serves`] accepts.
#[inline]
pub(super) unsafe fn call(values: &mut [u64], record: *mut TrapRecord, function: *const u8) {
    let word = |index| values.get(index).map_or(0, |&value: &u64| value as u32);
    // SAFETY: the function ignores the argument registers that it has no parameter for.
    let result = unsafe { enter(word(0), word(1), word(2), word(3), record, function) };
    if let Some(first) = values.first_mut() {
        *first = result.into();
    }
}

/// The first four arguments and the result pass straight through. The registers to save, and those
/// in which a trap reports, come from the spec.
#[cfg(all(target_arch = "riscv32", not(target_abi = "ilp32e")))]
#[unsafe(naked)]
unsafe extern "C" fn enter(
    _: u32,
    _: u32,
    _: u32,
    _: u32,
    record: *mut TrapRecord,
    function: *const u8,
) -> u32 {
    use crate::abi::{RETURN_ADDRESS, SECOND_SCRATCH};
    use core::mem::offset_of;

    const KEPT: u32 = Abi::Ilp32.convention().saved() as u32 | 1 << RETURN_ADDRESS.number();
    const ALIGNMENT: u32 = Abi::Ilp32.convention().stack_alignment();

    macro_rules! each_kept {
        ($instruction:literal) => {
            concat!(
                ".set .Lslot, 0\n",
                ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n",
                ".if ({kept} >> \\n) & 1\n",
                $instruction,
                " x\\n, .Lslot(sp)\n",
                ".set .Lslot, .Lslot + 4\n",
                ".endif\n",
                ".endr"
            )
        };
    }

    core::arch::naked_asm!(
        "addi sp, sp, -{frame}",
        each_kept!("sw"),
        "mv x{record}, a4",
        "lla a4, 2f",
        "sw a4, {landing}(x{record})",
        "sw sp, {stack_pointer}(x{record})",
        "jalr a5",
        "1:",
        each_kept!("lw"),
        "addi sp, sp, {frame}",
        "ret",
        "2:",
        "lw sp, {stack_pointer}(x{record})",
        "sw x{reason}, {code}(x{record})",
        "sw ra, {address}(x{record})",
        "j 1b",
        kept = const KEPT,
        frame = const (KEPT.count_ones() * 4).next_multiple_of(ALIGNMENT),
        record = const Abi::Ilp32.trap_frame().number(),
        reason = const SECOND_SCRATCH.number(),
        stack_pointer = const offset_of!(TrapRecord, stack_pointer),
        landing = const offset_of!(TrapRecord, landing),
        code = const offset_of!(TrapRecord, code),
        address = const offset_of!(TrapRecord, address),
    )
}

/// Never reached, since it [`serves`] nothing here.
#[cfg(not(all(target_arch = "riscv32", not(target_abi = "ilp32e"))))]
unsafe fn enter(_: u32, _: u32, _: u32, _: u32, _: *mut TrapRecord, _: *const u8) -> u32 {
    0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    #[test]
    fn it_serves_only_plain_words() {
        let (config, words) = (Config::new(Target::RV32IMAC), [Type::I32; 5]);
        let plain = Signature::new(&words[..4], &words[..1]);
        assert!(suits(&config, &plain));
        for other in [
            Signature::new(&words, &[]),
            Signature::of::<extern "C" fn(i64, i32) -> i32>(),
            Signature::of::<extern "C" fn(u8) -> i32>(),
            plain.in_sandbox(),
        ] {
            assert!(!suits(&config, &other), "{other:?}");
        }
        assert!(!suits(&Config::new(Target::parse("rv32imac_zicfilp").unwrap()), &plain));
    }
}
