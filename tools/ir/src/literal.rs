//! Numbers as text, in both directions.

use rvjit::Type;

const CANONICAL_NAN_32: u64 = 0x7fc0_0000;
const CANONICAL_NAN_64: u64 = 0x7ff8_0000_0000_0000;

/// Whether `text` is meant as a number, rightly written or not.
pub fn is_literal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    unsigned.starts_with(|first: char| first.is_ascii_digit()) || matches!(unsigned, "inf" | "nan")
}

/// The type of a literal that nothing else gives a type to.
pub fn default_type(text: &str) -> Type {
    let float = !text.contains("0x") && text.contains(['.', 'e', 'E', 'n']);
    if float { Type::F64 } else { Type::I32 }
}

/// A decimal or `0x` integer, with any sign and underscores.
pub fn parse_integer(text: &str) -> Option<i128> {
    let digits = text.strip_prefix('-').unwrap_or(text).replace('_', "");
    let (digits, radix) = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => (hex, 16),
        None => (digits.as_str(), 10),
    };
    let magnitude = i128::try_from(u128::from_str_radix(digits, radix).ok()?).ok()?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// The bits of `text` as a `ty`. Hex digits are always bits, for floats too.
pub fn parse_literal(text: &str, ty: Type) -> Result<u64, String> {
    let refuse = || format!("`{}` is not a valid `{}`", text.escape_debug(), ty.name());
    let hex = text.starts_with("0x") || text.starts_with("0X");
    match ty {
        Type::F32 if text == "nan" => return Ok(CANONICAL_NAN_32),
        Type::F64 if text == "nan" => return Ok(CANONICAL_NAN_64),
        Type::F32 if !hex => {
            let float: f32 = text.replace('_', "").parse().map_err(|_| refuse())?;
            return Ok(float.to_bits().into());
        }
        Type::F64 if !hex => {
            return text.replace('_', "").parse().map(f64::to_bits).map_err(|_| refuse());
        }
        _ => {}
    }
    let width = if matches!(ty, Type::I32 | Type::F32) { 32 } else { 64 };
    let (least, most) = (-(1i128 << (width - 1)), (1i128 << width) - 1);
    match parse_integer(text) {
        Some(number) if (least..=most).contains(&number) => Ok((number & most) as u64),
        Some(_) => Err(format!("{}: the range is {least} to {most}", refuse())),
        None => Err(refuse()),
    }
}

/// Text that [`parse_literal`] reads back as `bits`.
pub fn print_literal(ty: Type, bits: u64) -> String {
    let signed = if ty == Type::I32 { i64::from(bits as i32) } else { bits as i64 };
    match ty {
        Type::F32 if bits == CANONICAL_NAN_32 => "nan".into(),
        Type::F64 if bits == CANONICAL_NAN_64 => "nan".into(),
        Type::F32 if !f32::from_bits(bits as u32).is_nan() => {
            format!("{:?}", f32::from_bits(bits as u32))
        }
        Type::F64 if !f64::from_bits(bits).is_nan() => format!("{:?}", f64::from_bits(bits)),
        Type::I32 | Type::I64 | Type::Ptr if signed.unsigned_abs() < 100_000 => signed.to_string(),
        _ => format!("{bits:#x}"),
    }
}
