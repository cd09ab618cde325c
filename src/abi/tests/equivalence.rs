//! Each table must equal a direct reading of its rules, in every state and for every input.

extern crate std;

use std::cell::Cell;
use std::collections::HashSet;
use std::vec::Vec;
use std::{thread_local, vec};

use rvjit_build::conventions as built;
use rvjit_build::tablegen::Record;

use super::direct::{Input, Placed, Rules, Setting, State};
use super::{build_all, load, read_spec};
use crate::Type;
use crate::abi::c_signature::CPlacer;
use crate::abi::table::{Extension, Tables};
use crate::abi::{CType, Convention, Flag, Placer, Position, ValueType};

thread_local!(static ANSWER: Cell<Option<u8>> = const { Cell::new(None) });

/// Every kind of type that rules can tell apart, with the fields of those that are flat.
fn types(
    pointer_size: u32,
    mentions: &dyn Fn(&str) -> bool,
) -> Vec<(CType, Vec<(ValueType, u32)>)> {
    use CType as C;
    let fields = [C::BOOL, C::I8, C::I16, C::I32, C::I64, C::I128, C::PTR, C::F32, C::F64, C::F128];
    let scalars = fields.into_iter().chain([C::U8, C::U16, C::U32, C::U64, C::U128]);
    let mut all: Vec<_> = scalars.map(|ty| (ty, vec![])).collect();
    for align in [1, 2, 4, 8, 16, 32] {
        // Sizes above 48 are treated like smaller ones, so go well past that.
        let sizes = (0..=50).chain([63, 64, 65, 1000, 70_016]);
        let sizes = sizes.filter(|size| size % u32::from(align) == 0);
        all.extend(sizes.map(|size| (C::union(&[C::U8.array(size)]).aligned(align), vec![])));
    }
    let asks_about_fields = mentions("CCFlatten") || mentions("CCHasField");
    for first in fields {
        let (kind, size) = (first.value_type(), first.size(pointer_size));
        let one =
            [C::packed(&[first]), C::structure(&[first]), first.aligned(8), first.aligned(32)];
        all.extend(one.map(|ty| (ty, vec![(kind, 0)])));
        for second in fields.into_iter().filter(|_| asks_about_fields) {
            let at = |offset| vec![(kind, 0), (second.value_type(), offset)];
            let padded = size.next_multiple_of(second.size(pointer_size));
            all.push((C::structure(&[first, second]), at(padded)));
            all.push((C::packed(&[first, second]), at(size)));
            all.push((C::packed(&[first, second]).aligned(8), at(size)));
        }
    }
    all
}

/// The names of all the records and classes that `record` leads to.
fn vocabulary<'a>(record: Record<'a>, names: &mut HashSet<&'a str>) {
    if !names.insert(record.name()) {
        return;
    }
    names.extend(record.classes());
    for field in record.field_names() {
        let value = record.get(field).unwrap();
        let items = value.as_list().unwrap_or(std::slice::from_ref(&value));
        items.iter().filter_map(|item| item.as_def()).for_each(|inner| vocabulary(inner, names));
    }
}

fn inputs(convention: &built::Convention, list: Record, for_results: bool) -> Vec<Input> {
    let mut names = HashSet::new();
    vocabulary(list, &mut names);
    let mentions = |name: &str| names.contains(name);
    let types = types(convention.frame.pointer_size.into(), &mentions).into_iter();
    let mut all: Vec<_> =
        types.map(|(ty, fields)| Input { ty, fields, unnamed: false, answer: None }).collect();
    let mut vary = |count: usize, change: &dyn Fn(&mut Input, usize)| {
        let known = all.clone();
        for variant in 0..count {
            all.extend(known.iter().cloned().map(|mut input| {
                change(&mut input, variant);
                input
            }));
        }
    };
    let flags = [
        ("CCInReg", Flag::InRegister),
        ("CCNest", Flag::Nest),
        ("CCByVal", Flag::ByValue),
        ("CCSRet", Flag::StructReturn),
    ];
    for (name, flag) in flags {
        vary(mentions(name).into(), &|input, _| input.ty = input.ty.with_flag(flag));
    }
    vary((mentions("CCUnnamed") && !for_results).into(), &|input, _| input.unnamed = true);
    // One more than there are outcomes, for a chooser that answers out of range.
    let answers = convention.tables.questions.iter().map(|(_, count)| count + 1).max();
    vary(answers.unwrap_or(0), &|input, answer| input.answer = Some(answer as u8));
    all
}

