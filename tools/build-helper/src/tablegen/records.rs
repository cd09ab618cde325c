//! The finished records, as the generators see them.

use std::hash::{Hash, Hasher};
use std::{fmt, io};

use super::store::{RecordId, Store};
use super::term::Term;
use super::{Bit, Dag, DagArg, Value};
use crate::{Diagnostic, Location};

/// Every record that a spec defines.
pub struct Records {
    pub(super) store: Store,
}

impl Records {
    /// The record called `name`.
    pub fn get(&self, name: &str) -> Option<Record<'_>> {
        self.store.def_named(name).map(|id| self.record(id))
    }

    /// The record called `name`, which the generator cannot do without.
    pub fn require(&self, name: &str) -> Result<Record<'_>, Diagnostic> {
        self.get(name).ok_or_else(|| {
            Diagnostic::unlocated(format!("the spec has no record `{name}`"))
                .did_you_mean(name, self.all().map(Record::name))
        })
    }

    /// All records, in the order of definition.
    pub fn all(&self) -> impl Iterator<Item = Record<'_>> {
        self.store.defs().iter().map(|&id| self.record(id))
    }

    /// The records that derive from `class`, in the order of definition.
    pub fn derived_from(&self, class: &str) -> Vec<Record<'_>> {
        let Some(class) = self.store.class_named(class) else { return Vec::new() };
        self.all().filter(|record| self.store.derives_from(record.id, class)).collect()
    }

    /// Writes the records in TableGen's own syntax, sorted by name.
    pub fn write_text(&self, out: &mut dyn io::Write) -> io::Result<()> {
        self.by_name()
            .into_iter()
            .try_for_each(|id| write!(out, "def {}", self.store.print_record(id)))
    }

    pub(super) fn by_name(&self) -> Vec<RecordId> {
        let mut defs = self.store.defs().to_vec();
        defs.sort_by_key(|&id| self.store.name_of(id));
        defs
    }

    fn record(&self, id: RecordId) -> Record<'_> {
        Record { records: self, id }
    }

    fn view<'a>(&'a self, term: &'a Term) -> Value<'a> {
        match term {
            Term::Unset => Value::Unset,
            Term::Bit(bit) => Value::Bit(*bit),
            Term::Int(number) => Value::Int(*number),
            Term::String(text, _) => Value::String(text),
            Term::Def(id) => Value::Def(self.record(*id)),
            Term::Bits(bits) => {
                Value::Bits(bits.items.iter().map(|bit| self.view_bit(bit)).collect())
            }
            Term::List(list) => {
                Value::List(list.items.iter().map(|item| self.view(item)).collect())
            }
            Term::Dag(dag) => {
                let args = dag.items.iter().zip(&dag.names).skip(1);
                let args = args
                    .map(|(item, name)| DagArg { value: self.view(item), name: name.as_deref() });
                let operator = self.view(&dag.items[0]).as_def();
                Value::Dag(Dag { operator, name: dag.names[0].as_deref(), args: args.collect() })
            }
            Term::Expr(_) => Value::Unresolved(self.store.quote(term)),
        }
    }

    fn view_bit(&self, bit: &Term) -> Bit<'_> {
        let (whole, index) = bit.as_bit_of().unwrap_or((bit, 0));
        match (bit, whole.as_variable()) {
            (Term::Bit(bit), _) => Bit::Known(*bit),
            (_, Some(name)) => Bit::Field { name: self.store.text(name), index },
            _ => Bit::Unset,
        }
    }
}

/// One `def`. Records compare by identity and sort in the order of definition.
///
/// A typed accessor fails, with an error that points at the record, if the field is missing, unset
/// or of another type.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    records: &'a Records,
    id: RecordId,
}

