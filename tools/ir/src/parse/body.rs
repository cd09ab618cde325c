//! The statements of one function.

use super::operands::resolve_all;
use super::{MAX_ERRORS, Symbols, integer, keyword, ty};
use crate::lex::{Line, Token};
use crate::literal::is_literal;
use crate::*;
use rvjit::{Access, Binary, Condition, Reg, Type, Unary};
use std::collections::{BTreeMap, BTreeSet};

/// The words that begin a statement, apart from the names of arithmetic.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "variable", "pinned", "slot", "select", "load", "store", "fence", "atomic", "compare_exchange",
    "jump", "branch_if", "branch_unless", "switch", "return", "call", "tail_call", "trap",
    "trap_if", "trap_unless", "catch_traps", "check_stack", "consume_fuel", "position", "builtin",
    "f_mul_add",
    "use_sandbox", "refresh_sandbox", "load_sandboxed", "store_sandboxed", "handle_side_exits",
    "side_exit", "side_exit_if", "side_exit_unless", "label_address", "jump_to", "link_roots",
    "unlink_roots", "trap_handle", "try_call", "patchable",
];

pub struct Body<'a> {
    pub module: &'a Module,
    pub symbols: &'a Symbols<'a>,
    pub function: Function,
    /// Values, variables and slots so far, by their names with sigils.
    pub locals: BTreeMap<String, Operand>,
    pub labels: BTreeMap<&'a str, LabelId>,
}

/// Completes the declared function `index` from `lines`.
pub fn parse<'a>(
    module: &'a Module,
    symbols: &'a Symbols<'a>,
    index: usize,
    lines: Vec<Line<'a>>,
    errors: &mut Vec<Diagnostic>,
) -> Function {
    let function = module.functions[index].clone();
    let params = function.values.iter().enumerate();
    let locals = params
        .map(|(at, value)| {
            (format!("%{}", value.name.as_deref().unwrap_or_default()), Operand::Value(ValueId(at)))
        })
        .collect();
    let mut body = Body { module, symbols, function, locals, labels: BTreeMap::new() };
    for line in lines.iter().filter(|line| line.peek(1) == ":") {
        errors.extend(body.declare_label(line.clone()).err());
    }

    // Names that a refused line would have defined. A line that uses one is not reported too.
    let mut lost = BTreeSet::new();
    for mut line in lines {
        if errors.len() >= MAX_ERRORS {
            break;
        }
        let whole = line.clone();
        if let Err(error) = body.statement(&mut line) {
            let words = (0..).map(|at| whole.peek(at)).take_while(|word| !word.is_empty());
            if !words.clone().any(|word| lost.contains(word)) {
                errors.push(error);
            }
            let is_new =
                |word: &&str| word.starts_with(['%', '$', '&']) && !body.locals.contains_key(*word);
            lost.extend(words.filter(is_new));
        }
    }
    body.function
}

impl<'a> Body<'a> {
    fn declare_label(&mut self, mut line: Line<'a>) -> Result<(), Diagnostic> {
        // Reading the line as a statement reports a name that is none.
        let Ok(name) = line.take_name("", "a label") else { return Ok(()) };
        if self.labels.insert(name.text, LabelId(self.function.labels.len())).is_some() {
            return Err(name.error(format!("the label `{}` is bound twice", name.text)));
        }
        self.function.labels.push(Some(name.text.into()));
        Ok(())
    }

    fn define(&mut self, name: Token, operand: Operand) -> Result<Name, Diagnostic> {
        if self.locals.contains_key(name.text) {
            let error = name.error(format!("`{}` is defined twice", name.text));
            return Err(match operand {
                Operand::Value(_) => error
                    .with_help("a value is assigned once; use a `$variable` for one that changes"),
                _ => error,
            });
        }
        self.locals.insert(name.text.into(), operand);
        Ok(Some(name.text[1..].into()))
    }

    fn statement(&mut self, line: &mut Line<'a>) -> Result<(), Diagnostic> {
        let (results, operation) = if line.peek(1) == ":" {
            let label = self.label(line)?;
            line.expect(":")?;
            if line.eat("cold") {
                self.function.cold_labels.insert(label);
            }
            (Vec::new(), Operation::Bind(label))
        } else if line.eat("variable") {
            return self.variable(line, false);
        } else if line.eat("pinned") {
            return self.variable(line, true);
        } else if line.eat("slot") {
            return self.slot(line);
        } else {
            self.assignment(line)?
        };
        line.expect_end()?;
        self.function.body.push(Statement { results, operation, span: line.span() });
        Ok(())
    }

