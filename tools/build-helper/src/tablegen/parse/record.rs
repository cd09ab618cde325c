//! `class` and `def`, and their bodies.

use std::collections::HashSet;
use std::sync::Arc;

use super::names::Scope;
use super::{Assignment, Parser};
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::eval::Entry;
use crate::tablegen::failure::{Failure, Result, check_limit, fail};
use crate::tablegen::lexer::{Keyword, Token};
use crate::tablegen::limits;
use crate::tablegen::operator::Operator;
use crate::tablegen::store::{Field, Overlap, RecordData, RecordId, Symbol};
use crate::tablegen::term::{ExprKind, Term};
use crate::tablegen::types::Type;

/// The state of one record body.
#[derive(Default)]
struct Body {
    /// Where to keep a class up to date, since its body may use it.
    class: Option<RecordId>,
    /// The targets of `let field{bits}` so far.
    assigned_bits: HashSet<(Symbol, u32)>,
}

impl<'a> Parser<'a> {
    pub(super) fn class(&mut self) -> Result<()> {
        let (name, span) = self.identifier("the name of a class")?;
        if self.type_aliases.contains_key(&name) {
            return fail(span, format!("`{}` is already a type", self.text(name)));
        }
        let mut template = self.empty_template(name, ":", span);
        let mut record = RecordData::new(Term::string(self.text(name)), span);
        record.template = Some(Arc::new(template.clone()));
        let id = self.class_slot(&record, span)?;
        self.record = Some(record);
        let result = self.in_scope(Scope::default(), |this| {
            this.parameters(&mut template, ":")?;
            this.edit_record(|_, record| {
                record.template = Some(Arc::new(template));
                Ok(())
            })?;
            this.record_body(&mut Body { class: Some(id), ..Body::default() })
        });
        self.publish(Some(id))?;
        self.record = None;
        if result.is_err() {
            self.spoiled.classes.insert(id);
        }
        result
    }

    /// The id for a class, which an empty declaration may already have reserved.
    fn class_slot(&mut self, class: &RecordData, span: &Span) -> Result<RecordId> {
        let store = &mut self.evaluator.store;
        let name = class.name.as_str().unwrap_or_default();
        let Some(id) = store.class_named(name).filter(|&id| !store.may_be_hidden(id)) else {
            check_limit(store.record_count() + 1, limits::RECORDS, "records", span)?;
            return Ok(store.add(class.clone()));
        };
        let first = &store[id];
        let has_parameters =
            first.template.as_ref().is_some_and(|template| !template.parameters.is_empty());
        if has_parameters || !first.fields.is_empty() || !first.ancestors.is_empty() {
            let error = Diagnostic::error(span, format!("class `{name}` is defined twice"));
            return Err(error.note_at(&first.location, "first defined here").into());
        }
        Ok(id)
    }

    fn publish(&mut self, class: Option<RecordId>) -> Result<()> {
        let (Some(id), Some(record)) = (class, &self.record) else { return Ok(()) };
        self.evaluator.store[id] = record.clone();
        self.evaluator.spend(record.fields.len() + record.checks.len(), &record.location.span)
    }

    pub(super) fn def(&mut self, keyword: &Span) -> Result<()> {
        let name = self.object_name()?;
        let anonymous = name.is_none();
        let name = name.unwrap_or_else(|| self.provisional_name(keyword));
        let span = self.span_from(keyword);
        if self.multiclass.is_none() {
            self.evaluator.store.announce(&name);
        }
        self.record = Some(RecordData { anonymous, ..RecordData::new(name, &span) });
        let result = self.record_body(&mut Body::default());
        let record = self.record.take();
        result?;
        record.map_or(Ok(()), |record| self.add_entry(Entry::Record(record)))
    }

    pub(super) fn provisional_name(&mut self, span: &Span) -> Term {
        let name = self.evaluator.anonymous_name();
        Term::leaf(
            ExprKind::AnonymousName(self.evaluator.store.unique_symbol(&name)),
            Type::String,
            span,
        )
    }

