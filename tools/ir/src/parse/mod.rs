//! Reads a file: first every declaration, so that functions may mention later ones, then the bodies.
//!
//! A statement is one line, so after an error reading goes on with the next line.

mod body;
mod operands;

use super::lex::{self, Line, Token};
use super::literal::parse_integer;
use super::{
    Convention, Data, Diagnostic, Firmware, Function, Module, Prototype, Symbol, VERSION, Value,
};
use rvjit::Type;
use std::collections::BTreeMap;

/// Reading stops after this many errors.
const MAX_ERRORS: usize = 20;
/// The most bytes of `data` in one file.
const MAX_DATA_BYTES: usize = 16 << 20;

type Symbols<'a> = BTreeMap<&'a str, Symbol>;

/// Reads the text of an `.ir` file.
pub fn parse(source: &str) -> Result<Module, Vec<Diagnostic>> {
    let mut lines = lex::lines(source).into_iter().peekable();
    version(lines.next()).map_err(|error| vec![error])?;

    let mut declarations = Declarations::default();
    let mut errors = Vec::new();
    let mut bodies = Vec::new();
    while let Some(mut line) = lines.next() {
        let is_function = line.peek(0) == "function";
        errors.extend(declarations.declare(&mut line).err());
        if is_function {
            let in_body = |line: &Line| {
                line.peek(0) != "}" && (line.peek(0) != "function" || line.peek(1) == ":")
            };
            bodies.push(std::iter::from_fn(|| lines.next_if(in_body)).collect::<Vec<_>>());
            match lines.next_if(|line| line.peek(0) == "}") {
                Some(mut close) => errors.extend(close.expect("}").and(close.expect_end()).err()),
                None => {
                    errors.push(Diagnostic::new(line.span(), "this function has no closing `}`"))
                }
            }
        }
        if errors.len() >= MAX_ERRORS {
            break;
        }
    }

    // With a declaration missing, the bodies would only give errors that follow from it.
    let Declarations { mut module, symbols, .. } = declarations;
    if errors.is_empty() {
        for (index, lines) in bodies.into_iter().enumerate() {
            module.functions[index] = body::parse(&module, &symbols, index, lines, &mut errors);
        }
    }
    errors.sort_by_key(|error| error.span.start);
    errors.truncate(MAX_ERRORS);
    if errors.is_empty() { Ok(module) } else { Err(errors) }
}

fn version(first: Option<Line>) -> Result<(), Diagnostic> {
    let missing = |span| {
        Diagnostic::new(span, "the file does not state its version")
            .with_help(format!("begin it with the line `version {VERSION}`"))
    };
    let mut line = first.ok_or_else(|| missing(0..0))?;
    if !line.eat("version") {
        return Err(missing(line.span()));
    }
    let number = line.take("a version number")?;
    if parse_integer(number.text) != Some(VERSION.into()) {
        return Err(
            number.error(format!("this rvjit reads only version {VERSION} of the text form"))
        );
    }
    line.expect_end()
}

#[derive(Default)]
struct Declarations<'a> {
    module: Module,
    symbols: Symbols<'a>,
    data_bytes: usize,
}

impl<'a> Declarations<'a> {
    fn declare(&mut self, line: &mut Line<'a>) -> Result<(), Diagnostic> {
        let read = match line.peek(0) {
            "function" => Self::function,
            "firmware" => Self::firmware,
            "data" => Self::data,
            _ => return Err(line.expected("`function`, `firmware` or `data`")),
        };
        line.take("a keyword")?;
        let name = line.take_name("", "a name")?;
        let symbol = read(self, name, line)?;
        if self.symbols.insert(name.text, symbol).is_some() {
            return Err(name.error(format!("`{}` is defined twice", name.text)));
        }
        line.expect_end()
    }

