//! Prototypes, in clang's two notations: `unsigned long(unsigned long, _Constant int)`, and
//! `ULiULiIi` with the result first.

use std::fmt;

use crate::select::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    Void,
    Char,
    Short,
    Int,
    Long,
    LongLong,
    Float,
    Double,
    Pointer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CType {
    pub base: Base,
    pub is_unsigned: bool,
    /// The argument must be a constant.
    pub is_constant: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Prototype {
    pub result: CType,
    pub params: Vec<CType>,
}

impl CType {
    /// The type of the values that hold it; `None` for `void`.
    pub(super) fn value_type(self, rv64: bool) -> Option<Type> {
        Some(match self.base {
            Base::Void => return None,
            Base::Char | Base::Short | Base::Int => Type::I32,
            Base::Long | Base::Pointer => Type::of_register(rv64),
            Base::LongLong => Type::I64,
            Base::Float => Type::F32,
            Base::Double => Type::F64,
        })
    }

    fn from_words(text: &str) -> Result<CType, String> {
        let (words, pointer) = text.split_at(text.find('*').unwrap_or(text.len()));
        let mut words: Vec<_> = words.split_whitespace().collect();
        let mut take = |word| {
            let before = words.len();
            words.retain(|other| *other != word);
            words.len() < before
        };
        let [is_constant, unsigned, signed, ..] =
            ["_Constant", "unsigned", "signed", "const", "volatile"].map(&mut take);
        let has_sign = unsigned || signed;
        words.sort_unstable();
        let unknown = || format!("`{}` is not a type that a builtin can have", text.trim());
        let (base, is_unsigned) = match words[..] {
            _ if unsigned && signed => return Err(unknown()),
            [] if has_sign => (Base::Int, unsigned),
            ["int"] => (Base::Int, unsigned),
            ["char"] => (Base::Char, !signed),
            ["short"] | ["int", "short"] => (Base::Short, unsigned),
            ["long"] | ["int", "long"] => (Base::Long, unsigned),
            ["long", "long"] | ["int", "long", "long"] => (Base::LongLong, unsigned),
            [name] if !has_sign => match name.strip_prefix('u').unwrap_or(name) {
                "int8_t" => (Base::Char, name.starts_with('u')),
                "int16_t" => (Base::Short, name.starts_with('u')),
                "int32_t" => (Base::Int, name.starts_with('u')),
                "int64_t" => (Base::LongLong, name.starts_with('u')),
                "intptr_t" => (Base::Long, name.starts_with('u')),
                _ => match name {
                    "size_t" => (Base::Long, true),
                    "void" => (Base::Void, false),
                    "float" => (Base::Float, false),
                    "double" => (Base::Double, false),
                    _ => return Err(unknown()),
                },
            },
            _ => return Err(unknown()),
        };
        if !pointer
            .split(['*', ' '])
            .all(|word| ["", "const", "volatile", "restrict"].contains(&word))
        {
            return Err(unknown());
        }
        let ty = CType { base, is_unsigned, is_constant };
        Ok(if pointer.is_empty() { ty } else { ty.pointer() })
    }

    /// Takes one type off the front of `text`.
    fn from_letters(text: &mut &str) -> Result<CType, String> {
        let (modifiers, rest) =
            text.split_at(text.find(|c| !"IUSLWZ".contains(c)).unwrap_or(text.len()));
        let mut letters = rest.chars();
        let size = modifiers.replace(['I', 'U', 'S'], "");
        let base = match (size.as_str(), letters.next()) {
            ("" | "Z", Some('i')) => Base::Int,
            ("L", Some('i')) | ("", Some('z')) => Base::Long,
            ("LL" | "W", Some('i')) => Base::LongLong,
            ("", Some('v')) => Base::Void,
            ("", Some('c')) => Base::Char,
            ("", Some('s')) => Base::Short,
            ("", Some('f')) => Base::Float,
            ("", Some('d')) => Base::Double,
            _ => {
                return Err(format!("`{text}` does not start with a type that a builtin can have"));
            }
        };
        let is_unsigned =
            modifiers.contains('U') || (rest.starts_with(['z', 'c']) && !modifiers.contains('S'));
        let ty = CType { base, is_unsigned, is_constant: modifiers.contains('I') };
        let after = letters.as_str();
        let suffixes;
        (suffixes, *text) =
            after.split_at(after.find(|c| !"*CDR".contains(c)).unwrap_or(after.len()));
        Ok(if suffixes.contains('*') { ty.pointer() } else { ty })
    }

    fn pointer(self) -> CType {
        CType { base: Base::Pointer, is_unsigned: true, ..self }
    }
}

impl Prototype {
    pub(super) fn parse(text: &str) -> Result<Prototype, String> {
        let mut types = Vec::new();
        if let Some((result, rest)) = text.split_once('(') {
            let params = rest.trim_end().strip_suffix(')').ok_or("it must end with `)`")?.trim();
            types.push(CType::from_words(result)?);
            for param in params.split(',').filter(|_| !["", "void"].contains(&params)) {
                types.push(CType::from_words(param)?);
            }
        } else {
            let mut rest = text;
            while !rest.is_empty() {
                types.push(CType::from_letters(&mut rest)?);
            }
        }
        match types.split_first() {
            None => Err("it is empty".to_owned()),
            Some((result, _)) if result.is_constant => {
                Err("only a parameter can be a constant".to_owned())
            }
            Some((_, params)) if params.iter().any(|param| param.base == Base::Void) => {
                Err("a parameter cannot be `void`".to_owned())
            }
            Some((&result, params)) => Ok(Prototype { result, params: params.to_vec() }),
        }
    }
}

impl fmt::Display for CType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.base {
            Base::Void => "void",
            Base::Char if !self.is_unsigned => "signed char",
            Base::Char => "char",
            Base::Short => "short",
            Base::Int => "int",
            Base::Long => "long",
            Base::LongLong => "long long",
            Base::Float => "float",
            Base::Double => "double",
            Base::Pointer => return f.write_str("void *"),
        };
        let constant = if self.is_constant { "_Constant " } else { "" };
        write!(f, "{constant}{}{name}", if self.is_unsigned { "unsigned " } else { "" })
    }
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params: Vec<_> = self.params.iter().map(CType::to_string).collect();
        write!(f, "{}({})", self.result, params.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::Prototype;

    #[test]
    fn both_notations_say_the_same() {
        for (words, letters) in [
            ("unsigned long int(unsigned long int, unsigned long int)", "ULiULiULi"),
            ("int64_t(long int long, _Constant unsigned)", "WiLLiIUi"),
            ("void(void)", "v"),
            ("uint8_t (const int16_t *, short, signed char)", "UcsC*sSc"),
            ("double(float, size_t)", "dfz"),
        ] {
            assert_eq!(Prototype::parse(words).unwrap(), Prototype::parse(letters).unwrap());
        }
    }

    #[test]
    fn malformed_prototypes_are_refused() {
        for text in [
            "",
            "U",
            "LLLi",
            "iv",
            "Ii",
            "i é",
            "int(int",
            "int(int,)",
            "(int)",
            "unsigned float()",
            "int(int x)",
        ] {
            assert!(Prototype::parse(text).is_err(), "{text}");
        }
    }
}
