//! A direct reading of a convention's rules: one value at a time, with no tables.
//!
//! It shares nothing with the generator but the TableGen reader.

extern crate std;

use std::boxed::Box;
use std::vec;
use std::vec::Vec;

use rvjit_build::tablegen::Record;

use crate::abi::{CType, Fit, Flag, Location, Piece, ValueType};
use crate::isa::Reg;

/// A value to place, described by the test and not by `CType`'s own summary.
#[derive(Clone, Debug)]
pub struct Input {
    pub ty: CType,
    /// The type and offset of each scalar, if there are one or two and no union.
    pub fields: Vec<(ValueType, u32)>,
    pub unnamed: bool,
    /// What the chooser answers.
    pub answer: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub used: u64,
    pub stack: u32,
}

#[derive(Debug, PartialEq)]
pub enum Placed {
    Pieces(Vec<Piece>),
    HiddenPointer,
}

/// What does not change within one function.
pub struct Setting<'a> {
    pub pointer_size: u32,
    pub stack_alignment: u32,
    pub for_results: bool,
    pub variadic: bool,
    pub true_predicates: Vec<Record<'a>>,
}

#[derive(Clone, Copy)]
struct Value {
    piece: Piece,
    size: u32,
    align: u32,
    is_part: bool,
    is_first_half: bool,
}

type Test<'a> = Box<dyn Fn(&Setting<'a>, &Input, &Value) -> bool + 'a>;
type Action<'a> = Box<dyn Fn(&Setting<'a>, &Input, &mut Value, &mut State) -> Option<Placed> + 'a>;

/// A rule list, with its records read once into closures.
pub struct Rules<'a>(Action<'a>);

impl<'a> Rules<'a> {
    pub fn read(list: Record<'a>) -> Self {
        Rules(in_order(list))
    }

    pub fn place(&self, setting: &Setting<'a>, input: &Input, state: &mut State) -> Option<Placed> {
        let size = input.ty.size(setting.pointer_size);
        let mut value = Value::new(setting, input.ty.value_type(), 0, size);
        value.align = input.ty.alignment(setting.pointer_size);
        let mut after = *state;
        let placed = (self.0)(setting, input, &mut value, &mut after)?;
        *state = after;
        Some(placed)
    }
}

impl Value {
    fn new(setting: &Setting, ty: ValueType, offset: u32, size: u32) -> Value {
        let (location, fit) = (Location::Stack(0), Fit::Whole);
        let piece = Piece { location, value_type: ty, location_type: ty, fit, offset, size };
        let size = if ty == ValueType::Aggregate { size } else { ty.size(setting.pointer_size) };
        Value { piece, size, align: size, is_part: false, is_first_half: false }
    }

    fn turn_into(&mut self, setting: &Setting, ty: ValueType, fit: Fit) {
        (self.piece.location_type, self.piece.fit) = (ty, fit);
        self.size = ty.size(setting.pointer_size);
        self.align = self.size;
    }

    fn at(&self, setting: &Setting, location: Location) -> Option<Placed> {
        let location_type = as_integer(setting, self.piece.location_type);
        Some(Placed::Pieces(vec![Piece { location, location_type, ..self.piece }]))
    }

    fn is_signed(&self, input: &Input) -> Option<bool> {
        (!self.is_part && is_integer(input.ty.value_type())).then(|| input.ty.is_signed())
    }
}

fn is_integer(ty: ValueType) -> bool {
    use ValueType::*;
    matches!(ty, I1 | I8 | I16 | I32 | I64 | I128)
}

fn is_float(ty: ValueType) -> bool {
    matches!(ty, ValueType::F32 | ValueType::F64 | ValueType::F128)
}

fn as_integer(setting: &Setting, ty: ValueType) -> ValueType {
    match (ty, setting.pointer_size) {
        (ValueType::Ptr, 4) => ValueType::I32,
        (ValueType::Ptr, _) => ValueType::I64,
        _ => ty,
    }
}

fn value_type(record: Record) -> ValueType {
    use ValueType::*;
    match record.name() {
        "i1" => I1,
        "iPTR" => Ptr,
        name => {
            let all = [I8, I16, I32, I64, I128, F32, F64, F128, Aggregate];
            all.into_iter().find(|ty| ty.name() == name).unwrap()
        }
    }
}

fn number(record: Record, field: &str) -> u32 {
    record.int_as(field).unwrap()
}

fn registers(record: Record, field: &str) -> Vec<u8> {
    let index =
        |it: Record| number(it.def("File").unwrap(), "FirstIndex") + number(it, "HWEncoding");
    record.defs(field).unwrap_or_default().into_iter().map(|it| index(it) as u8).collect()
}

