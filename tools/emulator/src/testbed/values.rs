//! Moves arguments and results between the host and where a convention puts them.

use crate::bits::{low, word};
use crate::{Fault, Machine, Register};
use rvjit::Type;
use rvjit::abi::{Fit, Location, Placement, Placer};

/// What bits that a convention leaves undefined are filled with.
const UNDEFINED: u64 = 0xdead_beef << 32;
const NAN_BOX: u64 = u64::MAX << 32;

/// On RV64, compiled firmware relies on a 32-bit integer arriving sign-extended.
pub(super) fn check_sign_extended(machine: &Machine, value: u64) -> Result<(), Fault> {
    if machine.isa().rv64 && value != word(value as u32) {
        return Err(machine.fault(format!("32-bit value {value:#x} is not sign-extended")));
    }
    Ok(())
}

pub(super) fn stack_bytes(mut placer: Placer, types: &[Type]) -> u64 {
    for &ty in types {
        placer.place(ty);
    }
    placer.stack_size().into()
}

fn place(machine: &Machine, placer: &mut Placer, ty: Type) -> Result<(Placement, Location), Fault> {
    let direct = |placement: &Placement| {
        use Fit::*;
        matches!(placement.fit(), Whole | BitCast | AnyExtended | SignExtended | ZeroExtended)
    };
    let placed = placer.place(ty).filter(direct).and_then(|p| Some((p, p.first()?)));
    placed.ok_or_else(|| {
        machine.fault(format!("the convention has no direct place for this {ty}; use an `Entry`"))
    })
}

/// The bytes that each of a placement's locations holds.
fn piece_bytes(machine: &Machine, placement: &Placement) -> usize {
    placement.location_type().size(machine.isa().xlen() / 8).min(8) as usize
}

fn stack_address(machine: &Machine, offset: u32) -> u64 {
    machine.register(Register::SP).wrapping_add(offset.into())
}

pub(super) fn write(
    machine: &mut Machine,
    mut placer: Placer,
    types: &[Type],
    values: &[u64],
) -> Result<(), Fault> {
    for (&ty, &value) in types.iter().zip(values) {
        let (placement, first) = place(machine, &mut placer, ty)?;
        let bits = match (placement.fit(), first) {
            _ if ty.size(machine.isa().rv64) == 8 => value,
            (_, Location::Reg(register)) if register.is_float() => NAN_BOX | value,
            (Fit::SignExtended, _) => word(value as u32),
            (Fit::ZeroExtended, _) => low(value),
            _ => UNDEFINED | low(value),
        };
        let size = piece_bytes(machine, &placement);
        for (location, bits) in [(Some(first), bits), (placement.second(), bits >> 32)] {
            match location {
                Some(Location::Reg(to)) => machine.set_register(Register(to.index()), bits),
                Some(Location::Stack(offset)) => {
                    machine.write(stack_address(machine, offset), &bits.to_le_bytes()[..size])?;
                }
                None => {}
            }
        }
    }
    Ok(())
}

pub(super) fn read(
    machine: &Machine,
    mut placer: Placer,
    types: &[Type],
) -> Result<Vec<u64>, Fault> {
    types.iter().map(|&ty| read_one(machine, &mut placer, ty)).collect()
}

fn read_one(machine: &Machine, placer: &mut Placer, ty: Type) -> Result<u64, Fault> {
    let (placement, first) = place(machine, placer, ty)?;
    let piece = |location| match location {
        Location::Reg(from) => Ok(machine.registers[from.index()]),
        Location::Stack(offset) => {
            machine.read_bits(stack_address(machine, offset), piece_bytes(machine, &placement))
        }
    };
    let bits = piece(first)?;
    if let Some(second) = placement.second() {
        return Ok(piece(second)? << 32 | low(bits));
    }
    match (placement.fit(), first) {
        _ if ty.size(machine.isa().rv64) == 8 => return Ok(bits),
        (_, Location::Reg(from)) if from.is_float() && bits & NAN_BOX != NAN_BOX => {
            return Err(machine.fault(format!("f32 value {bits:#x} is not NaN-boxed")));
        }
        (Fit::SignExtended, _) => check_sign_extended(machine, bits)?,
        _ => {}
    }
    Ok(low(bits))
}
