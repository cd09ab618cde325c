//! Checks that concern more than one record.

use std::collections::BTreeMap;

use super::{Condition, Instruction, Isa, OperandType, ones};
use crate::tablegen::Record;
use crate::{Diagnostic, Diagnostics};

/// The most operand bits that are searched for a word that two instructions share.
const MAX_SEARCHED_BITS: u32 = 16;

pub(super) fn check(isa: &Isa, errors: &mut Diagnostics) {
    check_names(isa, errors);
    check_mnemonics(isa, errors);
    check_overlaps(isa, errors);
    let in_a_class = isa.classes.iter().fold(0, |mask, class| mask | class.mask());
    for register in isa.registers.iter().filter(|register| in_a_class >> register.index & 1 == 0) {
        errors.push(
            register.record.error(format!("the register `{}` is in no class", register.name)),
        );
    }
    for compression in isa.compressions.iter().filter(|one| !isa.can_hold(&one.condition)) {
        errors.push(compression.record.error("no target has both instructions of this pattern"));
    }
}

/// Reports each name that an earlier record already has.
pub(super) fn check_unique<'a>(
    what: &str,
    names: impl IntoIterator<Item = (impl ToString, Record<'a>)>,
    errors: &mut Diagnostics,
) {
    let mut seen = BTreeMap::new();
    for (name, record) in names {
        let name = name.to_string();
        match seen.get(&name) {
            Some(&first) => errors.push(duplicate(what, &name, record, first)),
            None => drop(seen.insert(name, record)),
        }
    }
}

fn duplicate(what: &str, name: &str, second: Record, first: Record) -> Diagnostic {
    second.error(format!("duplicate {what} `{name}`")).note_at(first, "it is first used here")
}

fn check_names(isa: &Isa, errors: &mut Diagnostics) {
    let features = isa.features.iter().zip(0..).filter(|(_, bit)| isa.yielded >> bit & 1 == 0);
    check_unique("feature name", features.map(|(f, _)| (f.isa_name, f.record)), errors);
    check_unique("register index", isa.registers.iter().map(|r| (r.index, r.record)), errors);
    let registers = isa.registers.iter().flat_map(|register| {
        register.alt_names.iter().chain([&register.asm_name]).map(|name| (name, register.record))
    });
    check_unique("register name", registers, errors);
    let csrs = isa.csrs.iter().filter(|csr| !isa.has_yielded(&csr.condition));
    let csrs = csrs.flat_map(|csr| csr.names.iter().map(|name| (name, csr.record)));
    check_unique("CSR name", csrs, errors);
    for (index, keyword) in isa.keywords.iter().enumerate() {
        let names = keyword.names.iter().filter(|name| !name.is_empty());
        check_unique("keyword", names.map(|name| (name, keyword.record)), errors);
        let twin = isa.keywords[..index].iter().find(|other| other.rust_type == keyword.rust_type);
        if let Some(twin) = twin.filter(|twin| twin.names != keyword.names) {
            errors.push(duplicate("type", keyword.rust_type.as_str(), keyword.record, twin.record));
        }
    }
}

/// A mnemonic may repeat only where the target or the way it is written tells the forms apart.
fn check_mnemonics(isa: &Isa, errors: &mut Diagnostics) {
    let instructions = isa
        .instructions
        .iter()
        .map(|one| (one.mnemonic, one.record, &one.condition, &one.operands));
    let aliases =
        isa.aliases.iter().map(|one| (one.mnemonic, one.record, &one.condition, &one.operands));
    let mut seen = BTreeMap::<&str, Vec<_>>::new();
    for (mnemonic, record, condition, operands) in instructions.chain(aliases) {
        if isa.has_yielded(condition) {
            continue;
        }
        let look: Vec<_> = operands
            .iter()
            .map(|operand| match operand.ty {
                OperandType::Register(class) => {
                    let file = isa.classes[class].members[0] / super::registers::FILE_SIZE;
                    (operand.punctuation, Some(file))
                }
                _ => (operand.punctuation, None),
            })
            .collect();
        let earlier = seen.entry(mnemonic).or_default();
        let clashes = |(_, other, other_look): &&(Record, &Condition, Vec<_>)| {
            *other_look == look && isa.can_hold(&isa.without_yielded(&condition.and(other)))
        };
        if let Some(&(first, ..)) = earlier.iter().find(clashes) {
            errors.push(duplicate("mnemonic", mnemonic, record, first).note(
                "a mnemonic may repeat only with other kinds of operands, or under features that \
                 exclude each other",
            ));
        }
        earlier.push((record, condition, look));
    }
    for alias in &isa.mnemonic_aliases {
        if !seen.contains_key(alias.to) {
            let error = alias.record.error(format!("unknown mnemonic `{}`", alias.to));
            errors.push(error.did_you_mean(alias.to, seen.keys()));
        }
    }
    let real = seen.iter().map(|(&mnemonic, forms)| (mnemonic, forms[0].0));
    let renamed = isa.mnemonic_aliases.iter().map(|alias| (alias.from, alias.record));
    check_unique("mnemonic", real.chain(renamed), errors);
}

