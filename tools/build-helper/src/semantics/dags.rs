//! The language of semantics, which `docs/proofs.md` describes.

use super::float::FloatPrimitive;
use super::primitive::Primitive;
use super::term::{Kind, Term, WIDEST};
use super::{Problem, Run};
use crate::select::{Type, Typing};
use crate::tablegen::{Dag, DagArg, Record, Value};

/// These stop semantics that use themselves, or that grow without bound.
const DEEPEST: usize = 100;
const MOST_STEPS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    /// It takes its width from where it is used.
    Number(i128),
    Term(Term),
    /// What an effect gives.
    Nothing,
}

pub(crate) struct Scope<'a> {
    /// Where errors point.
    pub owner: Record<'a>,
    /// `$width`, which is also that of numbers that meet nothing else.
    pub width: u32,
    /// Later ones hide earlier ones.
    pub names: Vec<(&'a str, Operand)>,
}

impl Scope<'_> {
    pub(crate) fn error(&self, message: impl Into<String>) -> Problem {
        self.owner.error(message).into()
    }
}

/// What tells the four rounding modes that have semantics apart, and the one that goes without saying.
const MODE_BITS: u32 = 2;
const TOWARDS_ZERO: Operand = Operand::Number(1);

fn binary_primitive(name: &str) -> Option<Kind> {
    use Primitive::*;
    let integer = [
        ("bv_add", Add),
        ("bv_sub", Sub),
        ("bv_mul", Mul),
        ("bv_div", Div),
        ("bv_and", And),
        ("bv_or", Or),
        ("bv_xor", Xor),
        ("bv_shl", Shl),
        ("bv_lshr", Lshr),
        ("bv_ashr", Ashr),
        ("bv_eq", Eq),
        ("bv_ult", Ult),
        ("bv_slt", Slt),
    ];
    Some(match name {
        "bv_float_add" => Kind::Float(FloatPrimitive::Add),
        "bv_float_sub" => Kind::Float(FloatPrimitive::Sub),
        "bv_float_mul" => Kind::Float(FloatPrimitive::Mul),
        "bv_float_div" => Kind::Float(FloatPrimitive::Div),
        _ => Kind::Apply(integer.into_iter().find(|pair| pair.0 == name)?.1),
    })
}

