//! Classes and records as the reader holds them.
#![allow(dead_code)]

use std::collections::HashMap;

use crate::source::{Location, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct RecordId(u32);

pub(super) struct Field {
    pub name: String,
    pub value: i64,
}
pub(super) struct Overlap {
    pub field: String,
    pub bit: u32,
    pub span: Span,
}
pub(super) struct RecordData {
    pub name: String,
    pub anonymous: bool,
    pub location: Location,
    pub ancestors: Vec<RecordId>,
    pub fields: Vec<Field>,
    pub overlaps: Vec<Overlap>,
}
impl RecordData {
    pub fn field_named(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}
pub(super) struct Store {
    records: Vec<RecordData>,
    order: Vec<RecordId>,
    defs: HashMap<String, RecordId>,
    classes: HashMap<String, RecordId>,
}
impl Store {
    pub fn defs(&self) -> &[RecordId] {
        &self.order
    }
    pub fn def_named(&self, name: &str) -> Option<RecordId> {
        self.defs.get(name).copied()
    }
    pub fn class_named(&self, name: &str) -> Option<RecordId> {
        self.classes.get(name).copied()
    }
    pub fn name_of(&self, id: RecordId) -> &str {
        &self[id].name
    }
    pub fn derives_from(&self, id: RecordId, class: RecordId) -> bool {
        self[id].ancestors.contains(&class)
    }
}
impl std::ops::Index<RecordId> for Store {
    type Output = RecordData;
    fn index(&self, id: RecordId) -> &RecordData {
        &self.records[id.0 as usize]
    }
}
impl super::Records {
    pub(super) fn view(&self, value: &i64) -> super::Value<'_> {
        super::Value::Int(*value)
    }
}
