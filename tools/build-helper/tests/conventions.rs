//! Mistakes in a calling convention must fail the build, with their cause and place.

use rvjit_build::tablegen::Reader;
use rvjit_build::{CargoFeatures, Diagnostics, conventions, isa};

/// The generated Rust, or the errors, for `text` after the standard conventions.
fn generate(text: &str) -> Result<String, String> {
    let base = [
        "classes",
        "select/classes",
        "select/operations",
        "features",
        "registers",
        "conventions/classes",
        "conventions/standard",
    ];
    let base: String = base.iter().map(|name| format!("include \"{name}.td\"\n")).collect();
    let reader =
        Reader::new().include_directory(concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec"));
    let records =
        reader.text("user.td", base + text).read().records.map_err(|it| it.render(false))?;
    let mut diagnostics = Diagnostics::new();
    let isa = isa::Isa::read(&records, &CargoFeatures::new(["m"]), &mut diagnostics);
    let file = conventions::generate(&records, &isa, &mut diagnostics);
    if diagnostics.is_empty() { Ok(file.text) } else { Err(diagnostics.render(false)) }
}

#[track_caller]
fn refused(text: &str, reason: &str) {
    let errors = generate(text).map(drop).expect_err(text);
    assert!(errors.contains(reason) && errors.contains("user.td:"), "{text}\n{errors}");
}

#[track_caller]
fn rules_refused(rules: &str, reason: &str) {
    refused(&format!("def mine : Convention<CallingConv<[{rules}]>, CC_None>;"), reason);
}

#[test]
fn a_users_convention_becomes_a_constant_and_impossible_ones_are_left_out() {
    let rust = generate("def MyVm : ConventionLike<ilp32, CallingConv<[CCAssignToReg<[X9]>]>>;");
    let rust = rust.unwrap();
    assert!(rust.contains("pub const MY_VM: Convention") && rust.contains("pub const ILP32:"));
    assert!(!rust.contains("LP64") && !rust.contains("ILP32F") && !rust.contains("ILP32E"));
}

#[test]
fn text_from_the_spec_stays_text() {
    let rust = generate(
        r#"let Summary = "a\nfn evil() {}" in
           def mine : Convention<CustomCallingConv<"\"), evil(", [CCIgnore]>, CC_None>;"#,
    );
    let rust = rust.unwrap();
    assert!(rust.contains("/// fn evil() {}") && rust.contains(r#"("\"), evil(", 1)"#));
}

#[test]
fn a_shadow_list_of_the_wrong_length_is_refused() {
    rules_refused("CCAssignToRegWithShadow<[X10, X11], [F10]>", "length 1, but must have 2");
}

#[test]
fn upper_bit_promotion_to_a_float_is_refused() {
    rules_refused("CCPromoteToUpperBitsInType<f64>, CCIgnore", "cannot promote to a float");
}

#[test]
fn a_delegation_cycle_is_refused() {
    // TableGen itself stops most cycles, since a record must exist before a rule can name it.
    refused("def Loop : CallingConv<[CCDelegateTo<Loop>]>;", "Loop");
    refused(
        "def Loop : CallingConv<[]>, CCDelegateTo<CC_None> { let Rules = [Loop]; let Other = Loop; }
         def mine : Convention<Loop, CC_None>;",
        "cycle: Loop -> Loop",
    );
}

#[test]
fn rules_that_can_never_fire_are_refused() {
    for rules in [
        "CCAssignToStack<0, 0>, CCAssignToReg<[X10]>",
        "CCAssignToReg<[X10, X11]>, CCIfType<[i32], CCAssignToReg<[X11]>>",
        "CCIfType<[i32], CCIfType<[f32], CCIgnore>>",
        "CCIfVarArg<CCIfNotVarArg<CCIgnore>>",
        "CCPromoteToType<i32>, CCIfType<[i8], CCIgnore>, CCAssignToReg<[X10]>",
        "CCIfType<[i64], CCPromoteToType<i32>>, CCIgnore",
        "CCIfType<[i64], CCAssignToReg<[X10]>>",
        "CCIfType<[f32], CCIfSExt<CCIgnore>>",
        "CCIfSplit<CCIgnore>",
        "CCAssignToReg<[]>",
    ] {
        rules_refused(rules, "can never fire");
    }
}

#[test]
fn a_shared_rule_need_fire_in_only_one_convention() {
    let spec = "def Shared : CallingConv<[CCIfType<[f32], CCIgnore>, CCAssignToReg<[X10]>]>;
        def one : Convention<CallingConv<[CCIfType<[i32], CCDelegateTo<Shared>>]>, CC_None>;";
    refused(spec, "can never fire");
    generate(&format!("{spec} def two : Convention<Shared, CC_None>;")).unwrap();
}

#[test]
fn too_many_states_are_refused() {
    let types = ["i1", "i8", "i16", "i32", "aggregate"];
    let banks = |size: usize| {
        let bank = |(index, ty)| {
            let first = 8 + index * size;
            format!("CCIfType<[{ty}], CCAssignToReg<XRegs<!range({first}, {})>.All>>", first + size)
        };
        types.iter().enumerate().map(bank).collect::<Vec<_>>().join(", ")
    };
    rules_refused(&banks(4), "more than 1024 states");
    let floats = "CCAssignToReg<FRegs<!range(31)>.All>";
    rules_refused(&format!("{}, {floats}", banks(4)), "states before merging");
}

#[test]
fn runaway_delegation_is_refused() {
    let mut spec = String::from("def L0 : CallingConv<[CCAssignToReg<[X10]>]>;\n");
    for level in 1..40 {
        let below = format!("CCDelegateTo<L{}>", level - 1);
        spec += &format!("def L{level} : CallingConv<[{below}, {below}]>;\n");
    }
    refused(&(spec + "def mine : Convention<L39, CC_None>;"), "more than 4096 rules");
}

#[test]
fn registers_with_another_job_cannot_carry_values() {
    rules_refused("CCAssignToReg<[X6]>", "`X6`: it is `RegisterRoles.Scratch`");
    rules_refused("CCAssignToReg<[X3]>", "`X3`: it is reserved");
    let results = "def mine : ConventionLike<ilp32, CC_None, CallingConv<[CCAssignToReg<[X8]>]>>;";
    refused(results, "cannot hold a result");
    refused("let Saved = [X7] in def mine : ConventionLike<ilp32>;", "cannot save `X7`");
    refused(
        "def mine : ConventionLike<ilp32>;
         def mine_abi : Abi<mine, ilp32_fast, ilp32_preserve_most, ilp32_interrupt, X12>;",
        "`X12` cannot be the trap frame",
    );
    refused(
        "def mine : ConventionLike<ilp32, CArguments<i32, [X10, X11, X12], [], 0>>;
         def mine_abi : Abi<mine, ilp32_fast, ilp32_preserve_most, ilp32_interrupt, X27>;",
        "`mine` cannot be the C convention of an ABI",
    );
}

#[test]
fn malformed_rules_are_refused() {
    rules_refused("CCAssignToStack<4, 3>", "`Align` is 3, but must be a power of two");
    rules_refused("CCAssignToStack<-4, 4>", "`Size` is -4");
    rules_refused("CCAssignToReg<[X10, F10]>", "both integer and float");
    rules_refused("CCIfType<[f16], CCIgnore>", "can have type `f16`");
    rules_refused("CCPassIndirect<i8>, CCIgnore", "type of an address");
    rules_refused("CCSplitInto<i64, [CCSplitInto<i32, []>]>", "cannot be cut again");
    rules_refused("CCCustom<\"x\", []>", "1 to 64 outcomes");
    refused(
        "def mine : Convention<CC_None, CallingConv<[CCAssignToStack<4, 4>]>>;",
        "result cannot",
    );
    refused("def Ilp32 : ConventionLike<ilp32>;", "`Convention::ILP32` already exists");
    refused(
        "let StackAlignment = 12 in def mine : ConventionLike<ilp32>;",
        "`StackAlignment` is 12",
    );
}

#[test]
fn the_example_in_the_manual_builds() {
    let manual = include_str!("../../../docs/conventions.md");
    let example = manual.split("```tablegen").nth(1).unwrap().split("```").next().unwrap();
    assert!(generate(example).unwrap().contains("pub const VM_HANDLER: Convention"));
}
