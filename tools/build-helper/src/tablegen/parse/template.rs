//! Template arguments: declaring them and passing them.

use super::Parser;
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::eval::Arguments;
use crate::tablegen::failure::{Failure, Result, check_limit, fail};
use crate::tablegen::lexer::Token;
use crate::tablegen::limits;
use crate::tablegen::store::{Parameter, RecordId, Symbol, Template};
use crate::tablegen::term::{Slot, Term};
use crate::tablegen::types::Type;

impl Parser<'_> {
    /// A template with only `NAME`. `separator` joins `owner` to the names of its arguments.
    pub(super) fn empty_template(
        &mut self,
        owner: Symbol,
        separator: &str,
        span: &Span,
    ) -> Template {
        let name_variable = self.qualified(owner, separator, "NAME");
        Template { owner, span: span.clone(), name_variable, parameters: Vec::new() }
    }

    fn qualified(&mut self, owner: Symbol, separator: &str, name: &str) -> Symbol {
        let text = [self.text(owner), separator, name].concat();
        self.evaluator.store.intern(&text)
    }

    /// Parses `<type name = default, ...>`, if present, and puts the names in scope.
    pub(super) fn parameters(&mut self, template: &mut Template, separator: &str) -> Result<()> {
        let name = self.evaluator.store.intern("NAME");
        self.bind(
            name,
            Term::variable(template.name_variable, Type::String, &template.span),
            &template.span,
        )?;
        if self.take(b'<') {
            template.parameters =
                self.separated(b'>', |this| this.parameter(template.owner, separator))?;
        }
        check_limit(
            template.parameters.len(),
            limits::MEMBERS,
            "template arguments",
            &template.span,
        )
    }

    fn parameter(&mut self, owner: Symbol, separator: &str) -> Result<Parameter> {
        let ty = self.ty()?;
        let (name, span) = self.identifier("the name of a template argument")?;
        let text = self.text(name).to_owned();
        let variable = self.qualified(owner, separator, &text);
        let mut default = None;
        if self.take(b'=') {
            let (value, span) = self.spanned_value(Some(&ty))?;
            let converted = self.evaluator.field_value(&value, &ty, &span)?;
            default = Some(converted.ok_or_else(|| {
                self.evaluator.mismatch(&value, &format!("`{text}`"), &ty, &span)
            })?);
        }
        self.bind(name, Term::variable(variable, ty.clone(), span), span)?;
        Ok(Parameter { name, variable, ty, default })
    }

    /// The class `name`, and the arguments that follow it.
    pub(super) fn class_reference(
        &mut self,
        name: Symbol,
        span: &Span,
    ) -> Result<(RecordId, Arguments)> {
        let class = self.class_named(name, span)?;
        let template = self.evaluator.store[class].template.clone();
        let template = template
            .filter(|_| !self.spoiled.classes.contains(&class))
            .ok_or(Failure::Consequence)?;
        Ok((class, self.arguments(&template, span)?))
    }

    /// Parses `<value, name = value, ...>`, if present, after the name at `span`.
    pub(super) fn arguments(&mut self, template: &Template, span: &Span) -> Result<Arguments> {
        let mut slots = Vec::new();
        let mut values = Vec::new();
        if self.take(b'<') {
            values = self.separated(b'>', |this| {
                let slot = this.slot(template, &slots)?;
                slots.push(slot);
                this.argument(template, &template.parameters[slot.index])
            })?;
        }
        let required = template
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, parameter)| parameter.default.is_none());
        let missing = required.filter(|&(index, _)| slots.iter().all(|slot| slot.index != index));
        let missing: Vec<&str> = missing.map(|(_, parameter)| self.text(parameter.name)).collect();
        if !missing.is_empty() {
            let message = format!(
                "`{}` needs a value for `{}`",
                self.text(template.owner),
                missing.join("`, `")
            );
            let error = Diagnostic::error(&self.span_from(span), message);
            return Err(error.note_at(&template.span, "declared here").into());
        }
        Ok(Arguments { slots: slots.into(), values })
    }

    /// Decides which parameter the next argument is for, taking its `name =` if it has one.
    fn slot(&mut self, template: &Template, earlier: &[Slot]) -> Result<Slot> {
        let (span, parameters) = (self.span(), &template.parameters);
        let owner = self.text(template.owner);
        let (Token::Identifier(name) | Token::String(name), Token::Punctuation(b'=')) =
            (self.token(), self.token_after())
        else {
            if earlier.last().is_some_and(|slot| slot.by_name) {
                return fail(span, "an argument without a name cannot follow one with a name");
            }
            if earlier.len() == parameters.len() {
                let error = Diagnostic::error(
                    span,
                    format!("too many arguments: `{owner}` takes {}", parameters.len()),
                );
                return Err(error.note_at(&template.span, "declared here").into());
            }
            return Ok(Slot { index: earlier.len(), by_name: false });
        };
        let text = self.text(name);
        let index =
            parameters.iter().position(|parameter| parameter.name == name).ok_or_else(|| {
                Diagnostic::error(span, format!("`{owner}` has no template argument `{text}`"))
                    .did_you_mean(
                        text,
                        parameters.iter().map(|parameter| self.text(parameter.name)),
                    )
            })?;
        if earlier.iter().any(|slot| slot.index == index) {
            return fail(span, format!("`{text}` is given twice"));
        }
        self.position += 2;
        Ok(Slot { index, by_name: true })
    }

    fn argument(&mut self, template: &Template, parameter: &Parameter) -> Result<Term> {
        let (value, span) = self.spanned_value(Some(&parameter.ty))?;
        self.evaluator.coerce(&value, &parameter.ty, &span)?.ok_or_else(|| {
            let target = format!(
                "argument `{}` of `{}`",
                self.text(parameter.name),
                self.text(template.owner)
            );
            self.evaluator.mismatch(&value, &target, &parameter.ty, &span).into()
        })
    }
}
