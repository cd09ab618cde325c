//! A small convention for each kind of rule.

extern crate std;

use std::format;
use std::string::{String, ToString};
use std::vec::Vec;

use super::{build_all, equivalence, load, read_spec};
use crate::abi::table::{Extension, Tables};
use crate::abi::{CSignature, CType, Chooser, Fit, Locations, Position, ValueType};

struct Tested {
    tables: (&'static Tables, &'static Extension),
    context: usize,
    chooser: Option<Chooser>,
}

/// The convention `test` of `spec`, once its tables are seen to equal its rules.
fn convention(spec: &str) -> Tested {
    let records = read_spec(spec);
    let all = build_all(&records);
    let tables = load(&all[0]);
    equivalence::check(&all[0], tables.0, tables.1);
    Tested { tables, context: 0, chooser: None }
}

fn arguments(rules: &str) -> Tested {
    convention(&format!("def test : Convention<CallingConv<[{rules}]>, CC_None>;"))
}

impl Tested {
    fn signature(&self, text: &str) -> CSignature<'static> {
        let signature = CSignature::parse(text, std::vec![CType::I32; 16].leak()).unwrap();
        self.chooser.map_or(signature, |chooser| signature.with_chooser(chooser))
    }

    /// The locations, or the error.
    fn place(&self, text: &str) -> String {
        let signature = self.signature(text);
        let layout = signature.layout_in(self.tables.0, Some(self.tables.1), self.context);
        match layout.and_then(|layout| Locations::new(signature, layout, 4)) {
            Ok(locations) => locations.to_string(),
            Err(error) => error.to_string(),
        }
    }

    /// The value type, location type and fit of each piece, and the stack size.
    fn details(&self, text: &str) -> (Vec<(ValueType, ValueType, Fit)>, u32) {
        let layout = self.signature(text).layout_in(self.tables.0, Some(self.tables.1), 0);
        let mut layout = layout.unwrap();
        let pieces = layout.by_ref().flat_map(|pieces| pieces.unwrap().to_vec());
        let pieces = pieces.map(|it| (it.value_type, it.location_type, it.fit)).collect();
        (pieces, layout.stack_size())
    }
}

#[test]
fn a_value_that_no_rule_matches_is_named_with_its_type() {
    let test = arguments("CCIfType<[i32], CCAssignToReg<[X10, X11]>>");
    assert_eq!(test.place("void(i32, ptr)"), "void(a0, a1)");
    assert!(test.place("void(i32, f32)").contains("argument 1, of type f32"));
    assert!(test.place("void(i32, i32, u32)").contains("argument 2, of type i32"));
    assert!(test.place("{i8}()").contains("result 0, of type aggregate"));
}

#[test]
fn each_flag_selects_its_rule() {
    let test = arguments(
        "CCIfInReg<CCAssignToReg<[X10]>>, CCIfNest<CCAssignToReg<[X11]>>,
         CCIfSRet<CCAssignToReg<[X12]>>, CCIfByVal<CCPassByVal<4, 4>>",
    );
    let text = "void(sret ptr, byval {[9 x i8]}, nest ptr, inreg i32, byval {i8})";
    assert_eq!(test.place(text), "void(a2, sp+0, a1, a0, sp+12)");

    let test = arguments(
        "CCIfUnnamed<CCAssignToReg<[X13]>>, CCIfSExt<CCAssignToReg<[X10]>>,
         CCIfZExt<CCAssignToReg<[X11]>>, CCIfPtr<CCAssignToReg<[X12]>>",
    );
    assert_eq!(test.place("void(ptr, u8, i16, ..., i32)"), "void(a2, a1, a0, ..., a3)");
}

#[test]
fn variadic_functions_and_features_choose_the_starting_state() {
    let mut test = arguments(
        "CCIfVarArg<CCAssignToStack<4, 4>>, CCIfFeature<HasF, CCAssignToReg<[F10]>>,
         CCIfNotVarArg<CCAssignToReg<[X10]>>",
    );
    assert_eq!(test.place("void(f32)"), "void(a0)");
    assert_eq!(test.place("void(f32, ...)"), "void(sp+0, ...)");
    test.context = 0b10;
    assert_eq!(test.place("void(f32)"), "void(fa0)");
    assert_eq!(test.place("void(f32, ...)"), "void(sp+0, ...)");
}

#[test]
fn conditions_combine() {
    let test = arguments(
        "CCIf<CCAllOf<[CCSizeAtMost<2>, CCNot<CCAlignAtLeast<2>>]>, CCAssignToReg<[X10]>>,
         CCIf<CCAnyOf<[CCHasField<[f32]>, CCType<[i16]>]>, CCAssignToReg<[X11, X12]>>,
         CCIgnore",
    );
    let text = "void({i16}, {{f32}}, {i8, i8}, union{f32}, i16)";
    assert_eq!(test.place(text), "void(ignored, a1, a0, ignored, a2)");
}

#[test]
fn delegation_falls_through_and_forgets_its_promotions() {
    let test = convention(
        "def Other : CallingConv<[CCPromoteToType<i32>, CCAssignToReg<[X10]>]>;
         def test : Convention<CallingConv<[CCDelegateTo<Other>, CCAssignToStack<1, 1>]>, CC_None>;",
    );
    assert_eq!(test.place("void(i8, i8, u8)"), "void(sext:a0, sp+0, sp+1)");
}

