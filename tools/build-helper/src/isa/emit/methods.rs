//! The assembler's typed methods.
//!
//! A method tests the target's features and passes its opcode to an encoder, which all
//! instructions with the same operands share. Neither reads a table, so firmware links only
//! the methods that it calls.

use super::forms::Form;
use super::operands::{bounds, parameter_type, parameter_value};
use super::{Pool, comma_separated};
use crate::isa::proofs::check_unique;
use crate::isa::{Field, ImmediateKind, Isa, Operand, OperandType, syntax};
use crate::rust::{Ident, doc};
use crate::{Diagnostic, Diagnostics};

/// The methods that `Assembler` has besides the generated ones, and the prefixes of its helpers.
const OWN_METHODS: &str = "accepts align bind call data error fail finish here la label li \
    load_i32 new set_compression tail \
    target";
const HELPER_PREFIXES: [&str; 3] = ["emit_", "encode_", "reject_"];

/// How an encoded instruction reaches the buffer.
#[derive(Clone, Copy, PartialEq)]
enum Sink {
    Half,
    Uncompressed,
    /// Carries the opcode, so that each such instruction gets an encoder of its own, with only
    /// its own patterns of compression in it.
    Compressible(u32),
    Branch,
    Jump,
}

#[derive(PartialEq)]
struct Encoder<'i> {
    operands: Vec<(OperandType, &'i Field)>,
    distinct: &'i [usize],
    sink: Sink,
}

pub(super) fn methods(
    isa: &Isa,
    forms: &[Form],
    errors: &mut Diagnostics,
) -> Result<String, Diagnostic> {
    let mut out = String::new();
    let mut encoders = Pool::new();
    let mut names = Vec::new();
    let forms: Vec<_> = forms.iter().enumerate().collect();
    put!(out, "#[allow(unused_imports)]\nuse crate::isa::generated_code::*;\n");
    put!(
        out,
        "#[allow(clippy::nonminimal_bool, clippy::too_many_arguments)]\nimpl Assembler<'_> {{"
    );
    for group in forms.chunk_by(|(_, a), (_, b)| a.mnemonic == b.mnemonic) {
        let first = group[0].1;
        let name = Ident::snake_case(first.mnemonic, first.record)?;
        if OWN_METHODS.split(' ').any(|own| own == name.as_str())
            || HELPER_PREFIXES.iter().any(|prefix| name.as_str().starts_with(prefix))
        {
            let error =
                first.record.error(format!("`Assembler` keeps the name `{name}` for itself"));
            errors.push(error.help("give the mnemonic a vendor's prefix, as in `cv.abs`"));
        }
        out += &method(isa, &name, group, &mut encoders)?;
        names.push((name, first.record));
    }
    check_unique("method name", names, errors);
    put!(
        out,
        "}}\n\n#[allow(unused_parens, unused_variables, clippy::all)]\nimpl Assembler<'_> {{"
    );
    for (index, encoder) in encoders.0.iter().enumerate() {
        out += &encoder_function(isa, index, encoder);
    }
    Ok(out + "}\n")
}

fn sink(isa: &Isa, form: &Form) -> Sink {
    // The assembler knows how to relax the standard branches and `jal`, and no others.
    let takes_label = form.operands.iter().any(|operand| is_offset(isa, operand.ty));
    let may_compress = isa.compressions.iter().any(|pattern| {
        (pattern.bits ^ form.bits) & pattern.mask & form.mask == 0
            && isa.is_possible(&pattern.condition)
    });
    match form.real {
        real if real.size == 2 => Sink::Half,
        real if takes_label && real.record.is_a("RelaxableBranch") => Sink::Branch,
        real if takes_label && real.name == "JAL" => Sink::Jump,
        _ if may_compress => Sink::Compressible(form.bits),
        _ => Sink::Uncompressed,
    }
}

fn is_offset(isa: &Isa, ty: OperandType) -> bool {
    matches!(ty, OperandType::Immediate(i) if isa.immediates[i].kind == ImmediateKind::PcRelative)
}

fn method_type(isa: &Isa, ty: OperandType, sink: Sink) -> String {
    if is_offset(isa, ty) && matches!(sink, Sink::Branch | Sink::Jump) {
        return "Label".to_owned();
    }
    parameter_type(isa, ty)
}

