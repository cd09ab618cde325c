//! Building a record: inheriting, assigning to fields, and finishing.

use super::resolve::Scope;
use super::{Arguments, Bindings, Evaluator, STEPS_PER_STATEMENT, Stage};
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::failure::{Result, check_limit, fail};
use crate::tablegen::limits;
use crate::tablegen::operator::Operator;
use crate::tablegen::store::{Check, Field, RecordData, RecordId, Symbol};
use crate::tablegen::term::{ExprKind, Term};
use crate::tablegen::types::Type;

/// What asked for a record.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Def,
    /// `Class<arguments>`. Like a function's unused locals, its fields need not all have values.
    Instance,
}

/// The fields of a record, as values for one another.
struct OwnFields {
    fields: Vec<(Symbol, Term, Progress)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Resolving,
    Resolved,
}

impl Scope for OwnFields {
    fn value_of(
        &mut self,
        name: Symbol,
        evaluator: &mut Evaluator,
        span: &Span,
    ) -> Result<Option<Term>> {
        let Some(at) = self.fields.iter().position(|field| field.0 == name) else {
            return Ok(None);
        };
        let (_, value, progress) = self.fields[at].clone();
        match progress {
            _ if matches!(value, Term::Unset) => Ok(None),
            Progress::Resolving => Ok(None),
            Progress::Resolved => Ok(Some(value)),
            Progress::Waiting => {
                self.fields[at].2 = Progress::Resolving;
                let value = evaluator.resolved(&value, self, Stage::Final, span)?;
                self.fields[at] = (name, value.clone(), Progress::Resolved);
                Ok(Some(value))
            }
        }
    }

    fn keeps_unset_bits(&self) -> bool {
        true
    }
}

/// The anonymous name that `name` is or contains.
fn provisional_part(name: &Term) -> Option<Symbol> {
    let Term::Expr(expr) = name else { return None };
    match expr.kind {
        ExprKind::AnonymousName(provisional) => Some(provisional),
        ExprKind::Operator(Operator::StrConcat, _) => {
            expr.operands.iter().find_map(provisional_part)
        }
        _ => None,
    }
}

impl Evaluator {
    /// Makes `record` derive from `class`; `span` is where it says so.
    pub fn inherit(
        &mut self,
        record: &mut RecordData,
        class: RecordId,
        arguments: &Arguments,
        span: &Span,
    ) -> Result<()> {
        let parent = &self.store[class];
        if record.ancestors.contains(&class) {
            return fail(
                span,
                format!("this already derives from `{}`", self.store.name_of(class)),
            );
        }
        let name = match &record.template {
            Some(template) => Term::variable(template.name_variable, Type::String, span),
            None => record.name.clone(),
        };
        let template = parent.template.as_ref();
        let bindings = template.map(|template| Bindings::of_template(template, arguments, name));
        record.checks.extend_from_slice(&parent.checks);
        record.overlaps.extend_from_slice(&parent.overlaps);
        record.ancestors.extend(parent.ancestors.iter().copied().chain([class]));
        record.parents = record.parents.iter().copied().chain([class]).collect();
        check_limit(record.ancestors.len(), limits::MEMBERS, "classes above one record", span)?;

        let fields = parent.fields.clone();
        if record.fields.is_empty() {
            record.fields = fields;
        } else {
            self.spend(fields.len() * record.fields.len() / 16, span)?;
            fields.into_iter().try_for_each(|field| self.declare(record, field, span))?;
        }
        self.substitute(record, &mut bindings.unwrap_or_default(), Stage::Early)
    }

    /// Adds a field, or gives its value to the field that already has its name.
    pub fn declare(&mut self, record: &mut RecordData, field: Field, span: &Span) -> Result<()> {
        match record.field_index(field.name) {
            Some(index) => self.store_field(&mut record.fields[index], &field.value, span),
            None => {
                record.fields.push(field);
                check_limit(record.fields.len(), limits::MEMBERS, "fields in one record", span)
            }
        }
    }

    fn store_field(&mut self, field: &mut Field, value: &Term, span: &Span) -> Result<()> {
        field.value = self.field_value(value, &field.ty, span)?.ok_or_else(|| {
            self.mismatch(
                value,
                &format!("field `{}`", self.store.text(field.name)),
                &field.ty,
                span,
            )
        })?;
        Ok(())
    }