#[test]
fn shadows_use_up_other_registers() {
    let test = arguments(
        "CCIfType<[f32], CCAssignToRegWithShadow<[F10, F11], [X10, X11]>>,
         CCIfType<[f64], CCAssignToStackWithShadow<8, 8, [X11, X12]>>,
         CCAssignToReg<[X10, X11, X12, X13]>",
    );
    assert_eq!(test.place("void(f32, i32, i32)"), "void(fa0, a1, a2)");
    assert_eq!(test.place("void(f64, i32, i32)"), "void(sp+0, a0, a3)");
}

#[test]
fn zero_means_the_types_own_size_and_alignment() {
    let test = arguments("CCAssignToStack<0, 0>");
    let text = "void(i8, i16, {[101 x i8]}, i8, f64, aligned 64 {i8}, i8)";
    assert_eq!(test.place(text), "void(sp+0, sp+2, sp+4, sp+105, sp+112, sp+128, sp+192)");
    assert_eq!(test.details(text).1, 193);
    let huge = "void({[2000000000 x i8]}, {[2000000000 x i8]})";
    assert!(test.place(huge).starts_with("argument 1 needs 2 GiB"));
}

#[test]
fn conversions_say_how_the_value_sits() {
    use {Fit::*, ValueType::*};
    let with = |rule| arguments(&format!("{rule}, CCAssignToStack<8, 8>"));
    let pieces = with("CCPromoteToType<i32>").details("void(i8, bool, {i8}, i32, i64)").0;
    let expected =
        [(I8, I32, SignExtended), (I1, I32, ZeroExtended), (Aggregate, I32, AnyExtended)];
    assert_eq!(pieces, [&expected[..], &[(I32, I32, Whole), (I64, I64, Whole)]].concat());

    let pieces = with("CCPromoteToUpperBitsInType<i64>").details("void(i8, u32, f32)").0;
    let upper = [SignExtendedUpper, ZeroExtendedUpper, AnyExtendedUpper];
    assert_eq!(pieces, [(I8, I64, upper[0]), (I32, I64, upper[1]), (F32, I64, upper[2])]);

    for (rule, text, piece) in [
        ("CCPromoteToType<f64>", "void(f32)", (F32, F64, FloatExtended)),
        ("CCSignExtendToType<i64>", "void(u32)", (I32, I64, SignExtended)),
        ("CCBitConvertToType<i32>", "void(f32)", (F32, I32, BitCast)),
        ("CCPassIndirect<iPTR>", "void(f128)", (F128, I32, Indirect)),
        ("CCPromoteToType<i16>, CCPromoteToType<i64>", "void(u8)", (I8, I64, ZeroExtended)),
    ] {
        assert_eq!(with(rule).details(text), (std::vec![piece], 8), "{rule}");
    }
}

#[test]
fn halves_can_straddle_registers_and_stack_or_take_an_aligned_pair() {
    let test = arguments(
        "CCSplitInto<i32, [CCIfSplit<CCIfInReg<CCAlignToRegPair<[X10, X11, X12, X13]>>>,
                           CCAssignToReg<[X10, X11, X12, X13]>, CCAssignToStack<4, 0>]>,
         CCAssignToReg<[X10, X11, X12, X13]>",
    );
    assert_eq!(test.place("void(i32, i64, i64)"), "void(a0, a1[0:4] a2[4:8], a3[0:4] sp+0[4:8])");
    assert_eq!(test.place("void(i32, inreg i64)"), "void(a0, a2[0:4] a3[4:8])");
}

#[test]
fn a_flattened_struct_takes_both_its_registers_or_neither() {
    let test = arguments(
        "CCFlatten<[CCAssignToReg<[F10, F11, F12]>]>, CCAssignToReg<[F10, F11, F12]>,
         CCAssignToStack<8, 4>",
    );
    assert_eq!(
        test.place("void({f32, f32}, {f32, f32}, f32)"),
        "void(fa0[0:4] fa1[4:8], sp+0, fa2)"
    );
}

#[test]
fn an_indirect_result_takes_the_place_of_a_struct_return_argument() {
    let test = convention(
        "def test : Convention<CallingConv<[CCIfSRet<CCAssignToReg<[X5]>>, CCAssignToReg<[X10]>]>,
                               CallingConv<[CCAssignToReg<[X11]>, CCPassIndirect<iPTR>]>>;",
    );
    assert_eq!(test.place("i64(i32)"), "ref:t0(a0)");
    assert_eq!(test.place("i32(i32)"), "a1(a0)");
}

#[test]
fn the_firmware_chooses_among_declared_outcomes() {
    let mut test = arguments(
        "CCCustom<\"bank\", [CCAssignToReg<[X10, X11]>, CCAssignToReg<[X28]>]>, CCAssignToStack<4, 4>",
    );
    assert_eq!(test.place("void(i32, i32)"), "void(sp+0, sp+4)");
    test.chooser = Some(|question| {
        assert_eq!((question.name, question.outcomes), ("bank", 2));
        match question.position {
            Position::Argument(0) => Some(1),
            Position::Argument(1) => None,
            Position::Argument(2) => Some(200),
            _ => Some(0),
        }
    });
    assert_eq!(test.place("void(i32, i32, i32, i32)"), "void(t3, sp+0, sp+4, a0)");
}

#[test]
fn a_convention_can_be_wholly_custom() {
    let mut test = convention(
        "def test : Convention<CustomCallingConv<\"all\", [CCAssignToReg<[X12]>, CCIgnore]>, CC_None>;",
    );
    assert!(test.place("void(u8)").starts_with("no rule"));
    test.chooser = Some(|question| Some(question.ty.is_signed().into()));
    assert_eq!(test.place("void(i8, u8)"), "void(ignored, a2)");
}