/// One method serves the mnemonic's first form, and any others with the same parameters.
fn method<'i>(
    isa: &Isa,
    name: &Ident,
    group: &[(usize, &Form<'i, '_>)],
    encoders: &mut Pool<Encoder<'i>>,
) -> Result<String, Diagnostic> {
    let (first_id, first) = group[0];
    let types = |form: &Form| -> Vec<_> {
        let sink = sink(isa, form);
        form.operands.iter().map(|operand| method_type(isa, operand.ty, sink)).collect()
    };
    let first_types = types(first);
    let parameter = |operand: &Operand| Ident::snake_case(operand.name, first.record);
    let parameters: Vec<_> = first.operands.iter().map(parameter).collect::<Result<_, _>>()?;
    let arguments: String = parameters.iter().map(|name| format!("{name}, ")).collect();

    let mut body = String::new();
    let mut available = crate::isa::Condition::never();
    let mut can_fail = true;
    for &(id, form) in group.iter().filter(|(_, form)| types(form) == first_types) {
        if isa.implies(form.condition, &available) {
            continue;
        }
        available = available.or(form.condition);
        let operands = form.operands.iter().map(|operand| (operand.ty, &operand.field)).collect();
        let encoder = Encoder { operands, distinct: &form.real.distinct, sink: sink(isa, form) };
        let call =
            format!("self.encode_{}({arguments}{:#x}, {id})", encoders.index(encoder), form.bits);
        match isa.rust_condition(form.condition, "self.target()").as_str() {
            "true" => {
                put!(body, "        {call};");
                can_fail = false;
                break;
            }
            test => put!(body, "        if {test} {{\n            return {call};\n        }}"),
        }
    }
    if can_fail {
        put!(body, "        self.reject_unavailable({first_id});");
    }

    let mut text = format!("Emits {}.", syntax(first.mnemonic, first.operands));
    if first.is_alias() {
        text += &format!(" It is a form of {}.", first.real.mnemonic);
    } else if !first.real.summary.is_empty() {
        text += &format!(" {}.", first.real.summary.trim_end_matches('.'));
    }
    match isa.describe(&available).replace('`', "").as_str() {
        "" => {}
        needs => text += &format!(" Needs {needs}."),
    }
    let declared = parameters.iter().zip(&first_types).map(|(name, ty)| format!(", {name}: {ty}"));
    let declared: String = declared.collect();
    Ok(format!(
        "{}    #[inline]\n    pub fn {name}(&mut self{declared}) {{\n{body}    }}\n\n",
        doc("    ", &text)
    ))
}

fn encoder_function(isa: &Isa, index: usize, encoder: &Encoder) -> String {
    let mut out = String::new();
    let types = encoder.operands.iter().map(|&(ty, _)| method_type(isa, ty, encoder.sink));
    let parameters: String = types.enumerate().map(|(i, ty)| format!("p{i}: {ty}, ")).collect();
    put!(out, "    fn encode_{index}(&mut self, {parameters}bits: u32, id: u16) {{");
    put!(out, "        let target = *self.target();");
    if let Sink::Compressible(bits) = encoder.sink {
        put!(out, "        let bits = {bits:#x}u32;");
    }
    let (mut word, mut label) = ("bits".to_owned(), String::new());
    let mut previous = "0".to_owned();
    for (i, &(ty, field)) in encoder.operands.iter().enumerate() {
        if method_type(isa, ty, encoder.sink) == "Label" {
            label = format!(", p{i}");
            continue;
        }
        put!(out, "        let v{i} = {};", parameter_value(isa, ty, &format!("p{i}")));
        let mut encoded = format!("v{i}");
        let mut tests = Vec::new();
        match ty {
            OperandType::Register(class) => {
                tests.push(format!("is_member(p{i}, {:#x}, &target)", isa.classes[class].mask()));
            }
            OperandType::Immediate(immediate) => {
                let immediate = &isa.immediates[immediate];
                let [rv32, rv64] = [false, true].map(|rv64| bounds(isa, immediate, rv64));
                if let ImmediateKind::StackAdjustment { negated } = immediate.kind {
                    let frame =
                        format!("{rv32}.beyond_pushed(v{i}, {previous}, {negated}, &target)");
                    put!(out, "        let extra = {frame};");
                    encoded = "extra".to_owned();
                }
                tests.push(match rv32 == rv64 {
                    true => format!("{rv32}.contains({encoded})"),
                    false => format!(
                        "(if target.is_rv64() {{ {rv64} }} else {{ {rv32} }}).contains({encoded})"
                    ),
                });
            }
            OperandType::Keyword(_) => {}
        }
        if encoder.distinct.contains(&i) {
            tests.extend(
                encoder.distinct.iter().filter(|&&j| j < i).map(|j| format!("v{i} != v{j}")),
            );
        }
        if !tests.is_empty() {
            put!(out, "        if !({}) {{", tests.join(" && "));
            let arguments = comma_separated(["id", &i.to_string(), &format!("v{i}"), &previous]);
            put!(out, "            return self.reject_operand({arguments});");
            put!(out, "        }}");
        }
        word += &format!(" | {}", field.rust_insert(&format!("{encoded} as u32")));
        // Only a stack adjustment's range depends on the operand before it.
        previous =
            if matches!(ty, OperandType::Keyword(_)) { format!("v{i}") } else { "0".to_owned() };
    }
    let call = match encoder.sink {
        Sink::Half => format!("emit_half(({word}) as u16)"),
        Sink::Uncompressed => format!("emit_uncompressed({word})"),
        Sink::Compressible(_) => format!("emit_word({word})"),
        Sink::Branch => format!("emit_branch({word}{label})"),
        Sink::Jump => format!("emit_jump({word}{label})"),
    };
    out + &format!("        self.{call};\n    }}\n\n")
}