    /// `let name = value`, or `let name{bits} = value` with `bits` least significant first.
    pub fn assign(
        &mut self,
        field: &mut Field,
        bits: Option<&[u32]>,
        value: &Term,
        span: &Span,
    ) -> Result<()> {
        let name = field.name;
        let Some(bits) = bits else {
            if value.as_variable() == Some(name) {
                return fail(span, format!("`{}` is assigned to itself", self.store.text(name)));
            }
            return self.store_field(field, value, span);
        };
        let ty = Type::Bits(bits.len() as u32);
        let Some(source) = self.coerce(value, &ty, span)? else {
            let target = format!("this part of `{}`", self.store.text(name));
            return Err(self.mismatch(value, &target, &ty, span).into());
        };
        let mut items = field.value.children().to_vec();
        for (index, &bit) in (0..).zip(bits) {
            items[bit as usize] = self.bit_of(&source, index)?;
        }
        field.value = self.bits(items, span)?;
        Ok(())
    }

    /// Resolves the name, the fields and the checks of `record`.
    pub(super) fn substitute(
        &mut self,
        record: &mut RecordData,
        scope: &mut dyn Scope,
        stage: Stage,
    ) -> Result<()> {
        let RecordData { name, fields, checks, location, ancestors, overlaps, .. } = record;
        let span = &location.span;
        let members = fields.len()
            + checks.len()
            + overlaps.len()
            + (ancestors.len() + location.expansions.len()) / 4;
        let mut substitute = || {
            self.spend(members, span)?;
            *name = self.resolved(name, scope, stage, span)?;
            for field in fields.iter_mut() {
                if let Some(value) = self.resolve(&field.value, scope, stage, span)? {
                    self.store_field(field, &value, span)?;
                }
            }
            checks.iter_mut().try_for_each(|check| self.substitute_check(check, scope, stage))
        };
        substitute().map_err(|failure| failure.within(location))
    }

    pub(super) fn substitute_check(
        &mut self,
        check: &mut Check,
        scope: &mut dyn Scope,
        stage: Stage,
    ) -> Result<()> {
        for term in check.condition.iter_mut().chain([&mut check.message]) {
            *term = self.resolved(term, scope, stage, &check.location.span)?;
        }
        Ok(())
    }

    /// The record `class<arguments>`.
    pub(super) fn instance(
        &mut self,
        class: RecordId,
        arguments: Arguments,
        span: &Span,
    ) -> Result<RecordId> {
        self.spend(arguments.values.iter().map(|value| value.shape().size).sum(), span)?;
        let key = (class, arguments);
        if let Some(&known) = self.instances.get(&key) {
            return Ok(known);
        }
        check_limit(
            self.open_instances + 1,
            limits::RECURSION,
            "class instances within one another",
            span,
        )?;
        let mut record = RecordData::new(Term::string(self.anonymous_name()), span);
        record.anonymous = true;
        self.open_instances += 1;
        let made = self
            .inherit(&mut record, class, &key.1, span)
            .and_then(|()| self.finish(record, Origin::Instance));
        self.open_instances -= 1;
        let id = made?;
        self.instances.insert(key, id);
        Ok(id)
    }

    /// Completes a `def`.
    pub(super) fn define(&mut self, record: RecordData) -> Result<()> {
        let id = self.finish(record, Origin::Def)?;
        let def = Term::Def(id);
        let ty = self.store.type_of(&def);
        for set in &mut self.defsets {
            if !self.store.is_subtype(&ty, &set.element) {
                let (name, class) = (self.store.quote(&def), self.store.print_type(&set.element));
                let location = &self.store[id].location;
                let error =
                    Diagnostic::error(location, format!("`{name}` does not derive from `{class}`"));
                return Err(error.note_at(&set.span, "which this `defset` requires").into());
            }
            set.members.push(def.clone());
        }
        Ok(())
    }

