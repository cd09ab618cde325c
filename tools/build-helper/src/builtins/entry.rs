//! What the library knows about a builtin or one overload of an intrinsic, and the checks on it.

use super::features;
use super::prototype::{Base, CType, Prototype};
use crate::Diagnostic;
use crate::isa::{Condition, Isa};
use crate::rust::Ident;
use crate::select::{Operation, Operations, Type, Typing, Ways};
use crate::tablegen::Record;

/// The least and the greatest value of a constant argument.
type Extremes = (i64, i64);

pub(super) struct Entry<'a> {
    pub record: Record<'a>,
    pub constant: Ident,
    pub spellings: Vec<String>,
    pub prototype: String,
    pub features: String,
    pub condition: Condition,
    pub is_const: bool,
    /// On RV32, and on RV64.
    pub forms: [Form; 2],
}

pub(super) struct Form {
    /// The operation's number in the library, if this build has it.
    pub op: Option<usize>,
    pub ty: Type,
    /// The base instructions are enough for it.
    pub is_portable: bool,
    pub params: Vec<Param>,
    pub result: Option<Param>,
}

pub(super) struct Param {
    pub ty: Type,
    /// The variant of the library's `Conversion` that leads to the operand, or from the result.
    pub conversion: &'static str,
    pub range: Option<(i64, i64)>,
}

pub(super) struct Reader<'s, 'a> {
    pub isa: &'s Isa<'a>,
    pub ways: &'s Ways<'a>,
}

fn operand_type(typing: Typing, ty: Type, rv64: bool) -> Option<Type> {
    if typing == Typing::Pointer { Some(Type::of_register(rv64)) } else { typing.given(ty) }
}

