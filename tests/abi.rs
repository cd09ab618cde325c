//! The public face of `rvjit::abi`: reading signatures, and placing the compiler's types.

use rvjit::abi::{CFunction, CSignature, CType, Location, Placer, SignatureErrorKind as Kind};
use rvjit::{Abi, Convention, Reg, Target, Type};

fn locations(text: &str) -> String {
    let mut storage = [CType::I32; 16];
    let signature = CSignature::parse(text, &mut storage).unwrap();
    signature.locations(Convention::ILP32, &Target::RV32IMAC).unwrap().to_string()
}

#[test]
fn spacing_and_a_byte_order_mark_change_nothing() {
    let plain = locations("{i8, [2 x u16]}(packed{i64}, ..., f64)");
    assert_eq!(plain, "a0[0:4] a1[4:6](a0[0:4] a1[4:8], ..., a2[0:4] a3[4:8])");
    assert_eq!(locations("\u{feff} { i8,[2xu16] }\t( packed {i64},...,f64 )\r\n"), plain);
}

#[test]
fn a_mistake_in_a_signature_is_reported_where_it_is() {
    let deep = format!("void({}", "{".repeat(100_000));
    for (text, offset, kind) in [
        ("", 0, Kind::ExpectedType),
        ("i32", 3, Kind::Expected('(')),
        ("i32(i33)", 4, Kind::ExpectedType),
        ("i32(void)", 4, Kind::ExpectedType),
        ("i32(i32,)", 8, Kind::ExpectedType),
        ("i32(é)", 4, Kind::ExpectedType),
        ("i32(i32 i32)", 8, Kind::ExpectedCommaOr(')')),
        ("i32({i8)", 7, Kind::ExpectedCommaOr('}')),
        ("i32({[2 i8]})", 8, Kind::Expected('x')),
        ("i32({[4294967296 x i8]})", 6, Kind::ExpectedNumber),
        ("i32([2 x i8])", 4, Kind::BareArray),
        ("i32(aligned 3 {})", 12, Kind::BadAlignment),
        ("i32(..., ...)", 9, Kind::SecondEllipsis),
        ("i32(ptr, ..., f32)", 14, Kind::NotPromoted),
        ("i32() x", 6, Kind::TrailingText),
        ("i32(i8, i8, i8, i8)", 16, Kind::TooManyTypes),
        (&deep, 29, Kind::TooDeep),
    ] {
        let error = CSignature::parse(text, &mut [CType::I32; 4]).unwrap_err();
        assert_eq!((error.offset, error.kind), (offset, kind), "{text:.40}");
    }
}

#[test]
fn a_type_too_large_to_pass_is_refused_and_does_not_wrap_round() {
    let huge = CType::structure(&[CType::I64.array(1 << 29), CType::I8]);
    let params = [huge.array(16)];
    let placed = CSignature::new(&params, None).locations(Convention::ILP32, &Target::RV32IMAC);
    assert!(placed.unwrap_err().to_string().starts_with("argument 0 needs 2 GiB"));
}

#[test]
fn a_64_bit_argument_can_straddle_the_last_register_and_the_stack() {
    let mut placer = Placer::arguments(Convention::ILP32, &Target::RV32IMAC);
    for _ in 0..7 {
        placer.place(Type::I32).unwrap();
    }
    let halves = placer.place(Type::I64).map(|at| [at.first(), at.second()]);
    assert_eq!(halves, Some([Some(Location::Reg(Reg::A7)), Some(Location::Stack(0))]));
    assert_eq!(placer.place(Type::F64).unwrap().first(), Some(Location::Stack(8)));
    assert_eq!(placer.stack_size(), 16);
}

#[test]
fn each_target_has_the_default_abi_that_clang_gives_it() {
    let mut checked = 0;
    for (march, name) in [
        ("rv32i", "ilp32"),
        ("rv32imafc", "ilp32f"),
        ("rv32gc", "ilp32d"),
        ("rv32ec", "ilp32e"),
        ("rv64imac", "lp64"),
        ("rv64imafc", "lp64f"),
        ("rv64gc", "lp64d"),
    ] {
        // A target parses exactly when the Cargo features allow its ABI.
        let target = Target::parse(march).ok();
        assert_eq!(target.as_ref().map(Abi::for_target), Abi::from_name(name), "{march}");
        checked += usize::from(target.is_some_and(|it| Abi::for_target(&it).supports(&it)));
    }
    assert_eq!(checked, Abi::ALL.len());
}

#[test]
fn a_rust_function_type_gives_its_signature() {
    let placed = <extern "C" fn(usize)>::C_SIGNATURE.locations(Convention::ILP32, &Target::RV32I);
    assert_eq!(placed.unwrap().to_string(), "void(a0)");
    type Plain = unsafe extern "C" fn(u8, Option<&'static u32>, i64, bool) -> i16;
    let placed = Plain::C_SIGNATURE.locations(Convention::ILP32, &Target::RV32I).unwrap();
    assert_eq!(placed.to_string(), "sext:a0(zext:a0, a1, a2[0:4] a3[4:8], zext:a4)");
}
