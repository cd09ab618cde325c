//! `multiclass` and `defm`.

use std::sync::Arc;

use super::names::Scope;
use super::{Multiclass, Parser};
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::eval::{Bindings, Entry, Stage};
use crate::tablegen::failure::{Failure, Result};
use crate::tablegen::lexer::Token;
use crate::tablegen::store::Symbol;
use crate::tablegen::term::Term;
use crate::tablegen::types::Type;

impl Parser<'_> {
    pub(super) fn multiclass(&mut self) -> Result<()> {
        let (name, span) = self.identifier("the name of a multiclass")?;
        let is_users = self.evaluator.store.is_in_users_spec();
        if let Some(first) = self.multiclasses.get(&name).filter(|it| it.is_users == is_users) {
            let error = Diagnostic::error(
                span,
                format!("multiclass `{}` is defined twice", self.text(name)),
            );
            return Err(error.note_at(&first.template.span, "first defined here").into());
        }
        let mut template = self.empty_template(name, "::", span);
        let result = self.in_scope(Scope::default(), |this| {
            this.parameters(&mut template, "::")?;
            let own_name = Term::variable(template.name_variable, Type::String, span);
            let mut body = Vec::new();
            let inherits = this.take(b':');
            let mut more = inherits;
            while more {
                body.extend(this.multiclass_reference(&own_name, Stage::Early)?);
                more = this.take(b',');
            }
            this.multiclass = Some(Multiclass { template, body, is_users });
            if inherits && this.take(b';') {
                return Ok(());
            }
            let mut complete = true;
            this.in_scope(Scope::default(), |this| {
                this.block(|this| this.statement().inspect_err(|_| complete = false))
            })?;
            if complete { Ok(()) } else { Err(Failure::Consequence) }
        });
        let finished = self.multiclass.take();
        result?;
        self.multiclasses.extend(finished.map(|finished| (name, Arc::new(finished))));
        Ok(())
    }

    /// Parses `Multiclass<arguments>` and expands it under `record_name`.
    fn multiclass_reference(&mut self, record_name: &Term, stage: Stage) -> Result<Vec<Entry>> {
        let (name, start) = self.identifier("the name of a multiclass")?;
        let multiclass = self.multiclasses.get(&name).cloned().ok_or_else(|| {
            self.unknown(name, |text| {
                let error = Diagnostic::error(start, format!("there is no multiclass `{text}`"));
                if self.evaluator.store.class_named(text).is_some() {
                    return error.help("it is a class; use it with `def`");
                }
                error.did_you_mean(text, self.multiclasses.keys().map(|&name| self.text(name)))
            })
        })?;
        let arguments = self.arguments(&multiclass.template, start)?;
        let bindings = Bindings::of_template(&multiclass.template, &arguments, record_name.clone());
        let span = self.span_from(start);
        let expanded = self.evaluator.expand(&multiclass.body, bindings, stage, Some(&span));
        expanded.map_err(|failure| failure.within(&(&span).into()))
    }

    /// Whether `name` is a class that no multiclass hides.
    fn is_class(&self, name: Symbol) -> bool {
        let store = &self.evaluator.store;
        let hides = self.multiclasses.get(&name).is_some_and(|it| it.is_users);
        store.class_named(self.text(name)).is_some_and(|id| !(hides && store.may_be_hidden(id)))
    }

    pub(super) fn defm(&mut self, keyword: &Span) -> Result<()> {
        let name = match self.object_name()? {
            Some(name) => name,
            None => {
                let name = self.provisional_name(keyword);
                self.prefixed(name, keyword)?
            }
        };
        self.expect(b':')?;
        let stage = if self.is_deferred() { Stage::Early } else { Stage::Final };
        let mut entries = self.multiclass_reference(&name, stage)?;
        let mut among_classes = false;
        while self.take(b',') {
            among_classes |= matches!(self.token(), Token::Identifier(next) if self.is_class(next));
            if !among_classes {
                entries.extend(self.multiclass_reference(&name, stage)?);
                continue;
            }
            let (class, span) = self.identifier("the name of a class")?;
            let (class, arguments) = self.class_reference(class, span)?;
            for entry in &mut entries {
                entry.for_each_record(&mut |record| {
                    self.evaluator.inherit(record, class, &arguments, span)
                })?;
            }
        }
        self.expect(b';')?;
        for mut entry in entries {
            entry.for_each_record(&mut |record| self.apply_lets(record))?;
            let result = self.add_entry(entry);
            self.evaluator.recover(result)?;
        }
        Ok(())
    }
}