    fn variable(&mut self, line: &mut Line<'a>, is_pinned: bool) -> Result<(), Diagnostic> {
        let name = line.take_name("$", "a variable such as `$sum`")?;
        line.expect(":")?;
        let ty = ty(line)?;
        let mut pinned = None;
        if is_pinned {
            line.expect("in")?;
            let register = line.take_name("", "a register")?;
            let unknown = || register.error(format!("there is no register `{}`", register.text));
            pinned = Some(Reg::by_name(register.text).ok_or_else(unknown)?);
        }
        let name =
            self.define(name, Operand::Variable(VariableId(self.function.variables.len())))?;
        self.function.variables.push(Variable { name, ty, pinned });
        line.expect_end()
    }

    fn slot(&mut self, line: &mut Line<'a>) -> Result<(), Diagnostic> {
        let name = line.take_name("&", "a slot such as `&buffer`")?;
        line.expect("[")?;
        let size = integer(line, "a size in bytes")?;
        line.expect("]")?;
        line.expect("align")?;
        let align = integer(line, "an alignment in bytes")?;
        let name = self.define(name, Operand::Slot(SlotId(self.function.slots.len())))?;
        self.function.slots.push(Slot { name, size, align });
        line.expect_end()
    }

    fn assignment(
        &mut self,
        line: &mut Line<'a>,
    ) -> Result<(Vec<Destination>, Operation), Diagnostic> {
        let mut names = Vec::new();
        if line.peek(0).starts_with(['%', '$']) {
            names = line.list(|line| {
                let sigil = if line.peek(0).starts_with('$') { "$" } else { "%" };
                line.take_name(sigil, "a value or a variable")
            })?;
            line.expect("=")?;
        }
        let assigned = names.first().and_then(|name| self.locals.get(name.text));
        let operation =
            self.operation(line, assigned.map(|&operand| self.function.type_of(operand)))?;

        let types = self.result_types(&operation);
        if names.len() != types.len()
            && !(names.is_empty() && matches!(operation, Operation::Call(..)))
        {
            let message =
                format!("this gives {} result(s), but {} are assigned", types.len(), names.len());
            return Err(Diagnostic::new(line.span(), message));
        }
        let mut results = Vec::new();
        for (name, ty) in names.into_iter().zip(types) {
            if name.text.starts_with('%') {
                let id = self.function.new_value(ty);
                self.function.values[id.0].name = self.define(name, Operand::Value(id))?;
                results.push(Destination::Value(id));
            } else if let Operand::Variable(id) = self.local(name)? {
                results.push(Destination::Variable(id));
            }
        }
        Ok((results, operation))
    }

    fn result_types(&self, operation: &Operation) -> Vec<Type> {
        let type_of = |operand: &Operand| self.function.type_of(*operand);
        vec![match operation {
            Operation::Copy(a) | Operation::Select(_, a, _) | Operation::FMulAdd(a, ..) => {
                type_of(a)
            }
            Operation::Unary(op, a) | Operation::Convert(op, _, a) => unary_result(*op, type_of(a)),
            Operation::Binary(op, a, _) => binary_result(*op, type_of(a)),
            Operation::Compare(..) => Type::I32,
            Operation::LabelAddress(_) | Operation::TrapHandle | Operation::Patchable(_) => {
                Type::Ptr
            }
            Operation::TryCall(Operand::Symbol(Symbol::Function(index)), _) => {
                return [&[Type::I32][..], &self.module.functions[*index].prototype.results]
                    .concat();
            }
            Operation::Atomic(.., a) | Operation::CompareExchange(.., a) => type_of(a),
            Operation::Load(ty, ..)
            | Operation::LoadSandboxed(ty, ..)
            | Operation::Builtin(.., Some(ty)) => *ty,
            Operation::Call(callee, _) => return callee.prototype(self.module).results.clone(),
            Operation::Store(..)
            | Operation::UseSandbox(..)
            | Operation::RefreshSandbox
            | Operation::StoreSandboxed(..)
            | Operation::Fence
            | Operation::Bind(..)
            | Operation::Jump(..)
            | Operation::Branch(..)
            | Operation::Switch(..)
            | Operation::Return(..)
            | Operation::TailCall(..)
            | Operation::Builtin(.., None)
            | Operation::Trap(..)
            | Operation::TrapWhen(..)
            | Operation::CatchTraps(..)
            | Operation::CheckStack
            | Operation::ConsumeFuel(..)
            | Operation::Position(..)
            | Operation::HandleSideExits(..)
            | Operation::SideExit(..)
            | Operation::JumpTo(..)
            | Operation::LinkRoots(..)
            | Operation::UnlinkRoots(..)
            | Operation::TryCall(..) => return Vec::new(),
        }]
    }