fn check_overlaps(isa: &Isa, errors: &mut Diagnostics) {
    for (index, later) in isa.instructions.iter().enumerate() {
        for earlier in &isa.instructions[..index] {
            let is_special = later.special_case_of.contains(&earlier.record);
            let differing = (later.bits ^ earlier.bits) & later.mask & earlier.mask;
            if is_special && (differing != 0 || earlier.mask & !later.mask != 0) {
                errors.push(
                    (later.record)
                        .error(format!(
                            "`{}` is not a special case of `{}`",
                            later.name, earlier.name
                        ))
                        .note_at(earlier.record, "a special case keeps all the fixed bits of this"),
                );
            }
            if is_special || differing != 0 {
                continue;
            }
            if let Some(word) = shared_word(isa, earlier, later) {
                let (later_name, earlier_name) = (later.name, earlier.name);
                errors.push(
                    (later.record)
                        .error(format!("`{later_name}` overlaps `{earlier_name}`"))
                        .note_at(earlier.record, format!("{word:#010x} also encodes this"))
                        .help(format!(
                            "change the encoding, make the features exclude each other, or declare \
                             `let SpecialCaseOf = [{earlier_name}]`"
                        )),
                );
            }
        }
    }
}

/// A word that is both instructions on some target.
pub(super) fn shared_word(isa: &Isa, a: &Instruction, b: &Instruction) -> Option<u32> {
    if (a.bits ^ b.bits) & a.mask & b.mask != 0 {
        return None;
    }
    let both = isa.without_yielded(&a.condition.and(&b.condition));
    let on_rv64 = Condition::all_of(isa.rv64());
    let open = !(a.mask | b.mask);
    let operands = || a.operands.iter().chain(&b.operands);
    // A few low bits of each operand are enough to reach a valid value, if it has room for one.
    let searched = operands().fold(0, |searched, operand| {
        let free = ones(operand.field.word_mask() & open);
        let count = if matches!(operand.ty, OperandType::Immediate(_)) { 1 } else { u32::BITS };
        searched | free.take(count as usize).map(|bit| 1u32 << bit).sum::<u32>()
    });
    let search = |rv64: bool| {
        let spread = super::Field::from_bits((0..).zip(ones(searched)));
        let tries = 1i64 << searched.count_ones().min(MAX_SEARCHED_BITS);
        let mut words = (0..tries).map(|choice| a.bits | b.bits | spread.insert(choice));
        let is_valid = |word| operands().all(|o| isa.decodes(o.ty, &o.field, word, rv64));
        let ruled_out = operands().any(|operand| {
            operand.field.word_mask() & open == 0
                && !isa.decodes(operand.ty, &operand.field, a.bits | b.bits, rv64)
        });
        if ruled_out {
            return None;
        }
        // An unfinished search proves nothing, so it counts as an overlap.
        let unproven = (searched.count_ones() > MAX_SEARCHED_BITS).then_some(a.bits | b.bits);
        words.find(|&word| is_valid(word)).or(unproven)
    };
    [(false, on_rv64.negated()), (true, on_rv64.clone())]
        .into_iter()
        .filter(|(_, width)| isa.can_hold(&both.and(width)))
        .find_map(|(rv64, _)| search(rv64))
}
