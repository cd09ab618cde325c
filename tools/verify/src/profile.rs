//! The machines and configurations that tests run on.

use crate::builtins::Known;
use rvjit::{Abi, Builtin, Config, Reg, Target, Type};
use rvjit_ir::Cuts;
use std::{fmt, str::FromStr};

/// The cores of real boards, and those that reach the compiler's remaining paths.
pub const ISAS: &[&str] = &[
    "rv32imac",
    "rv32ec",
    "rv32i",
    "rv32imc",
    "rv32imafc",
    "rv32imafdc",
    "rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp",
    "rv64imac",
    "rv64gc",
    "rv64gc_zba_zbb_zbs_zbkb_zicond_zcb",
    "rv64i",
    "rv32ec_zmmul_zbkb",
];

/// The cores that differ from one of those only in how they do floats and 64-bit accesses.
pub const FLOAT_ISAS: &[&str] = &["rv32imafdc_zfa", "rv32imc_zdinx_zclsd", "rv64imc_zdinx"];

/// The options that each of [`ISAS`] is tried with.
const OPTIONS: &[&str] = &["", " strict", " scarce", " strict scarce pinned", " pinned positions"];

/// ABIs that leave some of the core's float registers unused, more extensions, opt-in prologues,
/// builtins and segments.
const SPECIAL: &[&str] = &[
    "rv32imafc ilp32",
    "rv32imafdc ilp32 strict",
    "rv32imafdc ilp32f",
    "rv64gc lp64",
    "rv64gc lp64f scarce",
    "rv64imafc",
    "rv32imafdc_zfa strict",
    "rv64gc_zfa scarce",
    "rv32imac_zfinx strict",
    "rv32imc_zdinx_zclsd strict",
    "rv32imc_zdinx_zilsd scarce pinned",
    "rv32ec_zdinx cut=7",
    "rv64imc_zdinx",
    "rv32imac_zicfilp strict",
    "rv32ec_zicfilp scarce cut=19",
    "rv64gc_zicfilp pinned positions",
    "rv32imac_zp095b",
    "rv32imac_zp095b scarce pinned",
    "rv32imac strict pinned pinned=s2 pinned=s3",
    "rv32imafc pinned=s2 pinned=fs1 pinned=fs2",
    "rv64gc pinned pinned=s2 pinned=fs1",
    "rv32imc portable",
    "rv32imac strict unoptimized",
    "rv64gc scarce unoptimized",
    "rv32imac_zcmp zcmp",
    "rv32imac_zcmp zcmp popret pinned",
    "rv32ec_zcmp zcmp popret",
    "rv64imac_zcmp zcmp popret scarce",
    "rv32imac strict cut=2",
    "rv32imac strict cut=11",
    "rv32imac strict cut=37 positions",
    "rv32imac cut=23 pinned",
    "rv32imac strict cramped",
    "rv32ec_zcmp zcmp popret cut=13",
    "rv32imafdc strict cut=17",
    "rv32imafc ilp32 scarce cramped",
    "rv64gc scarce cut=5",
    "rv64imac cramped positions",
];

/// What `scarce` reserves. With the arguments of C gone too, no call could be made.
const PLENTY: &str = "t0 t3 t4 t5 t6 s2 s3 s4 s5 s6 s7 s8 s9 s10 \
    ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 ft8 ft9 ft10 fs1 fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11";

/// An ISA string followed by options:
///
/// - `strict`: misaligned access faults;
/// - `scarce`: all but a few registers are reserved;
/// - `pinned`, or `pinned=REGISTER`: random functions keep a variable in `s0`, or in that register;
/// - `positions`: the address map is made;
/// - `portable`: builtins are expanded where their extension is missing;
/// - `unoptimized`: the optional passes are off;
/// - `cut=COUNT`: functions are cut before every so many statements;
/// - `cramped`: the workspace is so small that the builder cuts unasked;
/// - `zcmp` and `popret`: frames use those instructions;
/// - `reserve=REGISTER`, or the name of an ABI.
#[derive(Clone, Debug)]
pub struct Profile {
    text: String,
    config: Config,
    pinned: Vec<Reg>,
    is_traced: bool,
    cuts: Cuts,
}

