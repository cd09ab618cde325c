//! The records in the format of `llvm-tblgen --dump-json`.

use std::collections::{BTreeMap, HashMap};
use std::io::{Result, Write};

use serde_core::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Records;
use super::store::{RecordId, Store};
use super::term::Term;
use crate::source::Span;

impl Records {
    /// Writes the records as `llvm-tblgen --dump-json` does. `out` should be buffered.
    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        serde_json::to_writer(&mut *out, &Document(self))?;
        writeln!(out)
    }
}

/// Only one record at a time becomes a [`Value`], since all of them would fill the memory.
struct Document<'a>(&'a Records);

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let (store, defs) = (&self.0.store, self.0.by_name());
        let mut instances: BTreeMap<&str, Vec<&str>> =
            store.names_of(store.classes()).map(|class| (class, Vec::new())).collect();
        for &id in &defs {
            for class in store.names_of(&store[id].ancestors) {
                instances.entry(class).or_default().push(store.name_of(id));
            }
        }
        let mut lines = Lines::default();
        let records = defs.iter().map(|&id| (store.name_of(id), record(store, id, &mut lines)));
        let header = [("!instanceof", json!(instances)), ("!tablegen_json_version", json!(1))];
        serializer.collect_map(header.into_iter().chain(records))
    }
}

/// Where the lines of each file start, by the address of its text. Counting them afresh for each
/// record would be quadratic.
#[derive(Default)]
struct Lines(HashMap<*const u8, Vec<usize>>);

impl Lines {
    fn place(&mut self, span: &Span) -> String {
        let text = &span.file.text;
        let starts = self.0.entry(text.as_ptr());
        let starts =
            starts.or_insert_with(|| text.match_indices('\n').map(|(at, _)| at + 1).collect());
        let line = starts.partition_point(|&start| start <= span.range().start) + 1;
        format!("{}:{line}", span.file.path.file_name().unwrap_or_default().display())
    }
}

fn record(store: &Store, id: RecordId, lines: &mut Lines) -> Value {
    let record = &store[id];
    let open_fields = record.fields.iter().filter(|field| field.open);
    let spans = [&record.location.span].into_iter().chain(&record.location.expansions);
    let mut object = json!({
        "!anonymous": record.anonymous,
        "!fields": Value::from_iter(open_fields.map(|field| store.text(field.name))),
        "!locs": Value::from_iter(spans.map(|span| lines.place(span))),
        "!name": store.name_of(id),
        "!superclasses": Value::from_iter(store.names_of(&record.ancestors)),
    });
    for field in &record.fields {
        object[store.text(field.name)] = value(store, &field.value);
    }
    object
}

fn value(store: &Store, term: &Term) -> Value {
    let mut object = match term {
        Term::Unset => return Value::Null,
        Term::Bit(bit) => return u8::from(*bit).into(),
        Term::Int(number) => return (*number).into(),
        Term::String(text, _) => return (**text).into(),
        Term::Bits(sequence) | Term::List(sequence) => {
            return sequence.items.iter().map(|item| value(store, item)).collect();
        }
        Term::Def(id) => json!({ "kind": "def", "def": store.name_of(*id) }),
        Term::Dag(dag) => {
            let args = dag.items.iter().zip(&dag.names).skip(1);
            let mut object = json!({ "kind": "dag" });
            object["args"] =
                args.map(|(item, name)| vec![value(store, item), name.as_deref().into()]).collect();
            object["operator"] = value(store, &dag.items[0]);
            if let Some(name) = dag.names[0].as_deref() {
                object["name"] = name.into();
            }
            object
        }
        Term::Expr(_) => {
            let (whole, index) =
                term.as_bit_of().map_or((term, None), |(whole, index)| (whole, Some(index)));
            match (whole.as_variable().map(|name| store.text(name)), index) {
                (Some(name), Some(index)) => {
                    json!({ "kind": "varbit", "var": name, "index": index })
                }
                (Some(name), None) => json!({ "kind": "var", "var": name }),
                (None, _) => json!({ "kind": "complex" }),
            }
        }
    };
    object["printable"] = store.print(term).into();
    object
}
