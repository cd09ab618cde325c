//! Reads C signatures from text, without a heap.
//!
//! ```text
//! signature = ("void" | type) "(" [item {"," item}] ")"
//! item      = {flag} type | "..."
//! type      = scalar | ["packed" | "union" | "aligned" N] "{" [member {"," member}] "}"
//! member    = type | "[" N "x" member "]"
//! ```

use super::{CSignature, CType, Flag, Members};
use core::fmt;

/// How deep aggregates and arrays may nest.
const MAX_DEPTH: usize = 24;

const SCALARS: [(&str, CType); 15] = [
    ("bool", CType::BOOL),
    ("i8", CType::I8),
    ("u8", CType::U8),
    ("i16", CType::I16),
    ("u16", CType::U16),
    ("i32", CType::I32),
    ("u32", CType::U32),
    ("i64", CType::I64),
    ("u64", CType::U64),
    ("i128", CType::I128),
    ("u128", CType::U128),
    ("ptr", CType::PTR),
    ("f32", CType::F32),
    ("f64", CType::F64),
    ("f128", CType::F128),
];

const FLAGS: [(&str, Flag); 4] = [
    ("inreg", Flag::InRegister),
    ("nest", Flag::Nest),
    ("byval", Flag::ByValue),
    ("sret", Flag::StructReturn),
];

/// A mistake in the text of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct SignatureError {
    /// How many bytes of the text come before the mistake.
    pub offset: usize,
    /// What is wrong there.
    pub kind: SignatureErrorKind,
}

/// What is wrong with the text of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum SignatureErrorKind {
    /// A type should start here.
    ExpectedType,
    /// This character should be here.
    Expected(char),
    /// A comma or this closing bracket should be here.
    ExpectedCommaOr(char),
    /// A decimal number below 2^32 should be here.
    ExpectedNumber,
    /// The alignment is not a power of two up to 32,768.
    BadAlignment,
    /// An array is an argument or the result, which C does not allow.
    BareArray,
    /// There is a second `...`.
    SecondEllipsis,
    /// This type cannot follow `...`, because C would promote it.
    NotPromoted,
    /// Text follows the closing parenthesis.
    TrailingText,
    /// Aggregates and arrays nest more than 24 deep.
    TooDeep,
    /// The storage that was lent for the types is full.
    TooManyTypes,
}

impl fmt::Display for SignatureErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::ExpectedType => {
                f.write_str("expected a type: ")?;
                SCALARS.iter().try_for_each(|(name, _)| write!(f, "{name}, "))?;
                "{..}, packed{..}, union{..} or aligned N {..}"
            }
            Self::Expected(wanted) => return write!(f, "expected `{wanted}`"),
            Self::ExpectedCommaOr(wanted) => return write!(f, "expected `,` or `{wanted}`"),
            Self::ExpectedNumber => "expected a decimal number below 4294967296",
            Self::BadAlignment => "an alignment is a power of two, at most 32768",
            Self::BareArray => "an array can only be a member; put it in `{..}`, or pass `ptr`",
            Self::SecondEllipsis => "a signature has only one `...`",
            Self::NotPromoted => "C promotes this type after `...`; write i32 or f64",
            Self::TrailingText => "unexpected text after the signature",
            Self::TooDeep => return write!(f, "types nest more than {MAX_DEPTH} deep"),
            Self::TooManyTypes => "too many arguments",
        };
        f.write_str(text)
    }
}

impl fmt::Display for SignatureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "column {}: {}", self.offset.saturating_add(1), self.kind)
    }
}

impl core::error::Error for SignatureError {}

impl<'a> CSignature<'a> {
    /// Reads a signature such as `{f32, i32}(ptr, ..., f64)`.
    ///
    /// `storage` needs room for the parameters and the result; what it holds does not matter.
    pub fn parse(text: &str, storage: &'a mut [CType]) -> Result<Self, SignatureError> {
        let mut parser = Parser { length: text.len(), rest: text.as_bytes() };
        parser.eat("\u{feff}");
        let mut slots = storage.iter_mut();
        let mut count = 0usize;
        let mut store = |ty, offset| {
            let full = SignatureError { offset, kind: SignatureErrorKind::TooManyTypes };
            *slots.next().ok_or(full)? = ty;
            Ok(())
        };

        let has_result = !parser.eat_word("void");
        if has_result {
            store(parser.ty()?, 0)?;
        }
        parser.expect("(")?;
        let mut named = None;
        let mut more = !parser.eat(")");
        while more {
            let start = parser.offset();
            if parser.eat("...") {
                if named.replace(count).is_some() {
                    return Err(at(start, SignatureErrorKind::SecondEllipsis));
                }
            } else {
                store(parser.param(named.is_some())?, start)?;
                count = count.wrapping_add(1);
            }
            more = parser.comma_or(")")?;
        }
        if parser.offset() < parser.length {
            return Err(parser.error(SignatureErrorKind::TrailingText));
        }

        let (result, params) = match &*storage {
            [result, params @ ..] if has_result => (Some(result), params),
            params => (None, params),
        };
        let signature = CSignature::new(params.get(..count).unwrap_or_default(), result);
        Ok(named.map_or(signature, |named| signature.variadic(named)))
    }
}

