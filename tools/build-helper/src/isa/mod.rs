//! The machine as the spec describes it: features, registers, operands and instructions.
//!
//! [`Isa::read`] builds the model and checks it; [`generate`] turns it into the tables of
//! `rvjit::isa`. The model holds everything, whatever the Cargo features, so a mistake in the
//! spec is found in every build.

mod aliases;
mod compression;
mod condition;
mod emit;
mod features;
mod field;
mod firmware;
mod instructions;
mod operands;
mod proofs;
mod registers;
mod yielding;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

pub use aliases::{Alias, MnemonicAlias};
use compression::Compression;
pub use condition::{Condition, FeatureSet, Term};
pub use emit::generate;
pub use features::{Feature, Preset};
pub use field::{Field, Segment};
pub(crate) use firmware::Firmware;
pub use instructions::{Flags, Instruction, Operand, Punctuation, syntax};
pub use operands::{Immediate, ImmediateKind, Keyword, OperandType};
pub use registers::{Csr, Register, RegisterClass};

use crate::tablegen::{Record, Records};
use crate::{CargoFeatures, Diagnostic, Diagnostics};

/// Everything that the spec says about the instruction set.
#[derive(Default)]
pub struct Isa<'a> {
    /// Feature `i` is bit `i` of a [`FeatureSet`].
    pub features: Vec<Feature<'a>>,
    /// The features that this build has tables for.
    pub built: FeatureSet,
    /// Our features that gave way to a user's spec. None is built.
    yielded: FeatureSet,
    /// Named targets.
    pub presets: Vec<Preset<'a>>,
    /// The registers of both files.
    pub registers: Vec<Register<'a>>,
    /// The register classes.
    pub classes: Vec<RegisterClass<'a>>,
    /// The control and status registers.
    pub csrs: Vec<Csr<'a>>,
    /// The operands that are numbers.
    pub immediates: Vec<Immediate<'a>>,
    /// The operands that are words.
    pub keywords: Vec<Keyword<'a>>,
    /// The instructions, in the order of definition.
    pub instructions: Vec<Instruction<'a>>,
    /// Other ways to write instructions.
    pub aliases: Vec<Alias<'a>>,
    /// Other names for mnemonics.
    pub mnemonic_aliases: Vec<MnemonicAlias<'a>>,
    compressions: Vec<Compression<'a>>,
    predicates: BTreeMap<&'a str, Condition>,
    instruction_indices: BTreeMap<&'a str, usize>,
    satisfiable: RefCell<BTreeMap<Term, bool>>,
    base_g: FeatureSet,
    /// The standard extensions that change nothing for generated code.
    unused_extensions: Vec<&'a str>,
    /// How the names of the standard extensions start that there are no tables for.
    lacking_extensions: Vec<&'a str>,
    /// Absent unless the library is being compiled for a RISC-V core.
    firmware: Option<Firmware>,
}

impl<'a> Isa<'a> {
    /// Reads and checks the model. A record with an error is reported and left out.
    pub fn read(records: &'a Records, cargo: &CargoFeatures, errors: &mut Diagnostics) -> Isa<'a> {
        let mut isa = Isa::default();
        isa.read_features(records, cargo, errors);
        isa.presets = read_all(records, "Preset", errors, |record| isa.read_preset(record));
        // A user's preset takes the constant of the one that it hides.
        let mut taken = BTreeSet::new();
        isa.presets.reverse();
        isa.presets.retain(|preset| taken.insert(preset.name.clone()));
        isa.presets.reverse();
        isa.registers = read_all(records, "Register", errors, |record| isa.read_register(record));
        isa.read_classes(records, errors);
        isa.csrs = read_all(records, "Csr", errors, |record| isa.read_csr(record));
        isa.immediates = read_all(records, "Immediate", errors, Immediate::read);
        isa.keywords = read_all(records, "Keyword", errors, |record| isa.read_keyword(record));
        isa.instructions =
            read_all(records, "Instruction", errors, |record| isa.read_instruction(record));
        let names = isa.instructions.iter().map(|instruction| instruction.name);
        isa.instruction_indices = names.zip(0..).collect();
        isa.aliases = read_all(records, "InstAlias", errors, |record| isa.read_alias(record));
        isa.mnemonic_aliases = read_all(records, "MnemonicAlias", errors, MnemonicAlias::read);
        isa.compressions =
            read_all(records, "CompressPat", errors, |record| isa.read_compression(record));
        isa.yield_to_user();
        proofs::check(&isa, errors);
        isa
    }

    /// The instruction whose record is called `name`.
    pub fn instruction(&self, name: &str) -> Option<&Instruction<'a>> {
        self.instruction_indices.get(name).map(|&index| &self.instructions[index])
    }

    /// The register whose record is called `name`.
    pub fn register(&self, name: &str) -> Option<&Register<'a>> {
        self.registers.iter().find(|register| register.name == name)
    }

    /// The register class called `name`.
    pub fn class(&self, name: &str) -> Option<&RegisterClass<'a>> {
        self.classes.iter().find(|class| class.name == name)
    }

    /// The immediate operand called `name`.
    pub fn immediate(&self, name: &str) -> Option<&Immediate<'a>> {
        self.immediates.iter().find(|immediate| immediate.name == name)
    }
}

fn read_all<'a, T>(
    records: &'a Records,
    class: &str,
    errors: &mut Diagnostics,
    read: impl Fn(Record<'a>) -> Result<T, Diagnostic>,
) -> Vec<T> {
    records
        .derived_from(class)
        .into_iter()
        .filter_map(|record| errors.check(read(record)))
        .collect()
}

/// Checks a name that users type, which the text assembler looks up in lower case.
fn check_spelling(name: &str, record: Record) -> Result<(), Diagnostic> {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.' || c == '_';
    if name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(allowed) {
        return Ok(());
    }
    Err(record
        .error(format!("{name:?} cannot be written in assembly"))
        .help("start with a lower-case letter, and go on with those, digits, `.` and `_`"))
}

/// The indices of the ones in `mask`, from the lowest.
fn ones(mask: impl Into<u128>) -> impl Iterator<Item = u32> + Clone {
    let mut mask = mask.into();
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(index)
    })
}