    /// `assigned` is the type of the variable that takes the result, if one does.
    fn operation(
        &self,
        line: &mut Line<'a>,
        assigned: Option<Type>,
    ) -> Result<Operation, Diagnostic> {
        if is_literal(line.peek(0)) || line.peek(0).starts_with(['%', '$', '&', '@']) {
            return Ok(Operation::Copy(self.operand(line, assigned)?));
        }
        let word = line.take_name("", "an operation")?;
        let when = if word.text.ends_with("_if") { When::If } else { When::Unless };
        let (pointer, int) = (Some(Type::Ptr), Some(Type::I32));
        Ok(match word.text {
            "select" => {
                let condition = self.leading(line, None)?;
                let (a, b) = self.pair(line, assigned)?;
                Operation::Select(condition, a, b)
            }
            "f_mul_add" => {
                let [a, b, c] = self.alike(line, assigned)?;
                Operation::FMulAdd(a, b, c)
            }
            "load" => Operation::Load(ty(line)?, access(line)?, self.place(line)?),
            "store" => {
                let (access, place) = (access(line)?, self.place(line)?);
                line.expect(",")?;
                Operation::Store(access, place, self.operand(line, None)?)
            }
            "use_sandbox" => Operation::UseSandbox(self.sandbox(line)?),
            "refresh_sandbox" => Operation::RefreshSandbox,
            "load_sandboxed" => {
                Operation::LoadSandboxed(ty(line)?, access(line)?, self.sandbox_place(line)?)
            }
            "store_sandboxed" => {
                let (access, place) = (access(line)?, self.sandbox_place(line)?);
                line.expect(",")?;
                Operation::StoreSandboxed(access, place, self.operand(line, None)?)
            }
            "fence" => Operation::Fence,
            "atomic" => {
                let op = keyword(line, "kind of atomic", ATOMICS.into_iter())?;
                Operation::Atomic(op, self.leading(line, pointer)?, self.operand(line, int)?)
            }
            "compare_exchange" => Operation::CompareExchange(
                self.leading(line, pointer)?,
                self.leading(line, int)?,
                self.operand(line, int)?,
            ),
            "jump" => Operation::Jump(self.label(line)?),
            "branch_if" | "branch_unless" => {
                Operation::Branch(when, self.leading(line, None)?, self.label(line)?)
            }
            "switch" => {
                let index = self.leading(line, int)?;
                let cases = line.enclosed(["[", "]"], |line| self.label(line))?;
                line.expect(",")?;
                Operation::Switch(index, cases, self.label(line)?)
            }
            "return" if line.at_end() => Operation::Return(Vec::new()),
            "return" => {
                let written = line.list(|line| self.written(line))?;
                Operation::Return(resolve_all(written, &self.function.prototype.results)?)
            }
            "call" => {
                self.call(line).map(|(callee, arguments)| Operation::Call(callee, arguments))?
            }
            "tail_call" => {
                self.call(line).map(|(callee, arguments)| Operation::TailCall(callee, arguments))?
            }
            "builtin" => {
                let name = line.take_name("", "a builtin's name")?;
                let arguments = line.enclosed(["(", ")"], |line| self.operand(line, None))?;
                Operation::Builtin(
                    name.text.into(),
                    arguments,
                    line.eat("->").then(|| ty(line)).transpose()?,
                )
            }
            "trap" => Operation::Trap(trap_code(line)?),
            "trap_if" | "trap_unless" => {
                Operation::TrapWhen(when, self.leading(line, None)?, trap_code(line)?)
            }
            "catch_traps" => Operation::CatchTraps(self.operand(line, pointer)?),
            "check_stack" => Operation::CheckStack,
            "consume_fuel" => {
                let counter = self.place(line)?;
                line.expect(",")?;
                Operation::ConsumeFuel(counter, integer(line, "an amount of fuel")?)
            }
            "position" => Operation::Position(integer(line, "a position")?),
            "handle_side_exits" => Operation::HandleSideExits(self.exit_handler(line)?),
            "side_exit" | "side_exit_if" | "side_exit_unless" => {
                let has_test = word.text != "side_exit";
                let condition = has_test.then(|| self.leading(line, None)).transpose()?;
                let number = integer(line, "an exit's number")?;
                line.expect(",")?;
                let live = line.enclosed(["[", "]"], |line| self.operand(line, None))?;
                Operation::SideExit(condition.map(|it| (when, it)), number, live)
            }
            "label_address" => Operation::LabelAddress(self.label(line)?),
            "jump_to" => Operation::JumpTo(self.operand(line, pointer)?),
            "link_roots" => Operation::LinkRoots(self.leading(line, pointer)?, self.roots(line)?),
            "unlink_roots" => {
                Operation::UnlinkRoots(self.leading(line, pointer)?, self.roots(line)?)
            }
            "trap_handle" => Operation::TrapHandle,
            "try_call" => match self.call(line)? {
                (Callee::Function(index), arguments) => {
                    Operation::TryCall(Operand::Symbol(Symbol::Function(index)), arguments)
                }
                _ => return Err(word.error("`try_call` takes the name of a function of this file")),
            },
            "patchable" => Operation::Patchable(integer(line, "the word's bits")?),
            _ => self.arithmetic(word, line)?,
        })
    }