    /// The name after `def` or `defm`, if there is one.
    pub(super) fn object_name(&mut self) -> Result<Option<Term>> {
        if self.at_body() {
            return Ok(None);
        }
        let start = self.span();
        let name = self.name_value()?;
        let span = self.span_from(start);
        match self.type_of(&name) {
            Type::Unset => Ok(None),
            Type::String => self.prefixed(name, &span).map(Some),
            _ => fail(
                &span,
                format!("a record's name must be a string, but {}", self.describe(&name)),
            ),
        }
    }

    pub(super) fn at_body(&self) -> bool {
        matches!(self.token(), Token::Punctuation(b':' | b';' | b'{'))
    }

    /// In a multiclass, a name that does not mention `NAME` starts with it.
    pub(super) fn prefixed(&mut self, name: Term, span: &Span) -> Result<Term> {
        match self.multiclass.as_ref().map(|multiclass| multiclass.template.name_variable) {
            Some(prefix) if !name.has_free_variable(&|variable| variable == prefix) => {
                let parts = vec![Term::variable(prefix, Type::String, span), name];
                self.evaluator.call(Operator::StrConcat, parts, Type::String, span)
            }
            _ => Ok(name),
        }
    }

    /// Lends the current record to `edit`, which parses nothing.
    fn edit_record(
        &mut self,
        edit: impl FnOnce(&mut Self, &mut RecordData) -> Result<()>,
    ) -> Result<()> {
        let mut record = self.record.take().ok_or(Failure::Consequence)?;
        let result = edit(self, &mut record);
        self.record = Some(record);
        result
    }

    fn record_body(&mut self, body: &mut Body) -> Result<()> {
        self.in_scope(Scope::of_record(), |this| {
            let mut more = this.take(b':');
            while more {
                this.publish(body.class)?;
                this.parent(body.class)?;
                more = this.take(b',');
            }
            // A mistake here may have cut the parents short, which a `let` would be blamed for.
            if !this.at(b';') && !this.at(b'{') {
                return Err(this.expected("`;` or `{`").into());
            }
            this.edit_record(Self::apply_lets)?;
            this.publish(body.class)?;
            if this.take(b';') {
                return Ok(());
            }
            // A record that lacks a part would only cause more errors.
            let mut complete = true;
            this.block(|this| this.body_item(body).inspect_err(|_| complete = false))?;
            if complete { Ok(()) } else { Err(Failure::Consequence) }
        })
    }

    fn parent(&mut self, heir: Option<RecordId>) -> Result<()> {
        let (name, start) = self.identifier("the name of a class")?;
        let (class, arguments) = self.class_reference(name, start)?;
        let span = self.span_from(start);
        if heir.is_some_and(|heir| heir == class || self.evaluator.store.derives_from(class, heir))
        {
            return fail(&span, "a class cannot derive from itself");
        }
        self.edit_record(|this, record| this.evaluator.inherit(record, class, &arguments, &span))
    }

    /// Applies the `let ... in` statements around `record`.
    pub(super) fn apply_lets(&mut self, record: &mut RecordData) -> Result<()> {
        let lets = std::mem::take(&mut self.lets);
        let result = lets.iter().try_for_each(|assignment| self.assign(record, assignment));
        self.lets = lets;
        result.map_err(|failure| failure.within(&record.location))
    }

    fn field_index(&self, record: &RecordData, name: Symbol, span: &Span) -> Result<usize> {
        record.field_index(name).ok_or_else(|| {
            self.unknown(name, |text| {
                Diagnostic::error(span, format!("there is no field `{text}` to set"))
                    .did_you_mean(text, self.evaluator.store.field_names(record))
            })
        })
    }