fn test<'a>(record: Record<'a>) -> Test<'a> {
    let types: Vec<_> =
        record.defs("Types").unwrap_or_default().into_iter().map(value_type).collect();
    let listed = move |s: &Setting, ty| types.contains(&ty) || types.contains(&as_integer(s, ty));
    let terms: Vec<_> = record.defs("Terms").unwrap_or_default().into_iter().map(test).collect();
    let bytes = record.int_as::<u32>("Bytes").unwrap_or(0);
    let flag = |flag| -> Test<'a> { Box::new(move |_, input, _| input.ty.has_flag(flag)) };
    match (record.classes().last().unwrap(), record.name()) {
        ("CCType", _) => Box::new(move |s, _, value| listed(s, value.piece.location_type)),
        ("CCHasField", _) => Box::new(move |s, input, value| {
            value.piece.location_type == ValueType::Aggregate
                && input.fields.iter().any(|field| listed(s, field.0))
        }),
        ("CCSizeAtMost", _) => Box::new(move |_, _, value| value.size <= bytes),
        ("CCAlignAtLeast", _) => Box::new(move |_, _, value| value.align >= bytes),
        ("CCAllOf", _) => Box::new(move |s, i, v| terms.iter().all(|term| term(s, i, v))),
        ("CCAnyOf", _) => Box::new(move |s, i, v| terms.iter().any(|term| term(s, i, v))),
        ("CCNot", _) => {
            let negated = test(record.def("Negated").unwrap());
            Box::new(move |s, i, v| !negated(s, i, v))
        }
        ("CCFeature", _) => {
            let wanted = record.def("Wanted").unwrap();
            Box::new(move |setting, _, _| setting.true_predicates.contains(&wanted))
        }
        (_, "CCSExt") => Box::new(|_, input, value| value.is_signed(input) == Some(true)),
        (_, "CCZExt") => Box::new(|_, input, value| value.is_signed(input) == Some(false)),
        (_, "CCSplit") => Box::new(|_, _, value| value.is_first_half),
        (_, "CCUnnamed") => Box::new(|_, input, _| input.unnamed),
        (_, "CCVarArg") => Box::new(|setting, _, _| setting.variadic),
        (_, "CCInReg") => flag(Flag::InRegister),
        (_, "CCNest") => flag(Flag::Nest),
        (_, "CCByVal") => flag(Flag::ByValue),
        (_, "CCSRet") => flag(Flag::StructReturn),
        unknown => panic!("{unknown:?}"),
    }
}

fn in_order<'a>(record: Record<'a>) -> Action<'a> {
    let rules: Vec<_> = record.defs("Rules").unwrap().into_iter().map(action).collect();
    Box::new(move |s, i, value, state| rules.iter().find_map(|rule| rule(s, i, value, state)))
}

fn action<'a>(record: Record<'a>) -> Action<'a> {
    let (list, shadows) = (registers(record, "Registers"), registers(record, "Shadows"));
    let first_free =
        |list: &[u8], state: &State| list.iter().position(|r| state.used >> r & 1 == 0);
    if record.is_a("CCIf") {
        let (when, then) = (test(record.def("When").unwrap()), action(record.def("Then").unwrap()));
        Box::new(move |s, i, value, state| when(s, i, value).then(|| then(s, i, value, state))?)
    } else if record.is_a("CCGroup") {
        in_order(record)
    } else if record.is_a("CCDelegateTo") {
        let other = in_order(record.def("Other").unwrap());
        Box::new(move |s, i, value, state| other(s, i, &mut value.clone(), state))
    } else if record.is_a("CCCustom") {
        let outcomes: Vec<_> = record.defs("Outcomes").unwrap().into_iter().map(action).collect();
        Box::new(move |s, i, value, state| {
            outcomes.get(usize::from(i.answer?))?(s, i, value, state)
        })
    } else if record.is_a("CCDiscard") {
        Box::new(|_, _, _, _| Some(Placed::Pieces(Vec::new())))
    } else if record.is_a("CCAlignToRegPair") {
        Box::new(move |_, _, _, state| {
            state.used |= 1 << list[first_free(&list, state).filter(|index| index % 2 == 1)?];
            None
        })
    } else if record.is_a("CCAssignToReg") {
        Box::new(move |setting, _, value, state| {
            let index = first_free(&list, state)?;
            let register = Reg::from_index_wrapping(list[index]);
            let fits = match register.is_float() {
                true => is_float(value.piece.location_type) && value.size <= 8,
                false => value.size <= setting.pointer_size,
            };
            fits.then_some(())?;
            state.used |= 1 << list[index] | 1 << shadows.get(index).unwrap_or(&list[index]);
            value.at(setting, Location::Reg(register))
        })
    } else if record.is_a("CCAssignToStack") || record.is_a("CCPassByVal") {
        stack_action(record, shadows)
    } else if record.is_a("CCConversion") {
        conversion(record)
    } else {
        parts_action(record)
    }
}