/// Walks the rules and the table side by side through all the states that they reach.
pub fn check(
    convention: &built::Convention,
    tables: &'static Tables,
    extension: &'static Extension,
) {
    let (record, frame) = (convention.record, convention.frame);
    let sides = [
        ("Arguments", &tables.arguments, &extension.arguments, frame.stack_start),
        ("Results", &tables.results, &extension.results, 0),
    ];
    for (side, automaton, classifier, stack_start) in sides {
        let (list, for_results) = (record.def(side).unwrap(), side == "Results");
        let (rules, inputs) = (Rules::read(list), inputs(convention, list, for_results));
        let mut names = HashSet::new();
        vocabulary(list, &mut names);
        let mut table_states = HashSet::new();
        for (context, start) in automaton.starts.iter().enumerate() {
            let variadic = context & 1 == 1;
            if variadic && !names.contains("CCVarArg") {
                assert_eq!(*start, automaton.starts[context - 1], "{record}: {side}");
                continue;
            }
            let predicates = convention.tables.predicates.iter().enumerate();
            let predicates = predicates.filter(|(index, _)| context >> (index + 1) & 1 == 1);
            let setting = Setting {
                pointer_size: frame.pointer_size.into(),
                stack_alignment: frame.stack_alignment.into(),
                for_results,
                variadic,
                true_predicates: predicates.map(|(_, predicate)| *predicate).collect(),
            };
            let placer = CPlacer {
                placer: Placer::start(automaton, context),
                classifier: Some(classifier),
                questions: extension.questions,
                chooser: Some(|_| ANSWER.get()),
                pointer_size: setting.pointer_size,
            };
            let mut waiting = vec![(State { used: 0, stack: stack_start.into() }, placer)];
            let mut seen = HashSet::new();
            while let Some((state, placer)) = waiting.pop() {
                table_states.insert(placer.placer.state);
                check_plain_columns(&placer);
                for input in &inputs {
                    let (mut state_after, mut placer) = (state, placer.clone());
                    let expected = rules.place(&setting, input, &mut state_after);
                    ANSWER.set(input.answer);
                    let found = placer.place(&input.ty, Position::Argument(0), input.unnamed).ok();
                    let found = found.map(|pieces| match pieces {
                        Some(pieces) => Placed::Pieces(pieces.to_vec()),
                        None => Placed::HiddenPointer,
                    });
                    assert_eq!(
                        (found, placer.placer.stack),
                        (expected, state_after.stack),
                        "{record}: {side}, context {context}, {state:x?}, {input:?}"
                    );
                    if seen.insert((state_after.used, state_after.stack % 16, placer.placer.state))
                    {
                        waiting.push((state_after, placer));
                    }
                }
            }
        }
        assert_eq!(
            table_states.len(),
            usize::from(classifier.states),
            "{record}: {side}: states visited"
        );
    }
}

/// The short cut for the compiler's own types must lead to the steps that the classifier finds.
fn check_plain_columns(start: &CPlacer) {
    ANSWER.set(None);
    for ty in Type::ALL {
        let (mut direct, mut classified) = (start.placer.clone(), start.clone());
        let pieces = classified.place(&ty.into(), Position::Argument(0), false).ok();
        let locations =
            pieces.map(|it| it.iter().flat_map(|it| it.iter().map(|it| it.location)).collect());
        let found = direct
            .place(ty)
            .map(|at| at.first().into_iter().chain(at.second()).collect::<Vec<_>>());
        assert_eq!(found, locations, "{ty}");
        assert_eq!(
            (direct.state, direct.stack),
            (classified.placer.state, classified.placer.stack)
        );
    }
}

/// Checks the conventions of one ABI, in the tables that the library was built with if it has them.
fn check_standard(abi: &str) {
    let records = read_spec("include \"conventions/standard.td\"");
    let all = build_all(&records);
    let family = all.iter().filter(|it| it.record.name().split('_').next() == Some(abi));
    let mut lists = HashSet::new();
    for convention in family {
        let (tables, extension) = match Convention::from_name(convention.record.name()) {
            Some(compiled) => (compiled.0, compiled.extension().unwrap()),
            None => load(convention),
        };
        let steps = [&tables.arguments, &tables.results].map(|it| it.steps.as_ptr());
        if lists.insert((convention.record.def("Arguments").unwrap(), steps)) {
            check(convention, tables, extension);
        }
    }
    assert!(lists.len() >= 3);
}

macro_rules! standard_tests {
    ($($abi:ident)*) => {
        mod tables_equal_the_rules_of {
            $(#[test] fn $abi() { super::check_standard(stringify!($abi)) })*
        }
    };
}

standard_tests!(ilp32 ilp32f ilp32d ilp32e lp64 lp64f lp64d);

#[test]
fn the_standard_automata_have_a_state_for_each_count_of_registers_and_little_more() {
    let records = read_spec("include \"conventions/standard.td\"");
    let all = build_all(&records);
    let states =
        |name| all.iter().find(|it| it.record.name() == name).unwrap().tables.arguments.states;
    // Eight counts of free integer registers, and two stack phases once they are gone.
    assert_eq!(states("ilp32"), 8 + 2);
    assert_eq!(states("lp64"), 8 + 2);
    assert_eq!(states("ilp32e"), 6 + 1);
    assert_eq!(states("ilp32d"), (8 + 2) * 9);
}
