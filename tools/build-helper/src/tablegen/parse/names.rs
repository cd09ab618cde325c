//! What identifiers stand for: variables, fields, records, classes and types.

use std::collections::HashMap;

use super::Parser;
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::failure::{Result, check_limit, fail};
use crate::tablegen::lexer::{Keyword, Token};
use crate::tablegen::limits;
use crate::tablegen::store::{RecordId, Symbol};
use crate::tablegen::term::Term;
use crate::tablegen::types::Type;

#[derive(Default)]
pub(super) struct Scope {
    variables: HashMap<Symbol, Term>,
    /// The fields of the current record come after this scope's variables and before outer ones.
    shows_fields: bool,
}

impl Scope {
    pub fn of_record() -> Scope {
        Scope { shows_fields: true, ..Scope::default() }
    }
}

impl Parser<'_> {
    pub(super) fn in_scope<T>(
        &mut self,
        scope: Scope,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(scope);
        let result = parse(self);
        self.scopes.pop();
        result
    }

    /// Gives `name` a value in the innermost scope.
    pub(super) fn bind(&mut self, name: Symbol, value: Term, span: &Span) -> Result<()> {
        let is_users = self.evaluator.store.is_in_users_spec();
        let taken = match self.scopes.last() {
            Some(scope) => {
                scope.variables.contains_key(&name) || self.field_in(scope, name, span).is_some()
            }
            None if is_users => self.unhideable_global(name).is_some(),
            None => self.global(name).is_some(),
        };
        if taken {
            return fail(span, format!("`{}` is already defined here", self.text(name)));
        }
        let globals = if is_users { &mut self.users_globals } else { &mut self.globals };
        self.scopes.last_mut().map_or(globals, |scope| &mut scope.variables).insert(name, value);
        Ok(())
    }

    /// Makes an iteration variable, distinct from all others of its name.
    pub(super) fn bind_variable(&mut self, name: Symbol, ty: Type, span: &Span) -> Result<Term> {
        let text = self.text(name).to_owned();
        let variable = Term::variable(self.evaluator.store.unique_symbol(&text), ty, span);
        self.bind(name, variable.clone(), span)?;
        Ok(variable)
    }

    fn field_in(&self, scope: &Scope, name: Symbol, span: &Span) -> Option<Term> {
        let field = self.record.as_ref().filter(|_| scope.shows_fields)?.field(name)?;
        Some(Term::variable(name, field.ty.clone(), span))
    }

    pub(super) fn local(&self, name: Symbol, span: &Span) -> Option<Term> {
        let mut scopes = self.scopes.iter().rev();
        scopes.find_map(|scope| {
            scope.variables.get(&name).cloned().or_else(|| self.field_in(scope, name, span))
        })
    }

    fn unhideable_global(&self, name: Symbol) -> Option<Term> {
        let store = &self.evaluator.store;
        let def = store.def_named(self.text(name)).filter(|&id| !store.may_be_hidden(id));
        def.map(Term::Def).or_else(|| self.users_globals.get(&name).cloned())
    }

    fn global(&self, name: Symbol) -> Option<Term> {
        let (store, text) = (&self.evaluator.store, self.text(name));
        let is_own_name = self.multiclass.is_none()
            && self
                .record
                .as_ref()
                .is_some_and(|it| it.template.is_none() && it.name.as_str() == Some(text));
        self.unhideable_global(name).or_else(|| {
            // Within a user's record, its name hides rvjit's already.
            if is_own_name && store.is_in_users_spec() {
                return None;
            }
            store.def_named(text).map(Term::Def).or_else(|| self.globals.get(&name).cloned())
        })
    }

    pub(super) fn named_value(&mut self, name: Symbol, span: &Span) -> Result<Term> {
        if let Some(value) = self.local(name, span).or_else(|| self.global(name)) {
            return Ok(value);
        }
        // A record may mention itself; the lookup waits until it is finished.
        if let Some(record) = &self.record
            && record.template.is_none()
            && record.name.as_str() == Some(self.text(name))
        {
            return self.evaluator.cast(
                record.name.clone(),
                &Type::Record(record.parents.clone()),
                span,
            );
        }
        let store = &self.evaluator.store;
        Err(self.unknown(name, |text| {
            let error = Diagnostic::error(span, format!("`{text}` is not defined"));
            if store.class_named(text).is_some() {
                return error
                    .help(format!("it is a class; write `{text}<...>` for a record of it"));
            }
            let variables = self
                .scopes
                .iter()
                .flat_map(|scope| scope.variables.keys())
                .chain(self.globals.keys())
                .chain(self.users_globals.keys());
            let fields = self.record.iter().flat_map(|record| store.field_names(record));
            let known = variables.map(|&name| store.text(name)).chain(fields);
            error.did_you_mean(text, known.chain(store.names_of(store.defs())))
        }))
    }

    pub(super) fn class_named(&self, name: Symbol, span: &Span) -> Result<RecordId> {
        let store = &self.evaluator.store;
        store.class_named(self.text(name)).ok_or_else(|| {
            self.unknown(name, |text| {
                let error = Diagnostic::error(span, format!("there is no class `{text}`"));
                if self.multiclasses.contains_key(&name) {
                    return error
                        .help("it is a multiclass; use it with `defm`, before any classes");
                }
                error.did_you_mean(text, store.names_of(store.classes()))
            })
        })
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        let span = self.span();
        let token = self.token();
        let ty = match token {
            Token::Keyword(Keyword::Bit) => Type::Bit,
            Token::Keyword(Keyword::Int) => Type::Int,
            Token::Keyword(Keyword::String | Keyword::Code) => Type::String,
            Token::Keyword(Keyword::Dag) => Type::Dag,
            Token::Keyword(Keyword::Bits) => {
                self.advance();
                return self.bits_type();
            }
            Token::Keyword(Keyword::List) => {
                self.advance();
                let ty = Type::list_of(self.nested(Self::type_in_angles)?);
                check_limit(ty.depth(), limits::NESTING, "levels of nesting", span)?;
                return Ok(ty);
            }
            Token::Identifier(name) => match self.type_aliases.get(&name) {
                Some(ty) => ty.clone(),
                None => Type::Record([self.class_named(name, span)?].into()),
            },
            _ => return Err(self.expected("a type").into()),
        };
        self.advance();
        Ok(ty)
    }

    pub(super) fn type_in_angles(&mut self) -> Result<Type> {
        self.expect(b'<')?;
        let ty = self.ty()?;
        self.expect(b'>')?;
        Ok(ty)
    }

    fn bits_type(&mut self) -> Result<Type> {
        self.expect(b'<')?;
        let Token::Int(width @ 0..) = self.token() else {
            return Err(self.expected("a number of bits").into());
        };
        check_limit(
            width.try_into().unwrap_or(usize::MAX),
            limits::BITS_WIDTH,
            "bits",
            self.span(),
        )?;
        self.advance();
        self.expect(b'>')?;
        Ok(Type::Bits(width as u32))
    }
}
