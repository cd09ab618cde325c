//! What each register and stack location is known to hold, at one point of a function.

use super::word::{Core, Meaning, SCRATCH, STACK_POINTER, Word};
use rvjit::trace::Source;
use std::collections::BTreeMap;

/// One of the things that the contents of a location are equal to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Value(u32),
    /// The present value of a variable.
    Variable(u32),
    Constant(i64),
    /// A value plus a constant.
    Sum(u32, i64),
    /// The stack pointer on entry, plus a constant.
    Stack(i64),
    /// What a register held on entry.
    Callers(u8),
    /// What a return was found to have in this register, before its epilogue.
    Sent(u8),
    /// A variable plus what a register that is never allocated holds.
    Based(u32, u8),
    /// What a step put in this register, which is never allocated.
    Written,
    /// The half of a 64-bit result that the step with this number is to receive.
    Half(u32),
}

impl Name {
    pub fn of(source: Source) -> Option<Self> {
        match source {
            Source::Value(value) => Some(Self::Value(value)),
            Source::Constant(number) => Some(Self::Constant(number.into())),
            Source::Variable(variable) => Some(Self::Variable(variable)),
            Source::Register(_) => None,
        }
    }
}

type Names = Vec<Name>;

#[derive(Clone)]
pub struct State {
    pub core: Core,
    registers: Vec<Names>,
    /// By offset from the stack pointer on entry, with the width that was stored.
    stack: BTreeMap<i64, (i64, Names)>,
    /// Values and variables that are known constants, and so need be nowhere.
    constants: BTreeMap<Name, i64>,
}

impl State {
    pub fn at_entry(core: Core) -> Self {
        let mut registers: Vec<_> = (0..64).map(|register| vec![Name::Callers(register)]).collect();
        registers[0] = vec![Name::Constant(0)];
        registers[usize::from(STACK_POINTER)] = vec![Name::Stack(0)];
        Self { core, registers, stack: BTreeMap::new(), constants: BTreeMap::new() }
    }

    /// Whether a register field of `word` names two registers.
    pub fn is_pair(&self, word: Word, field: u8) -> bool {
        word.pair_fields(self.core).contains(&field)
    }

    fn locations(&mut self) -> impl Iterator<Item = &mut Names> {
        self.registers.iter_mut().chain(self.stack.values_mut().map(|(_, names)| names))
    }

    /// Keeps what `other` knows too, and says whether that lost anything.
    pub fn keep_common(&mut self, other: &Self) -> bool {
        let mut lost = false;
        let mut narrow = |ours: &mut Names, theirs: &[Name]| {
            let before = ours.len();
            ours.retain(|name| theirs.contains(name));
            lost |= ours.len() != before;
        };
        self.registers
            .iter_mut()
            .zip(&other.registers)
            .for_each(|(ours, theirs)| narrow(ours, theirs));
        let common_width = |(&offset, (ours, _)): (&i64, &(i64, Names))| {
            // Zero takes on the width of what the other path stored, the wider if both will do.
            let theirs = other.stack.get(&offset).map(|(width, _)| *width);
            let is_better = |&width: &i64| width > *ours || other.load(offset, *ours).is_empty();
            let fits = |&width: &i64| !self.load(offset, width).is_empty();
            theirs.filter(is_better).filter(fits).unwrap_or(*ours)
        };
        let widths: Vec<_> = self.stack.iter().map(common_width).collect();
        for ((&offset, (bytes, ours)), width) in self.stack.iter_mut().zip(widths) {
            *bytes = width;
            narrow(ours, &other.load(offset, width));
        }
        let before = self.constants.len();
        self.constants.retain(|name, number| other.constants.get(name) == Some(number));
        lost || self.constants.len() != before
    }

    /// Makes `new` another name for `old`, wherever that is.
    pub fn alias(&mut self, new: Name, old: Name) {
        self.locations()
            .filter(|names| names.contains(&old) && !names.contains(&new))
            .for_each(|names| names.push(new));
        let number = if let Name::Constant(number) = old {
            Some(number)
        } else {
            self.constants.get(&old).copied()
        };
        self.constants.extend(number.map(|number| (new, number)));
    }

    pub fn forget(&mut self, name: Name) {
        self.locations().for_each(|names| names.retain(|&other| other != name));
        self.constants.remove(&name);
    }

    pub fn forget_variable(&mut self, variable: u32) {
        self.forget(Name::Variable(variable));
        let is_stale = |name: &Name| matches!(*name, Name::Based(it, _) if it == variable);
        self.locations().for_each(|names| names.retain(|name| !is_stale(name)));
    }

    pub fn add(&mut self, register: u8, name: Name) {
        self.registers[usize::from(register)].push(name);
    }

    pub fn clobber(&mut self, register: u8) {
        self.registers[usize::from(register)].clear();
    }

    /// What a callee or an interrupt may overwrite.
    pub fn forget_below_stack_pointer(&mut self) {
        self.stack = self.stack.split_off(&self.stack_offset(STACK_POINTER).unwrap_or(0));
    }