    fn roots(&self, line: &mut Line<'a>) -> Result<Vec<Operand>, Diagnostic> {
        line.enclosed(["[", "]"], |line| self.local(line.take_name("$", "a variable")?))
    }

    fn exit_handler(&self, line: &mut Line<'a>) -> Result<Operand, Diagnostic> {
        let expected = Prototype {
            params: vec![Type::Ptr; 2],
            results: self.function.prototype.results.clone(),
            convention: Convention::C,
        };
        match self.operand(line, Some(Type::Ptr))? {
            handler @ Operand::Symbol(Symbol::Firmware(at))
                if self.module.firmware[at].prototype == expected =>
            {
                Ok(handler)
            }
            _ => Err(Diagnostic::new(
                line.span(),
                "a handler must be `firmware` that takes `(ptr, ptr)` and has this function's result",
            )),
        }
    }

    fn sandbox(&self, line: &mut Line<'a>) -> Result<Sandbox, Diagnostic> {
        let span = line.span();
        let (data, bytes) =
            (self.leading(line, Some(Type::Ptr))?, integer(line, "a size in bytes")?);
        line.expect(",")?;
        let code = trap_code(line)?;
        let size = line.eat(",").then(|| self.operand(line, Some(Type::Ptr))).transpose()?;
        let holds = |operand, bytes: u32| matches!(operand, Operand::Symbol(Symbol::Data(at)) if self.module.data[at].bytes.len() >= bytes as usize);
        if !holds(data, bytes) || !size.is_none_or(|size| holds(size, 4)) {
            return Err(Diagnostic::new(
                span,
                "a sandbox and its size must each be `data` that is large enough",
            ));
        }
        Ok(Sandbox { data, bytes, code, size })
    }

    fn sandbox_place(&self, line: &mut Line<'a>) -> Result<SandboxPlace, Diagnostic> {
        line.expect("[")?;
        let (address, offset) = (self.leading(line, Some(Type::I32))?, integer(line, "an offset")?);
        line.expect("]")?;
        Ok(SandboxPlace { address, offset, unaligned: line.eat("unaligned") })
    }

    fn arithmetic(&self, word: Token, line: &mut Line<'a>) -> Result<Operation, Diagnostic> {
        if let Some(&op) = Unary::ALL.iter().find(|op| op.name() == word.text) {
            // No operand starts with a letter, apart from `inf` and `nan`.
            let next = line.peek(0);
            if CONVERSIONS.contains(&op)
                && next.starts_with(char::is_alphabetic)
                && !is_literal(next)
            {
                let rounding = keyword(line, "rounding mode", ROUNDINGS.into_iter())?;
                return Ok(Operation::Convert(op, rounding, self.operand(line, None)?));
            }
            Ok(Operation::Unary(op, self.operand(line, None)?))
        } else if let Some(&op) = Binary::ALL.iter().find(|op| op.name() == word.text) {
            self.pair(line, None).map(|(a, b)| Operation::Binary(op, a, b))
        } else if let Some(&op) = Condition::ALL.iter().find(|op| op.name() == word.text) {
            self.pair(line, None).map(|(a, b)| Operation::Compare(op, a, b))
        } else {
            let known = (Binary::ALL.iter().map(|op| op.name()))
                .chain(Unary::ALL.iter().map(|op| op.name()))
                .chain(Condition::ALL.iter().map(|op| op.name()))
                .chain(KEYWORDS.iter().copied());
            Err(word
                .error(format!("unknown operation `{}`", word.text))
                .suggesting(word.text, known))
        }
    }
}

/// The library would turn 0 into 1, and the file would then say one thing and do another.
fn trap_code(line: &mut Line) -> Result<u8, Diagnostic> {
    let span = line.span();
    let code = u8::try_from(integer::<i128>(line, "a trap code")?).ok().filter(|&code| code != 0);
    code.ok_or_else(|| Diagnostic::new(span, "a trap code is from 1 to 255"))
}

fn access(line: &mut Line) -> Result<Access, Diagnostic> {
    match line.peek(0) {
        "[" => Ok(Access::Whole),
        "" => Err(line.expected("`[`")),
        _ => keyword(line, "width", NARROW_ACCESSES.into_iter()),
    }
}
