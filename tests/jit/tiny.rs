//! The tutorial's language. Rust's own arithmetic gives the expected values.

#[path = "../../examples/tiny/language.rs"]
mod language;

use crate::*;
use language::{DIVISION_BY_ZERO, Error::Expected, Function, SIGNATURE};
use rvjit_emulator::Stop;

fn evaluate(text: &str, x: i32) -> Result<Result<i32, Stop>, language::Error> {
    let (mut bed, mut jit) = board();
    let binary = Signature::new(&[Type::I32; 2], &[Type::I32]);
    let address = bed.firmware(&binary, |_, pair| Ok(vec![pair[0].max(pair[1])]));
    let done = language::compile(&mut jit, text, &[Function { name: "max", params: 2, address }])?;
    Ok(bed.call(done.address(), &SIGNATURE, &[u64::from(x as u32)]).map(|bits| bits[0] as i32))
}

#[test]
fn programs_give_what_rust_gives() {
    let x = 27_i32;
    for (text, expected) in [
        ("1 + 2 * x - 100 / x % 2", 1 + 2 * x - 100 / x % 2),
        ("x - 3 - 4 << 2 | 1 ^ x & 0x0f", (x - 3 - 4) << 2 | (1 ^ (x & 0x0f))),
        ("-(x + 1) * -2 >> 1", (-(x + 1) * -2) >> 1),
        ("(x == 27) + (x != 27) * 2 + (x <= 26) * 4 + (x > -1) * 8", 9),
        ("s = 0; while x > 0 { s = s + x * x; x = x - 1; }; s", (1..=x).map(|n| n * n).sum()),
        ("n = 0; while x != 1 { x = if x & 1 { 3 * x + 1 } else { x / 2 }; n = n + 1 }; n", 111),
        ("if x < 0 { y = 5 }; y", 0),
        ("x + (x = 1) + x", x + 2),
        ("max(x, 5) + max(max(1, 40), x)", x + 40),
        ("__builtin_popcount(x) + __builtin_bswap32(x)", x.count_ones() as i32 + x.swap_bytes()),
        ("\u{feff}\ta = 2;\r\n a * x\r\n", 2 * x),
    ] {
        assert_eq!(evaluate(text, x), Ok(Ok(expected)), "{text}");
    }
    assert_eq!(evaluate("1 / x", 0).unwrap().unwrap_err().trap_code(), Some(DIVISION_BY_ZERO));
}

#[test]
fn mistakes_are_named_with_their_place() {
    let wrong_count = evaluate("1 + __builtin_clz(x, x)", 0).unwrap_err();
    assert!(matches!(
        wrong_count,
        language::Error::Builtin(rvjit::BuiltinError::ArgumentCount { .. }, 4)
    ));
    let variables: String = (0..16).map(|n| format!("v{n:x} = 0;")).collect();
    for (text, expected) in [
        ("", Expected("an expression", 0)),
        ("1 + é", Expected("an expression", 4)),
        ("(1 + 2", Expected(")", 6)),
        ("1 2", Expected("an operator or `;`", 2)),
        ("1 + y", Expected("a variable that was set", 4)),
        ("4294967296", Expected("a 32-bit number", 0)),
        ("min(1, 2)", Expected("a function or builtin", 0)),
        ("max(1)", Expected("a call with the function's number of arguments", 0)),
        (&"(".repeat(100_000), Expected("less nesting", 16)),
        (&variables, Expected("at most 16 variables", 111)),
    ] {
        assert_eq!(evaluate(text, 0).err(), Some(expected), "{text:.40}");
    }
}