impl<'a> Run<'_, 'a> {
    /// One bit: whether the value of `dag` is not zero.
    pub(crate) fn condition(
        &mut self,
        dag: &Dag<'a>,
        scope: &mut Scope<'a>,
    ) -> Result<Term, Problem> {
        let value = self.dag(dag, scope)?;
        self.truth(value, scope)
    }

    pub(super) fn dag(&mut self, dag: &Dag<'a>, scope: &mut Scope<'a>) -> Result<Operand, Problem> {
        self.steps += 1;
        if self.depth == DEEPEST || self.steps > MOST_STEPS {
            return Err(scope.error(format!(
                "this is over {DEEPEST} levels deep or takes over {MOST_STEPS} steps"
            )));
        }
        self.depth += 1;
        let value = self.nested(dag, scope);
        self.depth -= 1;
        value
    }

    fn nested(&mut self, dag: &Dag<'a>, scope: &mut Scope<'a>) -> Result<Operand, Problem> {
        let operator =
            dag.operator.ok_or_else(|| scope.error(format!("`{dag}` has no operator")))?;
        let mut operands = Vec::new();
        match (operator.name(), &dag.args[..]) {
            ("bv_over", [DagArg { value: Value::Def(join), name: Some(index) }, count, body]) => {
                let count = self.argument(count, scope)?;
                for number in 0..self.size(count, 1, scope)? {
                    scope.names.push((index, Operand::Number(number.into())));
                    operands.push(self.argument(body, scope)?);
                    scope.names.pop();
                }
                return self.join(*join, &operands, scope);
            }
            ("bv_write", [DagArg { value: Value::Def(register), .. }, value]) => {
                let value = self.argument(value, scope)?;
                self.written = Some((*register, self.exactly(value, self.xlen(), scope)?));
                return Ok(Operand::Nothing);
            }
            ("bv_if", [condition, a, b]) => match self.argument(condition, scope)? {
                // The other side may make no sense at this width.
                Operand::Number(number) => {
                    return self.argument(if number != 0 { a } else { b }, scope);
                }
                condition => operands.push(condition),
            },
            _ => {}
        }
        for arg in &dag.args[operands.len()..] {
            operands.push(self.argument(arg, scope)?);
        }
        self.call(operator, &operands, scope)
    }

    /// Joins `items` two by two, as a balanced tree. The later one of two is the first operand.
    fn join(
        &mut self,
        join: Record<'a>,
        items: &[Operand],
        scope: &Scope<'a>,
    ) -> Result<Operand, Problem> {
        if let [only] = items {
            return Ok(*only);
        }
        let (earlier, later) = items.split_at(items.len() / 2);
        let operands = [self.join(join, later, scope)?, self.join(join, earlier, scope)?];
        self.call(join, &operands, scope)
    }

    fn argument(&mut self, arg: &DagArg<'a>, scope: &mut Scope<'a>) -> Result<Operand, Problem> {
        let name = match (&arg.value, arg.name) {
            (Value::Dag(dag), _) => return self.dag(dag, scope),
            (value, None) if let Some(number) = value.as_int() => {
                return Ok(Operand::Number(self.scaled(number)));
            }
            (_, Some(name)) => name,
            _ => return Err(scope.error(format!("`{arg}` is not a number, a dag or a name"))),
        };
        if let Some(&(_, operand)) = scope.names.iter().rfind(|bound| bound.0 == name) {
            return Ok(operand);
        }
        let (xlen, terms) = (self.xlen(), &mut self.terms);
        match name {
            "width" => Ok(Operand::Number(scope.width.into())),
            "pc" | "next" => {
                let address = &mut self.addresses[usize::from(name == "next")];
                Ok(Operand::Term(*address.get_or_insert_with(|| terms.variable(xlen))))
            }
            _ => {
                let error = scope.owner.error(format!("`${name}` is not an input"));
                Err(error.did_you_mean(name, scope.names.iter().map(|bound| bound.0)).into())
            }
        }
    }

    /// `operand`, with `width` bits if it is a number.
    pub(super) fn term(
        &mut self,
        operand: Operand,
        width: u32,
        scope: &Scope<'_>,
    ) -> Result<Term, Problem> {
        match operand {
            Operand::Number(number) => Ok(self.terms.constant(number, width)),
            Operand::Term(term) => Ok(term),
            Operand::Nothing => Err(scope.error("an effect has no value, but one is needed here")),
        }
    }

    fn exactly(
        &mut self,
        operand: Operand,
        width: u32,
        scope: &Scope<'_>,
    ) -> Result<Term, Problem> {
        let term = self.term(operand, width, scope)?;
        match self.terms.width(term) {
            found if found == width => Ok(term),
            found => Err(scope
                .owner
                .error(format!("a value of {found} bits is used where one of {width} is needed"))
                .help("`bv_sext` and `bv_zext` change a width")
                .into()),
        }
    }

    fn truth(&mut self, operand: Operand, scope: &Scope<'_>) -> Result<Term, Problem> {
        let term = self.term(operand, WIDEST, scope)?;
        Ok(self.terms.truth(term))
    }

    /// The width of the first of `operands` that has one.
    fn shared_width(&self, operands: impl IntoIterator<Item = Operand>, scope: &Scope<'_>) -> u32 {
        let width = |operand| {
            if let Operand::Term(term) = operand { Some(self.terms.width(term)) } else { None }
        };
        operands.into_iter().find_map(width).unwrap_or(scope.width)
    }

    /// A width, a count or the place of a bit.
    fn size(&self, operand: Operand, least: u32, scope: &Scope<'_>) -> Result<u32, Problem> {
        match operand {
            Operand::Number(number) if (least.into()..=WIDEST.into()).contains(&number) => {
                Ok(number as u32)
            }
            _ => Err(scope.error(format!(
                "a width, a count or a place must be a number from {least} to {WIDEST}"
            ))),
        }
    }

    fn call(
        &mut self,
        operator: Record<'a>,
        operands: &[Operand],
        scope: &Scope<'a>,
    ) -> Result<Operand, Problem> {
        let name = operator.name();
        let expect = |count: usize| match operands.len() {
            found if found == count => Ok(()),
            found => {
                Err(scope.error(format!("`{name}` takes {count} operands, but is given {found}")))
            }
        };
        if let Some(op) = self.spec.operations.number(name) {
            let typings = &self.spec.operations.all[op].operands;
            expect(typings.len())?;
            let pairs = typings.iter().zip(operands);
            let own = pairs.clone().filter(|pair| *pair.0 == Typing::Same).map(|pair| *pair.1);
            let width = self.shared_width(own, scope);
            let terms = pairs.map(|(&typing, &operand)| match typing {
                Typing::Same => self.exactly(operand, width, scope),
                _ => self.term(operand, self.width_by(typing, width).unwrap_or(width), scope),
            });
            let terms = terms.collect::<Result<Vec<_>, _>>()?;
            Ok(self.operation(op, width, &terms)?.map_or(Operand::Nothing, Operand::Term))
        } else if let Some(kind) = binary_primitive(name) {
            expect(2)?;
            self.binary(kind, [operands[0], operands[1]], scope)
        } else if let Some(ty) = Type::named(name) {
            expect(1)?;
            let term = self.term(operands[0], self.width_of(ty), scope)?;
            Ok(Operand::Term(self.terms.signed(term, self.width_of(ty))))
        } else if let Some(fragment) = self.model.fragments.get(&operator) {
            expect(fragment.inputs.len())?;
            let names = fragment.inputs.iter().copied().zip(operands.iter().copied());
            self.dag(&fragment.body, &mut Scope { names: names.collect(), ..*scope })
        } else if let Some(value) = self.reshape(name, operands, scope)? {
            Ok(value)
        } else {
            self.effect(name, operands, scope)
        }
    }

    fn binary(
        &mut self,
        kind: Kind,
        operands: [Operand; 2],
        scope: &Scope<'_>,
    ) -> Result<Operand, Problem> {
        if let (Kind::Apply(primitive), [Operand::Number(a), Operand::Number(b)]) = (kind, operands)
        {
            let (value, _) =
                primitive.evaluate(WIDEST, &[a, b].map(|number| (number as u128, WIDEST)));
            return Ok(Operand::Number(value as i128));
        }
        let width = self.shared_width(operands, scope);
        let (a, b) =
            (self.exactly(operands[0], width, scope)?, self.exactly(operands[1], width, scope)?);
        Ok(Operand::Term(match kind {
            Kind::Apply(primitive) => self.terms.binary(primitive, a, b),
            _ => self.terms.make(kind, float_width(width, scope)?, &[a, b]),
        }))
    }

    /// The functions that choose or change widths. Gives nothing for any other.
    fn reshape(
        &mut self,
        name: &str,
        operands: &[Operand],
        scope: &Scope<'_>,
    ) -> Result<Option<Operand>, Problem> {
        let Some(&first) = operands.first() else { return Ok(None) };
        let own = self.shared_width([first], scope);
        let term = match (name, &operands[1..]) {
            ("same_type", []) => return Ok(Some(first)),
            ("in_order", rest) => return Ok(Some(*rest.last().unwrap_or(&first))),
            ("bv_width", []) => return Ok(Some(Operand::Number(own.into()))),
            ("bv_if", &[a, b]) => {
                let (condition, width) =
                    (self.truth(first, scope)?, self.shared_width([a, b], scope));
                let (a, b) = (self.exactly(a, width, scope)?, self.exactly(b, width, scope)?);
                self.terms.choose(condition, a, b)
            }
            ("bv_zext" | "bv_sext", &[width]) => {
                let width = self.size(width, 1, scope)?;
                let term = self.term(first, width, scope)?;
                if name == "bv_zext" {
                    self.terms.unsigned(term, width)
                } else {
                    self.terms.signed(term, width)
                }
            }
            ("bv_extract", &[low, width]) => {
                let (low, width) = (self.size(low, 0, scope)?, self.size(width, 1, scope)?);
                if low + width > own {
                    return Err(scope.error(format!(
                        "a value of {own} bits has no {width} bits from bit {low} up"
                    )));
                }
                let term = self.term(first, own, scope)?;
                self.terms.extract(term, low, width)
            }
            ("bv_concat", &[low]) => {
                let (high, low) =
                    (self.term(first, own, scope)?, self.term(low, scope.width, scope)?);
                self.size(Operand::Number((own + self.terms.width(low)).into()), 1, scope)?;
                self.terms.binary(Primitive::Concat, high, low)
            }
            ("bv_float_sqrt", []) => self.float(FloatPrimitive::Sqrt, first, own, scope)?,
            ("bv_float_convert", &[to]) => {
                self.float(FloatPrimitive::Convert, first, self.size(to, 1, scope)?, scope)?
            }
            ("bv_float_from_int", &[to]) => {
                self.float(FloatPrimitive::FromSigned, first, self.size(to, 1, scope)?, scope)?
            }
            ("bv_float_to_int", &[to, ref mode @ ..]) if mode.len() < 2 => {
                let float = self.term(first, scope.width, scope)?;
                float_width(self.terms.width(float), scope)?;
                let mode = self.term(*mode.first().unwrap_or(&TOWARDS_ZERO), MODE_BITS, scope)?;
                let mode = self.terms.unsigned(mode, MODE_BITS);
                let kind = Kind::Float(FloatPrimitive::ToSigned);
                self.terms.make(kind, self.size(to, 1, scope)?, &[float, mode])
            }
            ("bv_float_mul_add", &[b, c]) => {
                let width = float_width(self.shared_width([first, b, c], scope), scope)?;
                let [a, b, c] = [first, b, c].map(|operand| self.exactly(operand, width, scope));
                self.terms.make(Kind::Float(FloatPrimitive::MulAdd), width, &[a?, b?, c?])
            }
            _ => return Ok(None),
        };
        Ok(Some(Operand::Term(term)))
    }

    fn float(
        &mut self,
        primitive: FloatPrimitive,
        operand: Operand,
        width: u32,
        scope: &Scope<'_>,
    ) -> Result<Term, Problem> {
        let operand = self.term(operand, scope.width, scope)?;
        if primitive != FloatPrimitive::FromSigned {
            float_width(self.terms.width(operand), scope)?;
        }
        float_width(width, scope)?;
        Ok(self.terms.make(Kind::Float(primitive), width, &[operand]))
    }

    fn effect(
        &mut self,
        name: &str,
        operands: &[Operand],
        scope: &Scope<'_>,
    ) -> Result<Operand, Problem> {
        let whole_bytes = |width: u32| match width % 8 {
            0 => Ok(width / 8),
            _ => Err(scope.error(format!("an access cannot have {width} bits"))),
        };
        match (name, operands) {
            ("in_order", []) => {}
            ("bv_load", &[address, width]) => {
                let address = self.exactly(address, self.xlen(), scope)?;
                let bytes = whole_bytes(self.size(width, 1, scope)?)?;
                return Ok(Operand::Term(self.memory.load(&mut self.terms, address, bytes)));
            }
            ("bv_store", &[address, value]) => {
                let (address, value) = (
                    self.exactly(address, self.xlen(), scope)?,
                    self.term(value, scope.width, scope)?,
                );
                whole_bytes(self.terms.width(value))?;
                self.memory.store(&mut self.terms, self.is_reached, address, value);
            }
            ("bv_jump", &[condition, target]) => {
                self.jump = Some((
                    self.truth(condition, scope)?,
                    self.exactly(target, self.xlen(), scope)?,
                ));
            }
            ("bv_require", &[condition]) => {
                let condition = self.truth(condition, scope)?;
                self.require(condition);
            }
            _ => {
                let count = operands.len();
                return Err(
                    scope.error(format!("semantics cannot use `{name}` with {count} operands"))
                );
            }
        }
        Ok(Operand::Nothing)
    }
}

fn float_width(width: u32, scope: &Scope<'_>) -> Result<u32, Problem> {
    match width {
        32 | 64 => Ok(width),
        _ => Err(scope.error(format!("there is no float arithmetic on {width} bits"))),
    }
}
