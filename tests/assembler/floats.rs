//! `.float` and `.double` round as Rust's own reader does.

use crate::*;

fn check(text: &str) {
    let single = text.parse::<f32>().unwrap();
    let double = text.parse::<f64>().unwrap();
    for (directive, expected) in [
        (".float", single.is_finite().then(|| single.to_le_bytes().to_vec())),
        (".double", double.is_finite().then(|| double.to_le_bytes().to_vec())),
    ] {
        assert_eq!(
            assemble("rv32i", &format!("{directive} {text}")).ok(),
            expected,
            "{directive} {text}"
        );
    }
}

#[test]
fn any_decimal_rounds_to_the_nearest_float() {
    let mut random = Random::new(1);
    for round in 0..600 {
        let count = 1 + random.below(if round % 10 == 0 { 900 } else { 20 });
        let mut digits: String = (0..count).map(|_| random.below(10).to_string()).collect();
        digits.insert(random.below(count.min(3) + 1), '.');
        let reach = [3, 50, 340][round % 3];
        check(&format!("{digits}e{}", random.below(2 * reach) as i64 - reach as i64));
    }
    for text in ["1e99999999999", "1e-99999999999", "0e99999999999", "1.7976931348623159e308"] {
        check(text);
    }
    check(&format!("0.{}1e5001", "0".repeat(5000)));
    check(&format!("1{}e-5000", "0".repeat(5000)));
}

fn times_five(digits: &str) -> String {
    let mut carry = 0;
    let product = digits.bytes().rev().chain([b'0']).map(|digit| {
        let sum = (digit - b'0') * 5 + carry;
        carry = sum / 10;
        char::from(b'0' + sum % 10)
    });
    product.collect::<Vec<_>>().into_iter().rev().collect()
}

#[test]
fn the_last_digit_decides_a_tie() {
    let mut random = Random::new(2);
    for (precision, halvings) in [(24, 30), (24, 150), (10, 150), (53, 60), (53, 1075), (0, 1075)] {
        for _ in 0..4 {
            // An odd number of half steps, times two to the power of minus `halvings`.
            let odd = (random.next() >> (63 - precision)) | 1 << precision | 1;
            let digits = (0..halvings).fold(odd.to_string(), |digits, _| times_five(&digits));
            check(&format!("{digits}e-{halvings}"));
            check(&format!("{digits}.{}1e-{halvings}", "0".repeat(300)));
        }
    }
}

#[test]
fn other_spellings_give_the_bytes_of_the_reference_assemblers() {
    for (source, expected) in [
        (".float 0x1.8p1, -0X.8P-148", "0000404001000080"),
        (".float 0f1.5, 0f-2", "0000c03f000000c0"),
        (".float NaN, -Infinity", "ffffff7f000080ff"),
        (".base64 \"aGk=\", \"YWJj\"", "6869616263"),
        ("fli.s fa0, 5e-1; fli.s fa0, -1.000; fli.s fa0, MIN", "530516f0530510f0538510f0"),
    ] {
        assert_eq!(hex(&assemble("rv32if_zfa", source).unwrap()), expected, "{source}");
    }
    for source in [".float 0x3f800000", ".float 1.0f", ".float 1e", ".float .", "fli.s fa0, 0.3"] {
        assert!(assemble("rv32if_zfa", source).is_err(), "{source}");
    }
}