/// How a value of type `from` becomes a `to`, where one of the two is the C type `declared`.
fn conversion(declared: CType, from: Type, to: Type) -> Option<&'static str> {
    let by_sign = |signed, unsigned| if declared.is_unsigned { unsigned } else { signed };
    Some(match (declared.base, from, to) {
        (Base::Char, Type::I32, Type::I32) => by_sign("Sext8", "Zext8"),
        (Base::Short, Type::I32, Type::I32) => by_sign("Sext16", "Zext16"),
        (Base::Char | Base::Short, ..) => return None,
        (_, Type::I32, Type::I64) => by_sign("SextI64", "ZextI64"),
        (_, Type::I64, Type::I32) => "ToI32",
        _ if from == to => "None",
        _ => return None,
    })
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn builtin(&self, record: Record<'a>) -> Result<Entry<'a>, Diagnostic> {
        let text = record.string("Prototype")?;
        let prototype = Prototype::parse(text)
            .map_err(|why| record.error(format!("{text:?} is not a prototype: {why}")))?;
        let condition = features::read(self.isa, record)?;
        if !self.isa.can_hold(&condition) {
            return Err(record.error("no target has all the features that this builtin needs"));
        }
        let operation = Operations::read_one(record.def("Lowering")?)?;
        check_attributes(record, &operation)?;
        let (wanted, given) = (operation.operands.len(), prototype.params.len());
        if wanted != given {
            return Err(record.error(format!(
                "the prototype has {given} parameters, but `{}` takes {wanted}",
                operation.record
            )));
        }
        let spellings = record.strings("Spellings")?;
        let is_name = |name: &str| {
            !name.starts_with(|c: char| c.is_ascii_digit())
                && !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if spellings.is_empty() || !spellings.iter().all(|name| is_name(name)) {
            return Err(record
                .error("a builtin needs at least one spelling, and each must be a C identifier"));
        }
        let form = |rv64| self.builtin_form(record, &prototype, &operation, &condition, rv64);
        Ok(Entry {
            record,
            constant: Ident::upper_case(record.string("Name")?, record)?,
            spellings: spellings.iter().map(|&name| name.to_owned()).collect(),
            prototype: prototype.to_string(),
            features: record.string("Features")?.to_owned(),
            is_const: !operation.has_effect && !operation.reads_memory,
            forms: [form(false)?, form(true)?],
            condition,
        })
    }

    fn builtin_form(
        &self,
        record: Record<'a>,
        prototype: &Prototype,
        operation: &Operation<'a>,
        condition: &Condition,
        rv64: bool,
    ) -> Result<Form, Diagnostic> {
        let intrinsic = operation.record;
        // The first place that can have any type chooses the overload.
        let places = operation
            .operands
            .iter()
            .zip(&prototype.params)
            .chain([(&operation.result, &prototype.result)]);
        let chosen = places
            .filter(|(typing, _)| **typing == Typing::Same)
            .find_map(|(_, declared)| declared.value_type(rv64));
        let overload = chosen.filter(|ty| operation.types.contains(ty));
        let ty = overload
            .or(operation.types.first().copied())
            .ok_or_else(|| intrinsic.error("an intrinsic needs at least one type"))?;
        let mut form = self.form(operation, ty, rv64)?;
        form.is_portable &= overload == chosen;

        let here = condition.and(&self.isa.condition(&[if rv64 { "IsRV64" } else { "IsRV32" }]));
        let way = self.ways.by_any_means(intrinsic.name(), ty);
        let least_target = |required| self.isa.with_implied(required);
        let width = if rv64 { "RV64" } else { "RV32" };
        if let Some(term) = here.terms.iter().find(|term| {
            !way.holds(least_target(term.required))
                && self.isa.can_hold(&Condition::all_of(term.required))
        }) {
            let target = self.isa.describe(&Condition { terms: vec![*term] });
            return Err(record
                .error(format!("`{intrinsic}` on {ty} has no way to be selected with {target}"))
                .help("give it a `Pat` or an `Expand`, or narrow the features, as `32bit` does"));
        }

        let misfit = |what: String, declared: CType| {
            record.error(format!(
                "{what} is `{declared}`, which does not fit `{intrinsic}` on {width}"
            ))
        };
        let ranges = self.ranges(record, rv64)?;
        for (n, (param, &declared)) in form.params.iter_mut().zip(&prototype.params).enumerate() {
            let what = || format!("parameter {}", n + 1);
            let from = declared.value_type(rv64).unwrap_or(Type::I32);
            let conversion =
                conversion(declared, from, param.ty).ok_or_else(|| misfit(what(), declared))?;
            let own = ranges.iter().find(|(index, _)| *index == n).map(|(_, range)| *range);
            let range = own.or(param.range);
            if range.is_some() && !declared.is_constant {
                return Err(record
                    .error(format!("{} has a range, so it must be a constant", what()))
                    .help("mark it `_Constant`, or `I` in the encoded notation"));
            } else if own
                .zip(param.range)
                .is_some_and(|(own, widest)| own.0 < widest.0 || own.1 > widest.1)
            {
                return Err(
                    record.error(format!("{} has a wider range than `{intrinsic}` takes", what()))
                );
            } else if declared.is_constant && from.is_float() {
                return Err(misfit(what(), declared));
            }
            let any = declared.is_constant.then_some((i32::MIN.into(), i32::MAX.into()));
            *param = Param { ty: from, conversion, range: range.or(any) };
        }
        let declared = prototype.result;
        form.result = match (form.result, declared.value_type(rv64)) {
            (None, None) => None,
            (Some(result), Some(to))
                if let Some(conversion) = conversion(declared, result.ty, to) =>
            {
                Some(Param { ty: to, conversion, range: None })
            }
            _ => return Err(misfit("the result".to_owned(), declared)),
        };
        Ok(form)
    }

    /// One entry for each overload.
    pub(super) fn intrinsic(&self, record: Record<'a>) -> Result<Vec<Entry<'a>>, Diagnostic> {
        let operation = Operations::read_one(record)?;
        let stem = record.string("Name")?;
        let overload = |&ty: &Type| {
            let mut name = stem.to_owned();
            for suffix in record.defs("Overloads")? {
                let suffix = Typing::read(suffix, record)?.given(ty);
                name += &format!(
                    ".{}",
                    suffix.ok_or_else(
                        || record.error("only a type of value can be part of a mangled name")
                    )?
                );
            }
            let condition = match record.is_set("SameAs") {
                true => Condition::always(),
                false => match self.ways.by_pattern(record.name(), ty) {
                    // With no instruction anywhere, its expansion is no stand-in.
                    selected if selected.terms.is_empty() && self.has_no_pattern(&operation) => {
                        self.ways.by_any_means(record.name(), ty)
                    }
                    selected => selected,
                },
            };
            let shown = |typing: Typing| match typing {
                Typing::Pointer => "ptr".to_owned(),
                _ => typing.given(ty).map_or("void".to_owned(), |ty| ty.to_string()),
            };
            let params: Vec<_> = operation.operands.iter().map(|&typing| shown(typing)).collect();
            Ok(Entry {
                record,
                constant: Ident::upper_case(name.strip_prefix("llvm.").unwrap_or(&name), record)?,
                spellings: vec![name],
                prototype: format!("{}({})", shown(operation.result), params.join(", ")),
                features: features::write(self.isa, &condition),
                condition,
                is_const: !operation.has_effect && !operation.reads_memory,
                forms: [self.form(&operation, ty, false)?, self.form(&operation, ty, true)?],
            })
        };
        operation.types.iter().map(overload).collect()
    }

    fn has_no_pattern(&self, operation: &Operation<'_>) -> bool {
        operation
            .types
            .iter()
            .all(|&ty| self.ways.by_pattern(operation.record.name(), ty).terms.is_empty())
    }

    /// The form that calls `operation` on `ty` with its own types.
    fn form(&self, operation: &Operation<'a>, ty: Type, rv64: bool) -> Result<Form, Diagnostic> {
        let record = operation.record;
        let param = |&typing: &Typing| {
            operand_type(typing, ty, rv64).map(|ty| Param { ty, conversion: "None", range: None })
        };
        let params: Option<Vec<_>> = operation.operands.iter().map(param).collect();
        let mut params = params.ok_or_else(|| record.error("an operand cannot be `no_value`"))?;
        for (index, range) in self.ranges(record, rv64)? {
            let absent =
                || record.error(format!("there is no operand number {index} to be a constant"));
            params.get_mut(index).ok_or_else(absent)?.range = Some(range);
        }
        let base = if rv64 { self.isa.rv64() } else { 0 };
        Ok(Form {
            op: self.ways.number(record.name()),
            ty,
            is_portable: self.ways.by_any_means(record.name(), ty).holds(base),
            params,
            result: param(&operation.result),
        })
    }

    /// Each of the `Constants` of `record`: its place, and its least and greatest value.
    fn ranges(&self, record: Record<'a>, rv64: bool) -> Result<Vec<(usize, Extremes)>, Diagnostic> {
        let range = |argument: Record<'a>| {
            let immediate =
                argument.optional_def("Operand")?.and_then(|kind| self.isa.immediate(kind.name()));
            let range = match immediate {
                Some(immediate) => immediate.range(rv64).into_inner(),
                None => {
                    let leaf = argument.def("Leaf")?;
                    (leaf.int_as::<i32>("Min")?.into(), leaf.int_as::<i32>("Max")?.into())
                }
            };
            Ok((argument.int_as("Index")?, range))
        };
        record.defs("Constants")?.into_iter().map(range).collect()
    }
}

/// The compiler goes by the intrinsic, so the attributes must say the same as it does.
fn check_attributes(record: Record<'_>, operation: &Operation<'_>) -> Result<(), Diagnostic> {
    let letters = record.string("Attributes")?;
    if let Some(letter) = letters.chars().find(|letter| !"ncU".contains(*letter)) {
        return Err(record
            .error(format!("`{letter}` is not an attribute"))
            .note("`n` is no-throw, `c` const and `U` pure"));
    }
    let (wanted, nature, advice) = match (operation.has_effect, operation.reads_memory) {
        (true, _) => ("", "has side effects", "drop `c` and `U`, or clear its `HasEffect`"),
        (false, true) => ("U", "reads memory", "write \"nU\", or change its `ReadsMemory`"),
        (false, false) => {
            ("c", "is const", "write \"nc\", or set its `HasEffect` or `ReadsMemory`")
        }
    };
    if letters.replace('n', "") != wanted {
        return Err(record
            .error(format!("the attributes are {letters:?}, but `{}` {nature}", operation.record))
            .help(advice));
    }
    Ok(())
}