    /// Settles the name, resolves the fields against one another, and runs the checks.
    fn finish(&mut self, mut record: RecordData, origin: Origin) -> Result<RecordId> {
        let location = record.location.clone();
        let fields =
            record.fields.iter().map(|field| (field.name, field.value.clone(), Progress::Waiting));
        let mut scope = OwnFields { fields: fields.collect() };
        self.settle_name(&mut record, &mut scope).map_err(|failure| failure.within(&location))?;

        // The record enters the store early, so that its fields can mention it.
        let fields = std::mem::take(&mut record.fields);
        let id = self.store.add(record.clone());
        record.fields = fields;
        self.unfinished.push(id);
        let resolved = self.substitute(&mut record, &mut scope, Stage::Final);
        self.unfinished.pop();
        let checks = std::mem::take(&mut record.checks);
        let size: usize = record.fields.iter().map(|field| field.value.shape().size).sum();
        self.store[id] = record;
        resolved?;
        self.spend(STEPS_PER_STATEMENT + size, &location.span)?;

        let mut errors =
            if origin == Origin::Def { self.unresolved_fields(id) } else { Vec::new() };
        errors.extend(checks.iter().filter_map(|check| self.run_check(check).err()));
        let mut outcome = Ok(());
        for mut error in errors {
            error.expanded_from(&location);
            let earlier = std::mem::replace(&mut outcome, Err(error.into()));
            self.recover(earlier)?;
        }
        outcome.map(|()| id)
    }

    fn settle_name(&mut self, record: &mut RecordData, scope: &mut OwnFields) -> Result<()> {
        let span = &record.location.span;
        check_limit(self.store.record_count() + 1, limits::RECORDS, "records", span)?;
        if let Some(provisional) = provisional_part(&record.name)
            && let Term::String(name, _) = self.resolved(&record.name, scope, Stage::Final, span)?
            && self.store.def_named(&name).is_some()
        {
            let fresh = if record.anonymous {
                self.anonymous_name()
            } else {
                // From an anonymous `defm` in a loop. Its records count in step, so they can still
                // find one another through `NAME`.
                let repeats = self.repeats.entry(name).or_default();
                *repeats += 1;
                format!("{}_{repeats}", self.store.text(provisional))
            };
            scope.fields.push((provisional, Term::string(fresh), Progress::Resolved));
        }
        record.name = self.resolved(&record.name, scope, Stage::Final, span)?;
        let Some(name) = record.name.as_str() else {
            return Err(self.unresolved(&record.name, "the name of this record", span).into());
        };
        match self.store.def_named(name).filter(|&id| !self.store.may_be_hidden(id)) {
            Some(first) => Err(Diagnostic::error(span, format!("`{name}` is defined twice"))
                .note_at(&self.store[first].location, "first defined here")
                .into()),
            None => Ok(()),
        }
    }

    /// Only bits of other fields may stay unresolved, as an instruction's operands do.
    fn unresolved_fields(&self, id: RecordId) -> Vec<Diagnostic> {
        let record = &self.store[id];
        let is_reference = |bit: &Term| {
            let whole = bit.as_bit_of().map_or(bit, |(whole, _)| whole);
            whole.as_variable().is_some_and(|name| record.field(name).is_some())
        };
        let fields = record.fields.iter().filter(|field| !field.open && !field.value.is_concrete());
        let errors = fields.filter_map(|field| {
            let culprit = match &field.value {
                Term::Bits(bits) => {
                    bits.items.iter().find(|bit| !bit.is_concrete() && !is_reference(bit))?
                }
                whole => whole,
            };
            let what =
                format!("field `{}` of `{}`", self.store.text(field.name), self.store.name_of(id));
            Some(self.unresolved(culprit, &what, &record.location.span))
        });
        errors.collect()
    }

    pub(super) fn run_check(&mut self, check: &Check) -> std::result::Result<(), Diagnostic> {
        let message = || {
            check.message.as_str().map_or_else(|| self.store.print(&check.message), str::to_owned)
        };
        match check.condition.as_ref().map(|condition| (condition, condition.as_int())) {
            None => {
                let line = format!("{}: {}", check.location, message());
                self.dumps.push(line);
                Ok(())
            }
            Some((_, Some(0))) => {
                Err(Diagnostic::error(&check.location, format!("assertion failed: {}", message())))
            }
            Some((_, Some(_))) => Ok(()),
            Some((condition, None)) => {
                Err(self.unresolved(condition, "this assertion", &check.location.span))
            }
        }
    }
}