    pub fn require_name(&self, register: u8, name: Name) -> Result<(), String> {
        let names = &self.registers[usize::from(register)];
        if names.contains(&name) {
            Ok(())
        } else {
            Err(format!("register {register} holds {names:?} and not {name:?}"))
        }
    }

    pub fn require(&self, register: u8, source: Source) -> Result<(), String> {
        match Name::of(source) {
            Some(name) => self.require_name(register, name),
            None if source != Source::Register(register) => {
                Err(format!("register {register} is not {source:?}"))
            }
            None if register == SCRATCH => self.require_name(register, Name::Written),
            None => Ok(()),
        }
    }

    pub fn require_on_stack(&self, offset: u32, source: Source) -> Result<(), String> {
        let stored = self
            .stack_offset(STACK_POINTER)
            .and_then(|top| self.stack.get(&(top + i64::from(offset))));
        match (stored, Name::of(source)) {
            (Some((_, names)), Some(name)) if names.contains(&name) => Ok(()),
            _ => Err(format!("stack offset {offset} holds {stored:?} and not {source:?}")),
        }
    }

    fn constant_in(&self, register: u8) -> Option<i64> {
        let mut names = self.registers[usize::from(register)].iter();
        names.find_map(|name| if let Name::Constant(number) = name { Some(*number) } else { None })
    }

    pub fn stack_offset(&self, register: u8) -> Option<i64> {
        let mut names = self.registers[usize::from(register)].iter();
        names.find_map(|name| if let Name::Stack(offset) = name { Some(*offset) } else { None })
    }

    fn names_of_constant(&self, number: i64, narrow: bool) -> Names {
        let number = if narrow || !self.core.is_rv64 { (number as i32).into() } else { number };
        let equal =
            self.constants.iter().filter(|&(_, &known)| known == number).map(|(&name, _)| name);
        equal.chain([Name::Constant(number)]).collect()
    }

    fn sum(&self, register: u8, addend: i64, narrow: bool) -> Names {
        let plus = |name: &Name| match *name {
            Name::Constant(number) => self.names_of_constant(number.wrapping_add(addend), narrow),
            Name::Stack(offset) if !narrow => vec![Name::Stack(offset + addend)],
            Name::Value(value) => vec![Name::Sum(value, addend)],
            _ => Vec::new(),
        };
        self.registers[usize::from(register)].iter().flat_map(plus).collect()
    }

    fn based(&self, register: u8, base: u8) -> impl Iterator<Item = Name> {
        self.registers[usize::from(register)].iter().filter_map(move |name| match *name {
            Name::Variable(variable) => Some(Name::Based(variable, base)),
            _ => None,
        })
    }

    fn load(&self, offset: i64, bytes: i64) -> Names {
        let half = |offset| {
            self.stack
                .get(&offset)
                .is_some_and(|(width, names)| *width == 4 && names.contains(&Name::Constant(0)))
        };
        match self.stack.get(&offset) {
            Some((width, names)) if *width == bytes => names.clone(),
            // Zero is the same at any width, and is all that is ever stored at another.
            Some((width, names))
                if names.contains(&Name::Constant(0)) && (*width > bytes || half(offset + 4)) =>
            {
                names.clone()
            }
            _ => Vec::new(),
        }
    }

    /// Runs an instruction that the allocator wrote for its own ends.
    pub fn execute(&mut self, word: Word) {
        let names = match word.meaning() {
            Meaning::Copy { from } => self.registers[usize::from(from)].clone(),
            Meaning::Constant(number) => self.names_of_constant(number, false),
            Meaning::AddImmediate { from, addend, narrow } => self.sum(from, addend, narrow),
            Meaning::Add { left, right, narrow } => self
                .constant_in(right)
                .map(|addend| self.sum(left, addend, narrow))
                .into_iter()
                .flatten()
                .chain(self.based(left, right))
                .collect(),
            Meaning::OnConstant { from, apply, amount } => self
                .constant_in(from)
                .map(|number| self.names_of_constant(apply(number, amount), false))
                .unwrap_or_default(),
            Meaning::Load { base, offset, bytes } => self
                .stack_offset(base)
                .map(|base| self.load(base + offset, bytes))
                .unwrap_or_default(),
            Meaning::Store { from, base, offset, bytes } => {
                if let Some(start) = self.stack_offset(base).map(|base| base + offset) {
                    self.stack.retain(|&other, (width, _)| {
                        other + *width <= start || start + bytes <= other
                    });
                    self.stack.insert(start, (bytes, self.registers[usize::from(from)].clone()));
                }
                return;
            }
            Meaning::Other => Vec::new(),
        };
        if let Some(register) = word.destination(self.core) {
            self.registers[usize::from(register)] = names;
            if register == STACK_POINTER {
                self.forget_below_stack_pointer();
            }
        }
    }
}