    fn assign(&mut self, record: &mut RecordData, assignment: &Assignment<'_>) -> Result<()> {
        let Assignment { name, name_span, bits, value, value_span } = assignment;
        let index = self.field_index(record, *name, name_span)?;
        let field = &mut record.fields[index];
        self.evaluator.spend(1, name_span)?;
        if let Some(bits) = bits {
            let name = self.text(*name);
            let Type::Bits(width) = field.ty else {
                return fail(name_span, format!("`{name}` does not have a `bits` type"));
            };
            let mut seen = HashSet::new();
            for &bit in bits {
                if bit >= width {
                    return fail(
                        name_span,
                        format!("`{name}` has {width} bits, so it has no bit {bit}"),
                    );
                }
                if !seen.insert(bit) {
                    return fail(name_span, format!("bit {bit} of `{name}` is set twice"));
                }
            }
        }
        self.evaluator.assign(field, bits.as_deref(), value, value_span)
    }

    fn body_item(&mut self, body: &mut Body) -> Result<()> {
        match self.token() {
            Token::Keyword(keyword @ (Keyword::Assert | Keyword::Dump)) => {
                self.advance();
                let check = self.check(keyword)?;
                self.record.iter_mut().for_each(|record| record.checks.push(check.clone()));
            }
            Token::Keyword(Keyword::If | Keyword::Foreach) => {
                let error = self.expected("a field, `let`, `defvar`, `assert` or `dump`");
                return Err(error
                    .help("within a record, use the operators `!if` and `!foreach`")
                    .into());
            }
            _ if self.take_keyword(Keyword::Defvar) => self.defvar()?,
            _ if self.take_keyword(Keyword::Let) => self.body_let(body)?,
            _ => self.field(body)?,
        }
        self.publish(body.class)
    }

    fn body_let(&mut self, body: &mut Body) -> Result<()> {
        let assignment = self.assignment()?;
        self.expect(b';')?;
        self.edit_record(|this, record| {
            this.assign(record, &assignment)?;
            for &bit in assignment.bits.iter().flatten() {
                if !body.assigned_bits.insert((assignment.name, bit)) {
                    let span = assignment.name_span.to(&assignment.value_span);
                    record.overlaps.push(Overlap { field: assignment.name, bit, span });
                }
            }
            Ok(())
        })
    }

    /// One item after `let`.
    pub(super) fn assignment(&mut self) -> Result<Assignment<'a>> {
        let (name, name_span) = self.identifier("the name of a field")?;
        let bits = if self.take(b'{') {
            Some(self.bit_numbers(b'}')?)
        } else if self.take(b'<') {
            Some(self.bit_numbers(b'>')?)
        } else {
            None
        };
        self.expect(b'=')?;
        let hint = match &self.record {
            Some(record) => {
                Some(record.fields[self.field_index(record, name, name_span)?].ty.clone())
            }
            None => None,
        };
        let (value, value_span) = self.spanned_value(hint.as_ref())?;
        Ok(Assignment { name, name_span, bits, value, value_span })
    }

    fn field(&mut self, body: &Body) -> Result<()> {
        let open = self.take_keyword(Keyword::Field);
        if let (Token::Identifier(name), Token::Punctuation(b'=' | b'{')) =
            (self.token(), self.token_after())
        {
            let help = format!("to change an inherited field, write `let {}`", self.text(name));
            return Err(self.expected("a type").help(help).into());
        }
        let ty = self.ty()?;
        let (name, name_span) = self.identifier("the name of a field")?;
        if self.text(name) == "NAME" {
            return fail(name_span, "`NAME` is reserved for the name of the record");
        }
        let value =
            self.evaluator.field_value(&Term::Unset, &ty, name_span)?.unwrap_or(Term::Unset);
        let field = Field { name, ty: ty.clone(), value, open };
        self.edit_record(|this, record| this.evaluator.declare(record, field, name_span))?;
        if self.take(b'=') {
            self.publish(body.class)?;
            let (value, value_span) = self.spanned_value(Some(&ty))?;
            let assignment = Assignment { name, name_span, bits: None, value, value_span };
            self.edit_record(|this, record| this.assign(record, &assignment))?;
        }
        self.expect(b';')
    }
}