impl<'a> Record<'a> {
    /// The record's name; `anonymous_N` if the spec gave it none.
    pub fn name(self) -> &'a str {
        self.records.store.name_of(self.id)
    }

    /// Its name in the spec. If that hides one of rvjit's, [`name`](Self::name) adds `_user`.
    pub fn written_name(self) -> &'a str {
        self.records.store.written_name_of(self.id)
    }

    /// Whether it comes after the end of rvjit's own spec.
    pub fn is_users(self) -> bool {
        self.records.store.is_in_users_spec() && !self.records.store.may_be_hidden(self.id)
    }

    /// Whether the spec gave it no name.
    pub fn is_anonymous(self) -> bool {
        self.records.store[self.id].anonymous
    }

    /// Where it is defined.
    pub fn location(self) -> Location {
        self.records.store[self.id].location.clone()
    }

    /// An error that points at this record.
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self, message)
    }

    /// Whether it derives from `class`, directly or not.
    pub fn is_a(self, class: &str) -> bool {
        self.classes().any(|name| name == class)
    }

    /// The classes that it derives from, each after its own ancestors.
    pub fn classes(self) -> impl Iterator<Item = &'a str> {
        let store = &self.records.store;
        store[self.id].ancestors.iter().map(|&class| store.name_of(class))
    }

    /// The names of its fields, in the order of declaration.
    pub fn field_names(self) -> impl Iterator<Item = &'a str> {
        self.records.store.field_names(&self.records.store[self.id])
    }

    /// The value of `field`, if there is such a field.
    pub fn get(self, field: &str) -> Option<Value<'a>> {
        let store = &self.records.store;
        store[self.id].field(store.symbol(field)?).map(|field| self.records.view(&field.value))
    }

    /// Whether `field` exists and is not `?`, nor `bits` that are all `?`.
    pub fn is_set(self, field: &str) -> bool {
        match self.get(field) {
            None | Some(Value::Unset) => false,
            Some(Value::Bits(bits)) => bits.iter().any(|bit| *bit != Bit::Unset),
            Some(_) => true,
        }
    }

    /// The bits of `field` to which one class or record body assigns twice, with `let field{..}`,
    /// and the place of the second assignment.
    pub fn bits_set_twice(self, field: &str) -> Vec<(u32, Location)> {
        let overlaps = self.records.store[self.id].overlaps.iter();
        let overlaps = overlaps.filter(|overlap| self.records.store.text(overlap.field) == field);
        overlaps.map(|overlap| (overlap.bit, Location::from(&overlap.span))).collect()
    }

    /// The value of `field`, of any type.
    pub fn value(self, field: &str) -> Result<Value<'a>, Diagnostic> {
        self.get(field).ok_or_else(|| {
            self.error(format!("`{self}` has no field `{field}`"))
                .did_you_mean(field, self.field_names())
        })
    }

    /// An `int`, a `bit`, or `bits` that are all known.
    pub fn int(self, field: &str) -> Result<i64, Diagnostic> {
        self.typed(field, "an integer", |value| value.as_int())
    }

    /// An integer that must fit `T`.
    pub fn int_as<T: TryFrom<i64>>(self, field: &str) -> Result<T, Diagnostic> {
        let wanted = format!("an integer that fits `{}`", std::any::type_name::<T>());
        self.typed(field, &wanted, |value| T::try_from(value.as_int()?).ok())
    }

    /// A `bit`.
    pub fn bit(self, field: &str) -> Result<bool, Diagnostic> {
        self.typed(field, "0 or 1", |value| match value.as_int()? {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        })
    }

    /// A `bits<n>`, least significant first.
    pub fn bits(self, field: &str) -> Result<Vec<Bit<'a>>, Diagnostic> {
        self.typed(
            field,
            "bits",
            |value| if let Value::Bits(bits) = value { Some(bits) } else { None },
        )
    }

    /// A `string` or `code`.
    pub fn string(self, field: &str) -> Result<&'a str, Diagnostic> {
        self.typed(field, "a string", |value| value.as_str())
    }

    /// A `dag`.
    pub fn dag(self, field: &str) -> Result<Dag<'a>, Diagnostic> {
        self.typed(field, "a dag", into_dag)
    }

    /// A record.
    pub fn def(self, field: &str) -> Result<Record<'a>, Diagnostic> {
        self.typed(field, "a record", |value| value.as_def())
    }

    /// A record, or `None` for `?`.
    pub fn optional_def(self, field: &str) -> Result<Option<Record<'a>>, Diagnostic> {
        self.typed(field, "a record or `?`", |value| match value {
            Value::Unset => Some(None),
            other => other.as_def().map(Some),
        })
    }

    /// A `list` of anything.
    pub fn list(self, field: &str) -> Result<Vec<Value<'a>>, Diagnostic> {
        self.list_of(field, "a list", Some)
    }

    /// A list of integers.
    pub fn ints(self, field: &str) -> Result<Vec<i64>, Diagnostic> {
        self.list_of(field, "a list of integers", |item| item.as_int())
    }

    /// A list of strings.
    pub fn strings(self, field: &str) -> Result<Vec<&'a str>, Diagnostic> {
        self.list_of(field, "a list of strings", |item| item.as_str())
    }

    /// A list of records.
    pub fn defs(self, field: &str) -> Result<Vec<Record<'a>>, Diagnostic> {
        self.list_of(field, "a list of records", |item| item.as_def())
    }

    /// A list of dags.
    pub fn dags(self, field: &str) -> Result<Vec<Dag<'a>>, Diagnostic> {
        self.list_of(field, "a list of dags", into_dag)
    }

    fn list_of<T>(
        self,
        field: &str,
        wanted: &str,
        convert: impl FnMut(Value<'a>) -> Option<T>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.typed(field, wanted, |value| match value {
            Value::List(items) => items.into_iter().map(convert).collect(),
            _ => None,
        })
    }

    fn typed<T>(
        self,
        field: &str,
        wanted: &str,
        convert: impl FnOnce(Value<'a>) -> Option<T>,
    ) -> Result<T, Diagnostic> {
        match convert(self.value(field)?) {
            Some(converted) => Ok(converted),
            None => {
                let found = self.value(field)?;
                Err(self.error(format!("`{field}` of `{self}` must be {wanted}, but is `{found}`")))
            }
        }
    }
}

fn into_dag(value: Value<'_>) -> Option<Dag<'_>> {
    if let Value::Dag(dag) = value { Some(dag) } else { None }
}

impl From<Record<'_>> for Location {
    fn from(record: Record<'_>) -> Location {
        record.location()
    }
}

impl PartialEq for Record<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Record<'_> {}

impl Ord for Record<'_> {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.id.cmp(&other.id)
    }
}

impl PartialOrd for Record<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Record<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl fmt::Display for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
