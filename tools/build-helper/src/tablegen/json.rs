//! The records in the format of `llvm-tblgen --dump-json`.

use std::collections::{BTreeMap, HashMap};
use std::io::{Result, Write};
use std::sync::Arc;

use super::Records;
use super::store::{RecordId, Store};
use super::term::{DagTerm, Term};
use crate::source::Span;

impl Records {
    /// Writes the records as `llvm-tblgen --dump-json` does. `out` should be buffered.
    pub fn write_json(&self, out: &mut dyn Write) -> Result<()> {
        JsonWriter { store: &self.store, out, line_starts: HashMap::new() }.document()
    }

    /// Writes the records in TableGen's own syntax, sorted by name.
    pub fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        sorted_defs(&self.store)
            .into_iter()
            .try_for_each(|id| write!(out, "def {}", self.store.print_record(id)))
    }
}

fn sorted_defs(store: &Store) -> Vec<RecordId> {
    let mut defs = store.defs().to_vec();
    defs.sort_by_key(|&id| store.name_of(id));
    defs
}

struct JsonWriter<'a> {
    store: &'a Store,
    out: &'a mut dyn Write,
    /// By the address of a file's text; counting lines afresh for each record would be quadratic.
    line_starts: HashMap<*const u8, Vec<usize>>,
}

impl JsonWriter<'_> {
    fn raw(&mut self, text: &str) -> Result<()> {
        self.out.write_all(text.as_bytes())
    }

    fn string(&mut self, text: &str) -> Result<()> {
        self.raw("\"")?;
        let mut rest = text;
        while let Some(at) = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')) {
            self.raw(&rest[..at])?;
            match rest.as_bytes()[at] {
                b'\n' => self.raw("\\n")?,
                b'\t' => self.raw("\\t")?,
                byte @ (b'"' | b'\\') => self.out.write_all(&[b'\\', byte])?,
                byte => write!(self.out, "\\u{byte:04x}")?,
            }
            rest = &rest[at + 1..];
        }
        self.raw(rest)?;
        self.raw("\"")
    }

    /// Writes `lead`, which ends in a key, and then a string.
    fn member(&mut self, lead: &str, text: &str) -> Result<()> {
        self.raw(lead)?;
        self.string(text)
    }

    fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.raw("[")?;
        for (at, item) in items.into_iter().enumerate() {
            self.raw(if at > 0 { "," } else { "" })?;
            write(self, item)?;
        }
        self.raw("]")
    }

    fn document(&mut self) -> Result<()> {
        let store = self.store;
        let defs = sorted_defs(store);
        let mut instances: BTreeMap<&str, Vec<&str>> =
            store.names_of(store.classes()).map(|class| (class, Vec::new())).collect();
        for &id in &defs {
            for class in store.names_of(&store[id].ancestors) {
                instances.entry(class).or_default().push(store.name_of(id));
            }
        }
        self.raw("{\"!instanceof\":{")?;
        for (at, (class, names)) in instances.into_iter().enumerate() {
            self.member(if at > 0 { "," } else { "" }, class)?;
            self.raw(":")?;
            self.array(names, Self::string)?;
        }
        self.raw("},\"!tablegen_json_version\":1")?;
        defs.into_iter().try_for_each(|id| self.record(id))?;
        self.raw("}\n")
    }

    fn record(&mut self, id: RecordId) -> Result<()> {
        let store = self.store;
        let record = &store[id];
        self.member(",", store.name_of(id))?;
        write!(self.out, ":{{\"!anonymous\":{},\"!fields\":", record.anonymous)?;
        let open_fields = record.fields.iter().filter(|field| field.open);
        self.array(open_fields.map(|field| store.text(field.name)), Self::string)?;
        self.raw(",\"!locs\":")?;
        self.array(
            [&record.location.span].into_iter().chain(&record.location.expansions),
            Self::place,
        )?;
        self.member(",\"!name\":", store.name_of(id))?;
        self.raw(",\"!superclasses\":")?;
        self.array(store.names_of(&record.ancestors), Self::string)?;
        let mut fields: Vec<_> = record.fields.iter().collect();
        fields.sort_by_key(|field| store.text(field.name));
        for field in fields {
            self.member(",", store.text(field.name))?;
            self.raw(":")?;
            self.term(&field.value)?;
        }
        self.raw("}")
    }

    fn place(&mut self, span: &Span) -> Result<()> {
        let text = &span.file.text;
        let starts = self.line_starts.entry(text.as_ptr());
        let starts =
            starts.or_insert_with(|| text.match_indices('\n').map(|(at, _)| at + 1).collect());
        let line = starts.partition_point(|&start| start <= span.range().start) + 1;
        let name = span.file.path.file_name().unwrap_or_default();
        self.string(&format!("{}:{line}", name.display()))
    }

    fn term(&mut self, term: &Term) -> Result<()> {
        let store = self.store;
        match term {
            Term::Unset => return self.raw("null"),
            Term::Bit(bit) => return self.raw(if *bit { "1" } else { "0" }),
            Term::Int(number) => return write!(self.out, "{number}"),
            Term::String(text, _) => return self.string(text),
            Term::Bits(sequence) | Term::List(sequence) => {
                return self.array(&sequence.items, Self::term);
            }
            Term::Def(id) => {
                self.member("{\"def\":", store.name_of(*id))?;
                self.raw(",\"kind\":\"def\"")?;
            }
            Term::Dag(dag) => self.dag_members(dag)?,
            Term::Expr(_) => return self.unresolved(term),
        }
        self.member(",\"printable\":", &store.print(term))?;
        self.raw("}")
    }

    fn dag_members(&mut self, dag: &DagTerm) -> Result<()> {
        self.raw("{\"args\":")?;
        self.array(dag.items.iter().zip(&dag.names).skip(1), Self::dag_argument)?;
        self.raw(",\"kind\":\"dag\"")?;
        if let Some(name) = &dag.names[0] {
            self.member(",\"name\":", name)?;
        }
        self.raw(",\"operator\":")?;
        self.term(&dag.items[0])
    }

    fn dag_argument(&mut self, (value, name): (&Term, &Option<Arc<str>>)) -> Result<()> {
        self.raw("[")?;
        self.term(value)?;
        match name {
            Some(name) => self.member(",", name)?,
            None => self.raw(",null")?,
        }
        self.raw("]")
    }

    fn unresolved(&mut self, term: &Term) -> Result<()> {
        let (whole, index) =
            term.as_bit_of().map_or((term, None), |(whole, index)| (whole, Some(index)));
        let variable = whole.as_variable();
        match (variable, index) {
            (Some(_), Some(index)) => write!(self.out, "{{\"index\":{index},\"kind\":\"varbit\"")?,
            (Some(_), None) => self.raw("{\"kind\":\"var\"")?,
            (None, _) => self.raw("{\"kind\":\"complex\"")?,
        }
        self.member(",\"printable\":", &self.store.print(term))?;
        if let Some(name) = variable {
            self.member(",\"var\":", self.store.text(name))?;
        }
        self.raw("}")
    }
}