    fn function(&mut self, name: Token, line: &mut Line) -> Result<Symbol, Diagnostic> {
        let mut seen = std::collections::BTreeSet::new();
        let values = line.enclosed(["(", ")"], |line| {
            let name = line.take_name("%", "a parameter such as `%x: i32`")?;
            if !seen.insert(name.text) {
                return Err(name.error(format!("`{}` is defined twice", name.text)));
            }
            line.expect(":")?;
            Ok(Value { name: Some(name.text[1..].into()), ty: ty(line)? })
        })?;
        let prototype = prototype(line, values.iter().map(|value| value.ty).collect())?;
        line.expect("{")?;
        let (span, name) = (name.span(), name.text.into());
        self.module.functions.push(Function {
            name,
            prototype,
            values,
            span,
            ..Function::default()
        });
        Ok(Symbol::Function(self.module.functions.len() - 1))
    }

    fn firmware(&mut self, name: Token, line: &mut Line) -> Result<Symbol, Diagnostic> {
        let params = line.enclosed(["(", ")"], ty)?;
        let prototype = prototype(line, params)?;
        let address = line.eat("at").then(|| integer(line, "an address")).transpose()?;
        self.module.firmware.push(Firmware { name: name.text.into(), prototype, address });
        Ok(Symbol::Firmware(self.module.firmware.len() - 1))
    }

    fn data(&mut self, name: Token, line: &mut Line) -> Result<Symbol, Diagnostic> {
        line.expect("[")?;
        let size: u32 = integer(line, "a size in bytes")?;
        line.expect("]")?;
        self.data_bytes += size as usize;
        if self.data_bytes > MAX_DATA_BYTES {
            return Err(
                name.error(format!("a file may have at most {MAX_DATA_BYTES} bytes of data"))
            );
        }
        let mut bytes = Vec::new();
        if line.eat("=") {
            while !line.at_end() {
                let group = line.take("bytes")?;
                let digits: Option<Vec<_>> =
                    group.text.chars().map(|digit| digit.to_digit(16)).collect();
                let digits = digits
                    .filter(|digits| digits.len() % 2 == 0)
                    .ok_or_else(|| group.error("expected pairs of hex digits, such as `01ff`"))?;
                bytes.extend(digits.chunks(2).map(|pair| (pair[0] << 4 | pair[1]) as u8));
                if bytes.len() > size as usize {
                    return Err(group.error(format!("`{}` holds only {size} bytes", name.text)));
                }
            }
        }
        bytes.resize(size as usize, 0);
        self.module.data.push(Data { name: name.text.into(), bytes });
        Ok(Symbol::Data(self.module.data.len() - 1))
    }
}

/// What follows a parameter list: any results, then any convention.
fn prototype(line: &mut Line, params: Vec<Type>) -> Result<Prototype, Diagnostic> {
    let results = if line.eat("->") { line.list(ty)? } else { Vec::new() };
    let conventions = Convention::all().map(|convention| (convention.name(), convention));
    let convention =
        line.eat("convention").then(|| keyword(line, "convention", conventions)).transpose()?;
    Ok(Prototype { params, results, convention: convention.unwrap_or_default() })
}

fn ty(line: &mut Line) -> Result<Type, Diagnostic> {
    keyword(line, "type", Type::ALL.into_iter().map(|ty| (ty.name(), ty)))
}

/// The one of `choices`, each a `kind` of thing, that the next token names.
fn keyword<T>(
    line: &mut Line,
    kind: &str,
    choices: impl Iterator<Item = (&'static str, T)> + Clone,
) -> Result<T, Diagnostic> {
    let word = line.take_name("", &format!("a {kind}"))?;
    let found = choices.clone().find(|(name, _)| *name == word.text);
    found.map(|(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.map(|(name, _)| format!("`{name}`")).collect();
        word.error(format!("unknown {kind} `{}`", word.text))
            .with_help(format!("the choices are {}", names.join(", ")))
    })
}

fn integer<T: TryFrom<i128>>(line: &mut Line, what: &str) -> Result<T, Diagnostic> {
    let number = parse_integer(line.peek(0)).ok_or_else(|| line.expected(what))?;
    let token = line.take(what)?;
    let kind = std::any::type_name::<T>();
    T::try_from(number).map_err(|_| token.error(format!("{what} must fit in a `{kind}`")))
}
