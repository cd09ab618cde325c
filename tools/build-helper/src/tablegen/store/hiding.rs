//! A user's definition hides rvjit's of the same name, so a name that rvjit gains breaks no spec.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::{RecordId, Store};
use crate::tablegen::term::Term;

const LAST_BUILT_IN: &str = "end_of_rvjit_spec";

#[derive(Default)]
pub(super) struct Hiding {
    last_built_in: Option<RecordId>,
    /// By the user's class or record: the name as written, and what it hides.
    hidden: BTreeMap<RecordId, (Arc<str>, RecordId)>,
    /// The built-in records whose names a user's draft has.
    contested: HashSet<RecordId>,
}

impl Hiding {
    pub fn note(&mut self, name: &Arc<str>, id: RecordId, hidden: Option<RecordId>) {
        if &**name == LAST_BUILT_IN {
            self.last_built_in.get_or_insert(id);
        }
        self.hidden.extend(hidden.map(|hidden| (id, (name.clone(), hidden))));
    }
}

impl Store {
    /// Whether rvjit's own spec has been read to its end.
    pub fn is_in_users_spec(&self) -> bool {
        self.hiding.last_built_in.is_some()
    }

    pub fn may_be_hidden(&self, id: RecordId) -> bool {
        self.hiding.last_built_in.is_some_and(|last| id <= last)
    }

    /// Notes that a record called `name` may be about to be defined.
    pub fn announce(&mut self, name: &Term) {
        let id = name.as_str().and_then(|name| self.def_named(name));
        self.hiding.contested.extend(id.filter(|&id| self.may_be_hidden(id)));
    }

    /// Whether a look-up that finds `id` must wait, since a draft may yet take the name.
    pub fn is_contested(&self, id: RecordId) -> bool {
        self.hiding.contested.contains(&id)
    }

    /// Returns the hidden names to rvjit's records, and gives the user's fresh ones: generators
    /// tell records apart by name.
    pub fn unhide(&mut self) {
        for (&id, (name, hidden)) in &self.hiding.hidden {
            let record = &mut self.records[id.0 as usize];
            let by_name = match record.template {
                Some(_) => &mut self.classes_by_name,
                None => &mut self.defs_by_name,
            };
            let mut fresh = name.to_string();
            while by_name.contains_key(fresh.as_str()) {
                fresh += "_user";
            }
            record.name = Term::string(fresh.as_str());
            by_name.insert(fresh.into(), id);
            by_name.insert(name.clone(), *hidden);
        }
    }

    pub fn written_name_of(&self, id: RecordId) -> &str {
        self.hiding.hidden.get(&id).map_or_else(|| self.name_of(id), |(name, _)| name)
    }
}
