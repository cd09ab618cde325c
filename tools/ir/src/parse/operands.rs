//! Names, literals, places and callees inside a function.

use super::body::Body;
use super::{integer, prototype, ty};
use crate::lex::{Line, Token};
use crate::literal::{default_type, is_literal, parse_literal};
use crate::{Callee, Diagnostic, LabelId, Operand, Place, Symbol};
use rvjit::Type;

/// An operand as written. A bare literal takes its type from where it stands.
#[derive(Clone, Copy)]
pub enum Written<'a> {
    Typed(Operand),
    Literal(Token<'a>),
}

impl Written<'_> {
    pub fn resolve(self, expected: Option<Type>) -> Result<Operand, Diagnostic> {
        match self {
            Self::Typed(operand) => Ok(operand),
            Self::Literal(token) => {
                let ty = expected.unwrap_or(default_type(token.text));
                let bits = parse_literal(token.text, ty).map_err(|message| {
                    let error = token.error(message);
                    match expected {
                        Some(_) => error,
                        None => {
                            error.with_help("a literal of another type is written like `1:i64`")
                        }
                    }
                })?;
                Ok(Operand::Constant(ty, bits))
            }
        }
    }
}

/// Gives each of `written` the type at its position in `types`.
pub fn resolve_all(written: Vec<Written>, types: &[Type]) -> Result<Vec<Operand>, Diagnostic> {
    written.into_iter().enumerate().map(|(at, one)| one.resolve(types.get(at).copied())).collect()
}

impl<'a> Body<'a> {
    pub fn written(&self, line: &mut Line<'a>) -> Result<Written<'a>, Diagnostic> {
        let text = line.peek(0);
        if is_literal(text) {
            let literal = Written::Literal(line.take("a literal")?);
            let typed = line.eat(":");
            return if typed {
                literal.resolve(Some(ty(line)?)).map(Written::Typed)
            } else {
                Ok(literal)
            };
        }
        if !text.starts_with(['%', '$', '&', '@']) {
            let meant = ["%", "$", "&"].map(|sigil| format!("{sigil}{text}"));
            let error = line.expected("an operand");
            return Err(match meant.iter().find(|name| self.locals.contains_key(name.as_str())) {
                Some(name) => error.with_help(format!("did you mean `{name}`?")),
                None => error,
            });
        }
        let token = line.take("an operand")?;
        if let Some(name) = text.strip_prefix('@') {
            return Ok(Written::Typed(Operand::Symbol(self.symbol(token, name)?)));
        }
        self.local(token).map(Written::Typed)
    }

    pub fn local(&self, token: Token) -> Result<Operand, Diagnostic> {
        self.locals.get(token.text).copied().ok_or_else(|| {
            let error = token.error(format!("`{}` is not defined above this line", token.text));
            let error = match token.text.starts_with('$') {
                true => error.with_help(format!("declare it like `variable {}: i32`", token.text)),
                false => error,
            };
            error.suggesting(token.text, self.locals.keys().map(String::as_str))
        })
    }

    fn symbol(&self, token: Token, name: &str) -> Result<Symbol, Diagnostic> {
        self.symbols.get(name).copied().ok_or_else(|| {
            token
                .error(format!("this file defines nothing called `{name}`"))
                .suggesting(name, self.symbols.keys().copied())
        })
    }

    pub fn operand(
        &self,
        line: &mut Line<'a>,
        expected: Option<Type>,
    ) -> Result<Operand, Diagnostic> {
        self.written(line)?.resolve(expected)
    }

    /// An operand and the comma after it.
    pub fn leading(
        &self,
        line: &mut Line<'a>,
        expected: Option<Type>,
    ) -> Result<Operand, Diagnostic> {
        let operand = self.operand(line, expected)?;
        line.expect(",")?;
        Ok(operand)
    }

    /// Two operands of one type, which either may supply.
    pub fn pair(
        &self,
        line: &mut Line<'a>,
        fallback: Option<Type>,
    ) -> Result<(Operand, Operand), Diagnostic> {
        self.alike(line, fallback).map(|[left, right]| (left, right))
    }

    /// Operands of one type, which any of them may supply.
    pub fn alike<const N: usize>(
        &self,
        line: &mut Line<'a>,
        fallback: Option<Type>,
    ) -> Result<[Operand; N], Diagnostic> {
        let mut written = vec![self.written(line)?];
        while written.len() < N {
            line.expect(",")?;
            written.push(self.written(line)?);
        }
        let ty = written.iter().find_map(|one| match one {
            Written::Typed(operand) => Some(self.function.type_of(*operand)),
            Written::Literal(_) => None,
        });
        let operands = written.into_iter().map(|one| one.resolve(ty.or(fallback)));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        Ok(std::array::from_fn(|at| operands[at]))
    }

    pub fn place(&self, line: &mut Line<'a>) -> Result<Place, Diagnostic> {
        line.expect("[")?;
        let mut place = Place::new(self.operand(line, Some(Type::Ptr))?);
        // A literal index has its type written, which tells it from an offset.
        if line.peek(0) == "+" && (!is_literal(line.peek(1)) || line.peek(2) == ":") {
            line.expect("+")?;
            place.index = Some(self.operand(line, Some(Type::I32))?);
        }
        if line.eat("-") {
            let span = line.span();
            let magnitude: u32 = integer(line, "an offset")?;
            place.offset = i32::try_from(-i64::from(magnitude))
                .map_err(|_| Diagnostic::new(span, "an offset must fit in a `i32`"))?;
        } else if line.eat("+") || line.peek(0).starts_with('-') {
            place.offset = integer(line, "an offset")?;
        }
        line.expect("]")?;
        loop {
            if line.eat("aligned") {
                place.aligned = true;
            } else if line.eat("volatile") {
                place.volatile = true;
            } else {
                return Ok(place);
            }
        }
    }

    pub fn label(&self, line: &mut Line<'a>) -> Result<LabelId, Diagnostic> {
        let token = line.take_name("", "a label")?;
        self.labels.get(token.text).copied().ok_or_else(|| {
            token
                .error(format!("this function has no label `{}`", token.text))
                .suggesting(token.text, self.labels.keys().copied())
        })
    }

    /// What follows `call` or `tail_call`.
    pub fn call(&self, line: &mut Line<'a>) -> Result<(Callee, Vec<Operand>), Diagnostic> {
        let name = line.take_name("", "a function's name, `generated` or `firmware`")?;
        if matches!(name.text, "generated" | "firmware") && line.peek(0) != "(" {
            let pointer = self.operand(line, Some(Type::Ptr))?;
            let arguments = line.enclosed(["(", ")"], |line| self.operand(line, None))?;
            let params = arguments.iter().map(|&argument| self.function.type_of(argument));
            let prototype = prototype(line, params.collect())?;
            let callee = match name.text {
                "generated" => Callee::GeneratedPointer(pointer, prototype),
                _ => Callee::FirmwarePointer(pointer, prototype),
            };
            return Ok((callee, arguments));
        }
        let callee = match self.symbol(name, name.text)? {
            Symbol::Function(index) => Callee::Function(index),
            Symbol::Firmware(index) => Callee::Firmware(index),
            Symbol::Data(_) => {
                return Err(name.error(format!("`{}` is data, not a function", name.text)));
            }
        };
        let written = line.enclosed(["(", ")"], |line| self.written(line))?;
        let arguments = resolve_all(written, &callee.prototype(self.module).params)?;
        Ok((callee, arguments))
    }
}