fn at(offset: usize, kind: SignatureErrorKind) -> SignatureError {
    SignatureError { offset, kind }
}

/// A bracket that is open.
enum Open {
    Aggregate { members: Members, alignment: u16 },
    Array { count: u32 },
}

struct Parser<'t> {
    length: usize,
    rest: &'t [u8],
}

impl Parser<'_> {
    /// Where the next token starts.
    fn offset(&mut self) -> usize {
        self.rest = self.rest.trim_ascii_start();
        self.length.wrapping_sub(self.rest.len())
    }

    fn error(&mut self, kind: SignatureErrorKind) -> SignatureError {
        at(self.offset(), kind)
    }

    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(token.as_bytes());
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(word.as_bytes());
        let rest = rest.filter(|rest| !rest.first().is_some_and(u8::is_ascii_alphanumeric));
        rest.map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), SignatureError> {
        if self.eat(token) {
            return Ok(());
        }
        Err(self.error(SignatureErrorKind::Expected(token.chars().next().unwrap_or_default())))
    }

    /// Whether a comma follows, rather than `close`.
    fn comma_or(&mut self, close: &str) -> Result<bool, SignatureError> {
        let comma = self.eat(",");
        if comma || self.eat(close) {
            return Ok(comma);
        }
        let close = close.chars().next().unwrap_or_default();
        Err(self.error(SignatureErrorKind::ExpectedCommaOr(close)))
    }

    fn number(&mut self) -> Result<u32, SignatureError> {
        let error = self.error(SignatureErrorKind::ExpectedNumber);
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.rest {
            let shifted = number.unwrap_or(0u32).checked_mul(10);
            number = Some(shifted.and_then(|n| n.checked_add((digit - b'0').into())).ok_or(error)?);
            self.rest = rest;
        }
        number.ok_or(error)
    }

    fn param(&mut self, unnamed: bool) -> Result<CType, SignatureError> {
        let mut flags = [None; FLAGS.len()];
        while let Some((slot, (_, flag))) =
            flags.iter_mut().zip(&FLAGS).find(|(_, (name, _))| self.eat_word(name))
        {
            *slot = Some(*flag);
        }
        let start = self.offset();
        let ty = self.ty()?;
        let promoted = [CType::BOOL, CType::I8, CType::I16, CType::F32].map(|ty| ty.value_type());
        if unnamed && promoted.contains(&ty.value_type()) {
            return Err(at(start, SignatureErrorKind::NotPromoted));
        }
        Ok(flags.into_iter().flatten().fold(ty, CType::with_flag))
    }

    fn ty(&mut self) -> Result<CType, SignatureError> {
        let mut open = heapless::Vec::<Open, MAX_DEPTH>::new();
        loop {
            let start = self.offset();
            let mut ty = match SCALARS.iter().find(|(name, _)| self.eat_word(name)) {
                Some((_, scalar)) => *scalar,
                None => match self.opening()? {
                    Open::Array { .. } if open.is_empty() => {
                        return Err(at(start, SignatureErrorKind::BareArray));
                    }
                    Open::Aggregate { members, alignment } if self.eat("}") => {
                        members.finish().aligned(alignment)
                    }
                    bracket => {
                        open.push(bracket).map_err(|_| at(start, SignatureErrorKind::TooDeep))?;
                        continue;
                    }
                },
            };
            // Hand the finished type to the brackets around it, until one wants another member.
            loop {
                ty = match open.last_mut() {
                    None => return Ok(ty),
                    Some(Open::Array { count }) => {
                        self.expect("]")?;
                        ty.array(*count)
                    }
                    Some(Open::Aggregate { members, alignment }) => {
                        members.push(&ty);
                        if self.comma_or("}")? {
                            break;
                        }
                        members.finish().aligned(*alignment)
                    }
                };
                open.pop();
            }
        }
    }

    fn opening(&mut self) -> Result<Open, SignatureError> {
        if self.eat("[") {
            let count = self.number()?;
            self.expect("x")?;
            return Ok(Open::Array { count });
        }
        let mut alignment = 1;
        let members = if self.eat_word("packed") {
            Members::PACKED
        } else if self.eat_word("union") {
            Members::UNION
        } else if self.eat_word("aligned") {
            let error = self.error(SignatureErrorKind::BadAlignment);
            let bytes = u16::try_from(self.number()?).ok();
            alignment = bytes.filter(|bytes| bytes.is_power_of_two()).ok_or(error)?;
            Members::STRUCT
        } else if self.rest.trim_ascii_start().starts_with(b"{") {
            Members::STRUCT
        } else {
            return Err(self.error(SignatureErrorKind::ExpectedType));
        };
        self.expect("{")?;
        Ok(Open::Aggregate { members, alignment })
    }
}
