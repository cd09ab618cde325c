//! TableGen's types, and how they relate.

use std::sync::Arc;

use super::store::{RecordId, Store, Symbol};
use super::term::Term;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Type {
    /// The type of `?`, which converts to every other.
    Unset,
    Bit,
    Bits(u32),
    Int,
    String,
    Dag,
    List(Arc<Type>),
    /// Any record that derives from all of these classes.
    Record(Arc<[RecordId]>),
}

impl Type {
    pub fn list_of(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    pub fn any_record() -> Type {
        Type::Record(Arc::new([]))
    }

    pub fn element(&self) -> Option<&Type> {
        if let Type::List(element) = self { Some(element) } else { None }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Bit | Type::Bits(_) | Type::Int)
    }

    pub fn is_record(&self) -> bool {
        matches!(self, Type::Record(_))
    }

    /// How many `list<..>` are around the innermost type.
    pub fn depth(&self) -> usize {
        self.element().map_or(0, |element| element.depth() + 1)
    }
}

impl Store {
    pub fn type_of(&self, term: &Term) -> Type {
        match term {
            Term::Unset => Type::Unset,
            Term::Bit(_) => Type::Bit,
            Term::Int(_) => Type::Int,
            Term::String(..) => Type::String,
            Term::Def(id) => Type::Record(self[*id].parents.clone()),
            Term::Bits(bits) => Type::Bits(bits.items.len() as u32),
            Term::List(list) => list.ty.clone(),
            Term::Dag(_) => Type::Dag,
            Term::Expr(expr) => expr.ty.clone(),
        }
    }

    /// Whether every value of type `from` is, as it stands, a value of type `to`.
    pub fn is_subtype(&self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::List(from), Type::List(to)) => self.is_subtype(from, to),
            (Type::Record(from), Type::Record(to)) => {
                to.iter().all(|&class| self.includes_class(from, class))
            }
            _ => from == to,
        }
    }

    /// Whether values of type `from` may be assigned to `to`, provided that they fit.
    pub fn is_convertible(&self, from: &Type, to: &Type) -> bool {
        match (from, to) {
            (Type::Unset, _)
            | (Type::Bit, Type::Int | Type::Bits(1))
            | (Type::Bits(1), Type::Bit)
            | (Type::Bits(_), Type::Int)
            | (Type::Int, Type::Bit | Type::Bits(_)) => true,
            (Type::List(from), Type::List(to)) => self.is_convertible(from, to),
            _ => self.is_subtype(from, to),
        }
    }

    /// A type that can hold values of both.
    pub fn common_type(&self, first: &Type, second: &Type) -> Option<Type> {
        match (first, second) {
            _ if first == second => Some(first.clone()),
            (Type::Record(first), Type::Record(second)) => {
                let mut shared = Vec::new();
                for &class in first.iter() {
                    self.collect_shared_classes(class, second, &mut shared);
                }
                Some(Type::Record(shared.into()))
            }
            _ if self.is_convertible(first, second) => Some(second.clone()),
            _ if self.is_convertible(second, first) => Some(first.clone()),
            (Type::List(first), Type::List(second)) => {
                self.common_type(first, second).map(Type::list_of)
            }
            _ => None,
        }
    }

    /// Adds the most derived among `class` and its ancestors that `others` derive from too.
    fn collect_shared_classes(
        &self,
        class: RecordId,
        others: &[RecordId],
        shared: &mut Vec<RecordId>,
    ) {
        for &candidate in [class].iter().chain(self[class].ancestors.iter().rev()) {
            if self.includes_class(others, candidate) && !self.includes_class(shared, candidate) {
                shared.push(candidate);
            }
        }
    }

    fn includes_class(&self, classes: &[RecordId], wanted: RecordId) -> bool {
        classes.iter().any(|&class| class == wanted || self.derives_from(class, wanted))
    }

    /// The records that declare the fields which `term` is known to have.
    pub fn field_owners(&self, term: &Term) -> Vec<RecordId> {
        match (term, self.type_of(term)) {
            (Term::Def(id), _) => vec![*id],
            (_, Type::Record(classes)) => classes.to_vec(),
            _ => Vec::new(),
        }
    }

    pub fn field_type(&self, term: &Term, name: Symbol) -> Option<Type> {
        let field = self.field_owners(term).into_iter().find_map(|id| self[id].field(name));
        field.map(|field| field.ty.clone())
    }
}