impl Profile {
    /// Every profile that random functions run on.
    pub fn all() -> Vec<Self> {
        let combined = OPTIONS
            .iter()
            .flat_map(|options| ISAS.iter().map(move |isa| format!("{isa}{options}")));
        combined
            .chain(SPECIAL.iter().map(|&text| text.into()))
            .map(|text| Self::named(&text))
            .collect()
    }

    /// The profile that `text` describes. Panics if there is none.
    pub fn named(text: &str) -> Self {
        text.parse().unwrap_or_else(|error| panic!("profile `{text}`: {error}"))
    }

    /// What to compile with.
    pub fn config(&self) -> Config {
        self.config
    }

    /// The same without the allocation checker or coverage, which take most of a check's time.
    pub fn untraced(self) -> Self {
        Self { is_traced: false, ..self }
    }

    pub(crate) fn cuts(&self) -> Cuts {
        self.cuts
    }

    pub(crate) fn is_traced(&self) -> bool {
        self.is_traced
    }

    /// The pinned registers, each with the widest type that C functions keep in it.
    pub(crate) fn pinned(&self) -> impl Iterator<Item = (Reg, Type)> {
        self.pinned.iter().map(|&reg| match reg.is_float() {
            true if self.config.get_abi().convention().saved_float_size() == 8 => (reg, Type::F64),
            true => (reg, Type::F32),
            // One stays narrow, so that RV64 has both.
            false if self.config.target().is_rv64() && reg != Reg::S0 => (reg, Type::I64),
            false => (reg, Type::I32),
        })
    }

    /// Whether `known` can be called, with the types that the interpreter knows it by.
    pub(crate) fn has_builtin(&self, known: &Known) -> bool {
        let target = self.config.target();
        let builtin = Builtin::by_name(known.name);
        assert!(builtin.is_some() || !cfg!(feature = "full"), "the spec has no `{}`", known.name);
        let Some(builtin) = builtin else { return false };
        let is_portable = self.text.contains("portable") && builtin.is_portable(target);
        (builtin.is_native(target) || is_portable)
            && builtin
                .prototype(target)
                .params()
                .iter()
                .map(|param| param.ty())
                .eq(known.params.iter().copied())
    }

    pub(crate) fn has_atomics(&self) -> bool {
        self.config.target().has(rvjit::Feature::A)
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut words = text.split_whitespace();
        let target =
            Target::parse(words.next().unwrap_or_default()).map_err(|error| error.to_string())?;
        let register = |name: &str| Reg::by_name(name).ok_or(format!("no register `{name}`"));
        let (mut config, mut pinned) = (Config::new(target).misaligned_access(true), Vec::new());
        let mut cuts = Cuts::WhenFull;
        for word in words {
            if let Some(count) = word.strip_prefix("cut=") {
                cuts = Cuts::Every(
                    count
                        .parse::<std::num::NonZero<usize>>()
                        .map_err(|error| error.to_string())?
                        .get(),
                );
                continue;
            }
            config = match word {
                "cramped" => {
                    cuts = Cuts::Unasked;
                    config
                }
                "strict" => config.misaligned_access(false),
                "portable" => config.portable_builtins(true),
                "unoptimized" => config.optimize(false),
                "zcmp" => config.zcmp(true),
                "popret" => config.zcmp_popret(true),
                "positions" => config.track_positions(true),
                "pinned" => config.reserve(*pinned.push_mut(Reg::S0)),
                _ if let Some(name) = word.strip_prefix("pinned=") => {
                    config.reserve(*pinned.push_mut(register(name)?))
                }
                "scarce" => PLENTY.split_whitespace().try_fold(config, |config, name| {
                    register(name).map(|reg| config.reserve(reg))
                })?,
                _ => match word.strip_prefix("reserve=") {
                    Some(name) => config.reserve(register(name)?),
                    None => {
                        config.abi(Abi::from_name(word).ok_or(format!("unknown option `{word}`"))?)
                    }
                },
            };
        }
        Ok(Self { text: text.into(), config, pinned, is_traced: true, cuts })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}
