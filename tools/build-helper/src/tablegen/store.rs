//! Names, classes and records as the reader holds them.

mod hiding;

use std::collections::HashMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::term::Term;
use super::types::Type;
use crate::source::{Location, Span};

/// An interned name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Symbol(u32);

/// A class or a finished record. Ids grow in the order of definition.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct RecordId(u32);

/// A class, a record, or the draft of a record in a loop or a multiclass.
#[derive(Clone)]
pub(super) struct RecordData {
    pub name: Term,
    pub anonymous: bool,
    pub location: Location,
    pub parents: Arc<[RecordId]>,
    /// The parents, each after its own ancestors.
    pub ancestors: Vec<RecordId>,
    /// Only a class has one.
    pub template: Option<Arc<Template>>,
    pub fields: Vec<Field>,
    pub checks: Vec<Check>,
    pub overlaps: Vec<Overlap>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: Symbol,
    pub ty: Type,
    /// A `Term::Bits` whenever `ty` is `bits<n>`.
    pub value: Term,
    /// Declared with `field`, so its value may stay unresolved.
    pub open: bool,
}

/// The template arguments of a class or multiclass.
#[derive(Clone)]
pub(super) struct Template {
    pub owner: Symbol,
    pub span: Span,
    /// The variable for the implicit argument `NAME`.
    pub name_variable: Symbol,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub name: Symbol,
    /// The name qualified by its owner's, which no field can clash with.
    pub variable: Symbol,
    pub ty: Type,
    pub default: Option<Term>,
}

/// An `assert`, or a `dump` if there is no condition.
#[derive(Clone)]
pub(super) struct Check {
    pub condition: Option<Term>,
    pub message: Term,
    pub location: Location,
}

/// A bit to which one body assigns twice.
#[derive(Clone)]
pub(super) struct Overlap {
    pub field: Symbol,
    pub bit: u32,
    pub span: Span,
}

impl RecordData {
    pub fn new(name: Term, span: &Span) -> RecordData {
        RecordData {
            name,
            anonymous: false,
            location: span.into(),
            parents: Arc::new([]),
            ancestors: Vec::new(),
            template: None,
            fields: Vec::new(),
            checks: Vec::new(),
            overlaps: Vec::new(),
        }
    }

    pub fn field_index(&self, name: Symbol) -> Option<usize> {
        self.fields.iter().position(|field| field.name.0 == name.0)
    }

    pub fn field(&self, name: Symbol) -> Option<&Field> {
        self.field_index(name).map(|index| &self.fields[index])
    }
}

#[derive(Default)]
pub(super) struct Store {
    texts: Vec<Arc<str>>,
    symbols: HashMap<Arc<str>, Symbol>,
    records: Vec<RecordData>,
    defs: Vec<RecordId>,
    classes: Vec<RecordId>,
    defs_by_name: HashMap<Arc<str>, RecordId>,
    classes_by_name: HashMap<Arc<str>, RecordId>,
    hiding: hiding::Hiding,
}

impl Store {
    pub fn intern(&mut self, text: &str) -> Symbol {
        self.symbol(text).unwrap_or_else(|| {
            let symbol = self.unique_symbol(text);
            self.symbols.insert(self.texts[symbol.0 as usize].clone(), symbol);
            symbol
        })
    }

    /// A symbol that equals no other, so that substitution cannot capture it by accident.
    pub fn unique_symbol(&mut self, text: &str) -> Symbol {
        self.texts.push(text.into());
        Symbol(self.texts.len() as u32 - 1)
    }

    pub fn symbol(&self, text: &str) -> Option<Symbol> {
        self.symbols.get(text).copied()
    }

    pub fn text(&self, symbol: Symbol) -> &str {
        &self.texts[symbol.0 as usize]
    }

    /// Adds a class or a record, whose name must be a string that is free or may be hidden.
    pub fn add(&mut self, record: RecordData) -> RecordId {
        let id = RecordId(self.records.len() as u32);
        let (order, by_name) = match record.template {
            Some(_) => (&mut self.classes, &mut self.classes_by_name),
            None => (&mut self.defs, &mut self.defs_by_name),
        };
        order.push(id);
        if let Term::String(name, _) = &record.name {
            let hidden = by_name.insert(name.clone(), id);
            self.hiding.note(name, id, hidden);
        }
        self.records.push(record);
        id
    }

    pub fn record_count(&self) -> usize {
        self.records.len()
    }

    pub fn defs(&self) -> &[RecordId] {
        &self.defs
    }

    pub fn classes(&self) -> &[RecordId] {
        &self.classes
    }

    pub fn def_named(&self, name: &str) -> Option<RecordId> {
        self.defs_by_name.get(name).copied()
    }

    pub fn class_named(&self, name: &str) -> Option<RecordId> {
        self.classes_by_name.get(name).copied()
    }

    pub fn name_of(&self, id: RecordId) -> &str {
        self[id].name.as_str().unwrap_or_default()
    }

    pub fn names_of<'a>(&'a self, ids: &'a [RecordId]) -> impl Iterator<Item = &'a str> {
        ids.iter().map(|&id| self.name_of(id))
    }

    pub fn field_names<'a>(&'a self, record: &'a RecordData) -> impl Iterator<Item = &'a str> {
        record.fields.iter().map(|field| self.text(field.name))
    }

    pub fn derives_from(&self, id: RecordId, class: RecordId) -> bool {
        self[id].ancestors.contains(&class)
    }
}

impl Index<RecordId> for Store {
    type Output = RecordData;

    fn index(&self, id: RecordId) -> &RecordData {
        &self.records[id.0 as usize]
    }
}

impl IndexMut<RecordId> for Store {
    fn index_mut(&mut self, id: RecordId) -> &mut RecordData {
        &mut self.records[id.0 as usize]
    }
}
