//! Tests that give the run-time placer tables built from specs of their own.

extern crate std;

mod direct;
mod equivalence;
mod foreign;
mod rule_kinds;

use std::boxed::Box;
use std::string::{String, ToString};
use std::vec::Vec;

use rvjit_build::Diagnostics;
use rvjit_build::conventions as built;
use rvjit_build::tablegen::{Reader, Records};

use super::table::{Automaton, Classifier, Cut, Extension, Form, Node, Step, Tables};
use super::{Fit, ValueType};

/// The classes of conventions and the registers, then `text`.
fn read_spec(text: &str) -> Records {
    let base = [
        "classes",
        "select/classes",
        "select/operations",
        "features",
        "registers",
        "conventions/classes",
    ];
    let base: String = base.iter().map(|name| std::format!("include \"{name}.td\"\n")).collect();
    let reader = Reader::new().include_directory(concat!(env!("CARGO_MANIFEST_DIR"), "/spec"));
    let reading = reader.text("test.td", base + text).read();
    reading.records.unwrap_or_else(|errors| panic!("{}", errors.render(false)))
}

fn build_all(records: &Records) -> Vec<built::Convention<'_>> {
    let mut diagnostics = Diagnostics::new();
    let conventions = built::build(records, &|_| true, &mut diagnostics);
    assert!(diagnostics.is_empty(), "{}", diagnostics.render(false));
    conventions
}

/// The variant of `all` that has the name of the generator's `theirs`.
fn namesake<T: Copy + core::fmt::Debug>(all: &[T], theirs: impl core::fmt::Debug) -> T {
    *all.iter().find(|ours| std::format!("{ours:?}") == std::format!("{theirs:?}")).unwrap()
}

fn leak<T, U>(items: &[T], convert: impl Fn(&T) -> U) -> &'static [U] {
    items.iter().map(convert).collect::<Vec<_>>().leak()
}

/// The tables that the build would have written as Rust.
fn load(convention: &built::Convention) -> (&'static Tables, &'static Extension) {
    use {Cut::*, Fit::*, ValueType::*};
    let cuts = [Ignored, Cut::Whole, Sized, Halves, OneField, TwoFields, HiddenPointer];
    let types = [I1, I8, I16, I32, I64, I128, Ptr, F32, F64, F128, Aggregate];
    #[rustfmt::skip]
    let fits = [
        Fit::Whole, BitCast, AnyExtended, SignExtended, ZeroExtended, AnyExtendedUpper,
        SignExtendedUpper, ZeroExtendedUpper, FloatExtended, Indirect,
    ];
    let built::Convention { frame, tables, .. } = convention;
    let forms = leak(&tables.forms, |form| Form {
        cut: namesake(&cuts, form.cut),
        stack_bytes: form.stack_bytes,
        pieces: form.pieces.map(|(fit, ty)| (namesake(&fits, fit), namesake(&types, ty))),
    });
    let automaton = |automaton: &built::Automaton, stack_start| Automaton {
        steps: leak(&automaton.plain_steps, |&step| Step(step)),
        forms,
        starts: leak(&automaton.starts, |&state| state),
        columns: automaton.plain_columns,
        stack_start,
    };
    let classifier = |automaton: &built::Automaton| Classifier {
        nodes: leak(&automaton.nodes, |&(a, b, c, d)| Node(a, b, c, d)),
        steps: leak(&automaton.other_steps, |&step| Step(step)),
        root: automaton.root,
        states: automaton.states as u16,
    };
    let extension = Extension {
        arguments: classifier(&tables.arguments),
        results: classifier(&tables.results),
        questions: leak(&tables.questions, |(name, count)| {
            (&*name.to_string().leak(), *count as u8)
        }),
    };
    let tables = Tables {
        saved: frame.saved,
        kept: frame.kept,
        reserved: frame.reserved,
        arguments: automaton(&tables.arguments, frame.stack_start),
        results: automaton(&tables.results, 0),
        predicates: &[],
        index: u8::MAX,
        stack_alignment: frame.stack_alignment,
        saved_float_size: frame.saved_float_size,
        pointer_size: frame.pointer_size,
        interrupt: frame.interrupt,
        plain: tables.is_plain(),
    };
    (Box::leak(Box::new(tables)), Box::leak(Box::new(extension)))
}
