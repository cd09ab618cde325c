//! The value of a field in a finished record.

use std::fmt;

use super::Record;

/// The value of a field, a list element or a dag argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// `?`, which is also the value of a dag argument that has only a name.
    Unset,
    /// A `bit`.
    Bit(bool),
    /// An `int`.
    Int(i64),
    /// A `string` or `code`.
    String(&'a str),
    /// A `bits<n>`, least significant first.
    Bits(Vec<Bit<'a>>),
    /// A `list`.
    List(Vec<Value<'a>>),
    /// A `dag`.
    Dag(Dag<'a>),
    /// A record.
    Def(Record<'a>),
    /// An expression that depends on something unset, as text.
    Unresolved(String),
}

/// One bit of a `bits<n>` value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bit<'a> {
    /// 0 or 1.
    Known(bool),
    /// `?`, or an expression that depends on something unset.
    Unset,
    /// A bit of an unset field of the same record, such as `rd{3}`.
    Field {
        /// The field's name.
        name: &'a str,
        /// Which of its bits; 0 for a field of type `bit`.
        index: u32,
    },
}

/// `(operator:$name argument:$name, ...)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dag<'a> {
    /// The operator, or `None` if it is `?`.
    pub operator: Option<Record<'a>>,
    /// The operator's name, without the `$`.
    pub name: Option<&'a str>,
    /// The arguments.
    pub args: Vec<DagArg<'a>>,
}

/// One argument of a [`Dag`].
#[derive(Clone, Debug, PartialEq)]
pub struct DagArg<'a> {
    /// What comes before the colon.
    pub value: Value<'a>,
    /// What comes after it, without the `$`.
    pub name: Option<&'a str>,
}

impl<'a> Dag<'a> {
    /// The name of the operator's record, or `?`.
    pub fn operator_name(&self) -> &'a str {
        self.operator.map_or("?", Record::name)
    }
}

impl<'a> Value<'a> {
    /// The number in an `int`, a `bit`, or `bits` that are all known.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Value::Int(number) => Some(*number),
            Value::Bit(bit) => Some(i64::from(*bit)),
            Value::Bits(bits) if bits.len() <= 64 => {
                bits.iter().rev().try_fold(0, |high, bit| match bit {
                    Bit::Known(bit) => Some(high << 1 | i64::from(*bit)),
                    _ => None,
                })
            }
            _ => None,
        }
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&'a str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    /// The record, if this is one.
    pub fn as_def(&self) -> Option<Record<'a>> {
        if let Value::Def(record) = self { Some(*record) } else { None }
    }

    /// The dag, if this is one.
    pub fn as_dag(&self) -> Option<&Dag<'a>> {
        if let Value::Dag(dag) = self { Some(dag) } else { None }
    }

    /// The elements of a list.
    pub fn as_list(&self) -> Option<&[Value<'a>]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }
}

fn comma_separated<T: fmt::Display>(items: impl Iterator<Item = T>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Unset => f.write_str("?"),
            Value::Bit(bit) => write!(f, "{}", u8::from(*bit)),
            Value::Int(number) => write!(f, "{number}"),
            Value::String(text) => write!(f, "{text:?}"),
            Value::Bits(bits) => write!(f, "{{ {} }}", comma_separated(bits.iter().rev())),
            Value::List(items) => write!(f, "[{}]", comma_separated(items.iter())),
            Value::Dag(dag) => dag.fmt(f),
            Value::Def(record) => record.fmt(f),
            Value::Unresolved(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Bit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Bit::Known(bit) => write!(f, "{}", u8::from(*bit)),
            Bit::Unset => f.write_str("?"),
            Bit::Field { name, index } => write!(f, "{name}{{{index}}}"),
        }
    }
}

impl fmt::Display for Dag<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}", self.operator_name())?;
        if let Some(name) = self.name {
            write!(f, ":${name}")?;
        }
        if !self.args.is_empty() {
            write!(f, " {}", comma_separated(self.args.iter()))?;
        }
        f.write_str(")")
    }
}

impl fmt::Display for DagArg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.value, self.name) {
            (Value::Unset, Some(name)) => write!(f, "${name}"),
            (value, Some(name)) => write!(f, "{value}:${name}"),
            (value, None) => value.fmt(f),
        }
    }
}