fn stack_action<'a>(record: Record<'a>, shadows: Vec<u8>) -> Action<'a> {
    let (size, align) = (number(record, "Size"), number(record, "Align"));
    let by_value = record.is_a("CCPassByVal");
    Box::new(move |setting, _, value, state| {
        let own_align = value.align.min(setting.stack_alignment);
        let (size, align) = if by_value {
            (value.size.next_multiple_of(size.max(1)), own_align.max(align))
        } else {
            (if size == 0 { value.size } else { size }, if align == 0 { own_align } else { align })
        };
        (value.size <= size).then_some(())?;
        let offset = state.stack.next_multiple_of(align);
        state.stack = offset + size;
        shadows.iter().for_each(|shadow| state.used |= 1 << shadow);
        value.at(setting, Location::Stack(offset))
    })
}

fn conversion<'a>(record: Record<'a>) -> Action<'a> {
    let (class, to) = (record.classes().last().unwrap(), value_type(record.def("To").unwrap()));
    Box::new(move |setting, input, value, _| {
        let to = as_integer(setting, to);
        let (from, fit) = (as_integer(setting, value.piece.location_type), value.piece.fit);
        let signed = value.is_signed(input).filter(|_| fit == Fit::Whole);
        let unchanged = from == to || value.size > to.size(setting.pointer_size);
        let in_low_bits = matches!(fit, Fit::Whole | Fit::BitCast | Fit::AnyExtended);
        let extended = matches!(fit, Fit::SignExtended | Fit::ZeroExtended);
        let by_sign =
            |[any, sign, zero]: [Fit; 3]| signed.map_or(any, |it| if it { sign } else { zero });
        let fit = match class {
            "CCPassIndirect" if setting.for_results => return Some(Placed::HiddenPointer),
            _ if fit == Fit::Indirect => return None,
            "CCPassIndirect" => Fit::Indirect,
            _ if unchanged => return None,
            "CCBitConvertToType" if fit == Fit::Whole => Fit::BitCast,
            "CCBitConvertToType" => fit,
            "CCPromoteToType" if is_float(to) => {
                (is_float(from) && fit == Fit::Whole).then_some(Fit::FloatExtended)?
            }
            "CCPromoteToUpperBitsInType" if matches!(fit, Fit::Whole | Fit::BitCast) => {
                by_sign([Fit::AnyExtendedUpper, Fit::SignExtendedUpper, Fit::ZeroExtendedUpper])
            }
            "CCSignExtendToType" if !is_integer(from) => return None,
            "CCSignExtendToType" if fit == Fit::Whole => Fit::SignExtended,
            "CCPromoteToType" | "CCSignExtendToType" if extended => fit,
            "CCPromoteToType" | "CCSignExtendToType" if in_low_bits => {
                by_sign([Fit::AnyExtended, Fit::SignExtended, Fit::ZeroExtended])
            }
            _ => return None,
        };
        value.turn_into(setting, to, fit);
        None
    })
}

/// `CCSplitInto` and `CCFlatten`.
fn parts_action<'a>(record: Record<'a>) -> Action<'a> {
    let rules = in_order(record);
    let half = record.def("Half").ok().map(value_type);
    Box::new(move |setting, input, value, state| {
        let part =
            |ty, offset, size| Value { is_part: true, ..Value::new(setting, ty, offset, size) };
        let parts = match half {
            Some(half) => {
                let size = half.size(setting.pointer_size);
                let is_raw = matches!(value.piece.fit, Fit::Whole | Fit::BitCast);
                (is_raw && value.size > size && value.size <= 2 * size).then_some(())?;
                let align = value.align.max(size);
                let low = Value { is_first_half: true, align, ..part(half, 0, size) };
                vec![low, part(half, size, value.piece.size.saturating_sub(size))]
            }
            None if value.piece.location_type != ValueType::Aggregate => return None,
            None => {
                let fields = input.fields.iter();
                fields.map(|&(ty, at)| part(ty, at, ty.size(setting.pointer_size))).collect()
            }
        };
        let (mut after, mut pieces) = (*state, Vec::new());
        for mut part in parts {
            let Placed::Pieces(placed) = rules(setting, input, &mut part, &mut after)? else {
                panic!()
            };
            pieces.extend(placed);
        }
        *state = after;
        (!pieces.is_empty()).then_some(Placed::Pieces(pieces))
    })
}
