//! Prints a module as text that reads back as the same module.

use super::literal::print_literal;
use super::*;
use rvjit::{Access, Type};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "version {VERSION}")?;
        if !self.data.is_empty() || !self.firmware.is_empty() {
            writeln!(f)?;
        }
        for Data { name, bytes } in &self.data {
            write!(f, "data {name}[{}]", bytes.len())?;
            let written = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            for (at, byte) in bytes[..written].iter().enumerate() {
                let gap = if at == 0 {
                    " = "
                } else if at % 4 == 0 {
                    " "
                } else {
                    ""
                };
                write!(f, "{gap}{byte:02x}")?;
            }
            writeln!(f)?;
        }
        for Firmware { name, prototype, address } in &self.firmware {
            let at = address.map(|address| format!(" at {address:#x}")).unwrap_or_default();
            writeln!(
                f,
                "firmware {name}({}){}{at}",
                types(&prototype.params),
                after_params(prototype)
            )?;
        }
        self.functions
            .iter()
            .try_for_each(|function| Printer { module: self, function }.function(f))
    }
}

fn commas(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn types(types: &[Type]) -> String {
    commas(types.iter().map(|&ty| ty.name().into()))
}

fn after_params(prototype: &Prototype) -> String {
    let arrow = if prototype.results.is_empty() { "" } else { " -> " };
    let convention = match prototype.convention {
        Convention::C => String::new(),
        other => format!(" convention {}", other.name()),
    };
    format!("{arrow}{}{convention}", types(&prototype.results))
}

fn named(sigil: &str, name: &Name, index: usize) -> String {
    match name {
        Some(name) => format!("{sigil}{name}"),
        None => format!("{sigil}{index}"),
    }
}

fn width(access: Access) -> String {
    let narrow = NARROW_ACCESSES.iter().find(|(_, known)| *known == access);
    narrow.map(|(name, _)| format!("{name} ")).unwrap_or_default()
}

fn suffix(when: When) -> &'static str {
    match when {
        When::If => "if",
        When::Unless => "unless",
    }
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Printer<'_> {
    fn function(&self, f: &mut Formatter) -> fmt::Result {
        let Function { name, prototype, body, .. } = self.function;
        let params = prototype.params.iter().enumerate();
        let params = params.map(|(at, &ty)| {
            format!("{}: {}", self.operand(Operand::Value(ValueId(at))), ty.name())
        });
        writeln!(f, "\nfunction {name}({}){} {{", commas(params), after_params(prototype))?;
        self.declarations(f)?;
        for Statement { results, operation, .. } in body {
            let indent = if matches!(operation, Operation::Bind(_)) { "" } else { "    " };
            let equals = if results.is_empty() { "" } else { " = " };
            let results = commas(results.iter().map(|&result| self.operand(result.into())));
            writeln!(f, "{indent}{results}{equals}{}", self.operation(operation))?;
        }
        writeln!(f, "}}")
    }

    /// Leaves out what no statement mentions, which the builder would never hear of.
    fn declarations(&self, f: &mut Formatter) -> fmt::Result {
        let (mut variables, mut slots) = (BTreeSet::new(), BTreeSet::new());
        for statement in &self.function.body {
            let results = statement.results.iter().map(|&result| result.into());
            for operand in statement.operation.operands().into_iter().chain(results) {
                match operand {
                    Operand::Variable(id) => variables.insert(id),
                    Operand::Slot(id) => slots.insert(id),
                    _ => false,
                };
            }
        }
        for id in variables {
            let Variable { ty, pinned, .. } = self.function.variables[id.0];
            let (name, ty) = (self.operand(Operand::Variable(id)), ty.name());
            match pinned {
                Some(register) => writeln!(f, "    pinned {name}: {ty} in {register}")?,
                None => writeln!(f, "    variable {name}: {ty}")?,
            }
        }
        for id in slots {
            let Slot { size, align, .. } = self.function.slots[id.0];
            writeln!(f, "    slot {}[{size}] align {align}", self.operand(Operand::Slot(id)))?;
        }
        Ok(())
    }

    fn operation(&self, operation: &Operation) -> String {
        let one = |operand: &Operand| self.operand(*operand);
        match operation {
            Operation::Copy(a) => one(a),
            Operation::Unary(op, a) => format!("{} {}", op.name(), one(a)),
            Operation::Binary(op, a, b) => format!("{} {}", op.name(), self.pair(*a, *b)),
            Operation::Compare(op, a, b) => format!("{} {}", op.name(), self.pair(*a, *b)),
            Operation::Select(condition, a, b) => {
                format!("select {}, {}", one(condition), self.pair(*a, *b))
            }
            Operation::FMulAdd(a, b, c) => format!("f_mul_add {}, {}, {}", one(a), one(b), one(c)),
            Operation::Convert(op, rounding, a) => {
                let name = ROUNDINGS.iter().find(|it| it.1 == *rounding).map_or("", |it| it.0);
                format!("{} {name} {}", op.name(), one(a))
            }
            Operation::Load(ty, access, place) => {
                format!("load {} {}{}", ty.name(), width(*access), self.place(place))
            }
            Operation::Store(access, place, value) => {
                format!("store {}{}, {}", width(*access), self.place(place), one(value))
            }
            Operation::UseSandbox(Sandbox { data, bytes, code, size }) => {
                let size = size.map_or(String::new(), |size| format!(", {}", one(&size)));
                format!("use_sandbox {}, {bytes}, {code}{size}", one(data))
            }
            Operation::RefreshSandbox => "refresh_sandbox".into(),
            Operation::LoadSandboxed(ty, access, place) => {
                format!(
                    "load_sandboxed {} {}{}",
                    ty.name(),
                    width(*access),
                    self.sandbox_place(place)
                )
            }
            Operation::StoreSandboxed(access, place, value) => {
                format!(
                    "store_sandboxed {}{}, {}",
                    width(*access),
                    self.sandbox_place(place),
                    one(value)
                )
            }
            Operation::Bind(label) if self.function.cold_labels.contains(label) => {
                format!("{}: cold", self.label(*label))
            }
            Operation::Fence => "fence".into(),
            Operation::Atomic(op, pointer, value) => {
                let name =
                    ATOMICS.iter().find(|(_, known)| known == op).map_or("", |(name, _)| name);
                format!("atomic {name} {}, {}", one(pointer), one(value))
            }
            Operation::CompareExchange(pointer, old, new) => {
                format!("compare_exchange {}, {}, {}", one(pointer), one(old), one(new))
            }
            Operation::Bind(label) => format!("{}:", self.label(*label)),
            Operation::Jump(label) => format!("jump {}", self.label(*label)),
            Operation::Branch(when, condition, label) => {
                format!("branch_{} {}, {}", suffix(*when), one(condition), self.label(*label))
            }
            Operation::Switch(index, cases, default) => {
                let cases = commas(cases.iter().map(|&case| self.label(case)));
                format!("switch {}, [{cases}], {}", one(index), self.label(*default))
            }
            Operation::Return(values) if values.is_empty() => "return".into(),
            Operation::Return(values) => format!("return {}", commas(values.iter().map(one))),
            Operation::Call(callee, arguments) => format!("call {}", self.call(callee, arguments)),
            Operation::TailCall(callee, arguments) => {
                format!("tail_call {}", self.call(callee, arguments))
            }
            Operation::Builtin(name, arguments, result) => {
                let result = result.map(|ty| format!(" -> {ty}")).unwrap_or_default();
                format!("builtin {name}({}){result}", commas(arguments.iter().map(one)))
            }
            Operation::Trap(code) => format!("trap {code}"),
            Operation::TrapWhen(when, condition, code) => {
                format!("trap_{} {}, {code}", suffix(*when), one(condition))
            }
            Operation::CatchTraps(record) => format!("catch_traps {}", one(record)),
            Operation::CheckStack => "check_stack".into(),
            Operation::ConsumeFuel(counter, amount) => {
                format!("consume_fuel {}, {amount}", self.place(counter))
            }
            Operation::Position(position) => format!("position {position}"),
            Operation::HandleSideExits(handler) => format!("handle_side_exits {}", one(handler)),
            Operation::SideExit(test, number, live) => {
                let test = test.map(|(when, it)| format!("_{} {},", suffix(when), one(&it)));
                let live = commas(live.iter().map(one));
                format!("side_exit{} {number}, [{live}]", test.unwrap_or_default())
            }
            Operation::LabelAddress(label) => format!("label_address {}", self.label(*label)),
            Operation::LinkRoots(list, roots) => {
                format!("link_roots {}, [{}]", one(list), commas(roots.iter().map(one)))
            }
            Operation::UnlinkRoots(list, roots) => {
                format!("unlink_roots {}, [{}]", one(list), commas(roots.iter().map(one)))
            }
            Operation::TrapHandle => "trap_handle".into(),
            Operation::TryCall(function, arguments) => {
                let arguments = commas(arguments.iter().map(one));
                format!("try_call {}({arguments})", one(function).trim_start_matches('@'))
            }
            Operation::Patchable(bits) => format!("patchable {bits:#x}"),
            Operation::JumpTo(address) => format!("jump_to {}", one(address)),
        }
    }

    fn operand(&self, operand: Operand) -> String {
        match operand {
            Operand::Value(id) => named("%", &self.function.values[id.0].name, id.0),
            Operand::Variable(id) => named("$", &self.function.variables[id.0].name, id.0),
            Operand::Slot(id) => named("&", &self.function.slots[id.0].name, id.0),
            // Even an `i32` says its type, since a bare literal takes the one that its place wants.
            Operand::Constant(ty, bits) => format!("{}:{}", print_literal(ty, bits), ty.name()),
            Operand::Symbol(symbol) => format!("@{}", self.symbol(symbol)),
        }
    }

    fn symbol(&self, symbol: Symbol) -> &str {
        match symbol {
            Symbol::Data(index) => &self.module.data[index].name,
            Symbol::Firmware(index) => &self.module.firmware[index].name,
            Symbol::Function(index) => &self.module.functions[index].name,
        }
    }

    /// A literal needs no type beside an operand that has the same one.
    fn pair(&self, a: Operand, b: Operand) -> String {
        let beside = |operand, other| match (operand, other) {
            (_, Operand::Constant(..)) => self.operand(operand),
            (Operand::Constant(ty, bits), _) if self.function.type_of(other) == ty => {
                print_literal(ty, bits)
            }
            _ => self.operand(operand),
        };
        format!("{}, {}", beside(a, b), beside(b, a))
    }

    fn label(&self, id: LabelId) -> String {
        self.function.labels[id.0].clone().unwrap_or_else(|| format!("L{}", id.0))
    }

    fn sandbox_place(&self, place: &SandboxPlace) -> String {
        let hint = if place.unaligned { " unaligned" } else { "" };
        format!("[{}, {}]{hint}", self.operand(place.address), place.offset)
    }

    fn place(&self, place: &Place) -> String {
        let index =
            place.index.map(|index| format!(" + {}", self.operand(index))).unwrap_or_default();
        let offset = match place.offset {
            0 => String::new(),
            ..0 => format!(" - {}", place.offset.unsigned_abs()),
            _ => format!(" + {}", place.offset),
        };
        let aligned = if place.aligned { " aligned" } else { "" };
        let volatile = if place.volatile { " volatile" } else { "" };
        format!("[{}{index}{offset}]{aligned}{volatile}", self.operand(place.pointer))
    }

    fn call(&self, callee: &Callee, arguments: &[Operand]) -> String {
        let arguments = commas(arguments.iter().map(|&argument| self.operand(argument)));
        let (kind, pointer, prototype) = match callee {
            Callee::Function(index) => {
                return format!("{}({arguments})", self.symbol(Symbol::Function(*index)));
            }
            Callee::Firmware(index) => {
                return format!("{}({arguments})", self.symbol(Symbol::Firmware(*index)));
            }
            Callee::GeneratedPointer(pointer, prototype) => ("generated", pointer, prototype),
            Callee::FirmwarePointer(pointer, prototype) => ("firmware", pointer, prototype),
        };
        format!("{kind} {}({arguments}){}", self.operand(*pointer), after_params(prototype))
    }
}

#[cfg(test)]
mod tests {
    use crate::parse;

    #[test]
    fn a_constant_keeps_its_type_where_another_is_expected() {
        for statement in [
            "%a = and 2.5:f64, 12:i32",
            "%a = add %wide, 12:i32",
            "$wide = 12:i32",
            "$wide = add 1:i32, 12:i32",
            "%a = load i32 [12:i32]",
            "%a = call f(12:i32)",
            "return 12:i32",
        ] {
            let head = "version 1\nfunction f(%wide: i64) -> i64 {\nvariable $wide: i64";
            let text = format!("{head}\n{statement}\nreturn %wide\n}}");
            let printed = parse(&text).unwrap().to_string();
            assert!(printed.contains(statement), "{statement} became {printed}");
            assert_eq!(parse(&printed).unwrap().to_string(), printed);
        }
    }
}
