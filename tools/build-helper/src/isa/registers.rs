//! Registers, their classes, and control and status registers.

use super::{Condition, Isa, check_spelling};
use crate::tablegen::{Record, Records, Value};
use crate::{Diagnostic, Diagnostics};

/// Registers in each of the two files.
pub(super) const FILE_SIZE: u8 = 32;
const CSR_COUNT: u16 = 4096;

/// An integer or float register.
pub struct Register<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The record's name.
    pub name: &'a str,
    /// Its architectural name, such as `x10`.
    pub asm_name: &'a str,
    /// Its other names; the first is printed.
    pub alt_names: Vec<&'a str>,
    /// Its place among the registers of both files. The low five bits encode it.
    pub index: u8,
    /// Its number in debug information.
    pub dwarf: u16,
    /// Which targets have it.
    pub condition: Condition,
}

/// A set of registers that an operand may name.
pub struct RegisterClass<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The record's name.
    pub name: &'a str,
    /// What a member is, for messages: "a float register".
    pub summary: String,
    /// Register indices, in allocation order.
    pub members: Vec<u8>,
    /// The names of the value types that it holds.
    pub types: Vec<&'a str>,
    /// The alignment of a spill slot in bits, or 0 for the width of an integer register.
    pub alignment: u16,
    /// How many consecutive registers a value takes.
    pub span: u8,
}

impl RegisterClass<'_> {
    /// One bit for each member, by index.
    pub fn mask(&self) -> u64 {
        self.members.iter().fold(0, |mask, index| mask | 1 << index)
    }
}

/// A control and status register.
pub struct Csr<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The name that is printed, then any others.
    pub names: Vec<&'a str>,
    /// Its address.
    pub number: u16,
    /// Which targets know it by name.
    pub condition: Condition,
}

impl<'a> Isa<'a> {
    pub(super) fn read_register(&self, record: Record<'a>) -> Result<Register<'a>, Diagnostic> {
        let first: u8 = record.def("File")?.int_as("FirstIndex")?;
        let encoding: u8 = record.int_as("HWEncoding")?;
        if encoding >= FILE_SIZE || ![0, FILE_SIZE].contains(&first) {
            return Err(record.error(format!(
                "`{record}` is not one of the {FILE_SIZE} registers of the integer or the float file"
            )));
        }
        let (asm_name, alt_names) = (record.string("AsmName")?, record.strings("AltNames")?);
        alt_names.iter().chain([&asm_name]).try_for_each(|name| check_spelling(name, record))?;
        Ok(Register {
            record,
            name: record.name(),
            asm_name,
            alt_names,
            index: first + encoding,
            dwarf: record.int_as("DwarfNumber")?,
            condition: self.condition_of(record, "Predicates")?,
        })
    }

    pub(super) fn read_classes(&mut self, records: &'a Records, errors: &mut Diagnostics) {
        for record in records.derived_from("RegisterClass") {
            let class = errors.check(self.read_class(record));
            self.classes.extend(class);
        }
    }

    fn read_class(&self, record: Record<'a>) -> Result<RegisterClass<'a>, Diagnostic> {
        let members = self.members(&record.value("MemberList")?, record)?;
        let span: u8 = record.int_as("Span")?;
        let Some(first) = members.first() else {
            return Err(record.error(format!("the register class `{record}` is empty")));
        };
        let in_file = |&member: &u8| {
            member / FILE_SIZE == first / FILE_SIZE && span <= FILE_SIZE - member % FILE_SIZE
        };
        if span == 0 || !members.iter().all(in_file) {
            return Err(record.error(format!("`{record}` must lie within one register file")));
        }
        let summary = match record.string("Summary")? {
            "" => format!("a register of the class {record}"),
            summary => summary.to_owned(),
        };
        Ok(RegisterClass {
            record,
            name: record.name(),
            summary,
            members,
            types: record.defs("RegTypes")?.into_iter().map(Record::name).collect(),
            alignment: record.int_as("Alignment")?,
            span,
        })
    }

    /// The registers in a set expression, each once, in the order of first mention.
    pub fn members(&self, value: &Value, record: Record) -> Result<Vec<u8>, Diagnostic> {
        let named = |name: &str| match (self.register(name), self.class(name)) {
            (Some(register), _) => Ok(vec![register.index]),
            (_, Some(class)) => Ok(class.members.clone()),
            _ => Err(record
                .error(format!("`{name}` is neither a register nor a register class"))
                .did_you_mean(name, self.registers.iter().map(|register| register.name))),
        };
        let malformed = || {
            record
                .error(format!("`{record}` has a malformed list of registers"))
                .help("use `(add A, B)`, `(sub A, B)` and `(sequence \"X%u\", FIRST, LAST)`")
        };
        let dag = match value {
            Value::Def(member) => return named(member.name()),
            Value::Dag(dag) => dag,
            _ => return Err(malformed()),
        };
        let parts = || dag.args.iter().map(|arg| self.members(&arg.value, record));
        let lists: Vec<Vec<u8>> = match (dag.operator_name(), dag.args.as_slice()) {
            ("add", _) => parts().collect::<Result<_, _>>()?,
            ("sub", [_, ..]) => {
                let mut lists: Vec<_> = parts().collect::<Result<_, _>>()?;
                let removed = lists.split_off(1).concat();
                lists[0].retain(|member| !removed.contains(member));
                lists
            }
            ("sequence", [format, first, last]) => {
                let format = format.value.as_str().filter(|text| text.contains("%u"));
                let ends = first.value.as_int().zip(last.value.as_int());
                let (format, (first, last)) = format.zip(ends).ok_or_else(malformed)?;
                let name = |n: i64| named(&format.replace("%u", &n.to_string()));
                if first <= last {
                    (first..=last).map(name).collect::<Result<_, _>>()?
                } else {
                    (last..=first).rev().map(name).collect::<Result<_, _>>()?
                }
            }
            _ => return Err(malformed()),
        };
        let mut seen = std::collections::BTreeSet::new();
        Ok(lists.concat().into_iter().filter(|&member| seen.insert(member)).collect())
    }

    pub(super) fn read_csr(&self, record: Record<'a>) -> Result<Csr<'a>, Diagnostic> {
        let names = [vec![record.string("Name")?], record.strings("AltNames")?].concat();
        names.iter().try_for_each(|name| check_spelling(name, record))?;
        let number = record.int_as("Number")?;
        if number >= CSR_COUNT {
            return Err(record.error(format!("a CSR's number must be below {CSR_COUNT:#x}")));
        }
        Ok(Csr { record, names, number, condition: self.condition_of(record, "Predicates")? })
    }
}
