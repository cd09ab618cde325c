use super::*;

#[test]
fn blocks_loops_and_ifs_carry_several_values() {
    let text = r#"
        (func (export "fibonacci") (param $n i32) (result i64 i64) (local $a i64) (local $b i64)
          i64.const 0 i64.const 1
          loop (param i64 i64) (result i64 i64)
            local.set $b local.set $a
            local.get $b (i64.add (local.get $a) (local.get $b))
            (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))
          end)
        (func (export "maybe_double") (param i32 i32) (result i32 i32)
          i32.const 100 local.get 0 local.get 1
          if (param i32) (result i32) i32.const 2 i32.mul end)
        (func (export "table") (param i32) (result i32)
          i32.const 1000
          (block (result i32)
            (block (result i32) (br_table 0 1 2 0 (i32.const 7) (local.get 0)))
            i32.const 10 i32.add)
          i32.add)"#;
    for mut guest in guests(text, 0) {
        let expected = vec![12_586_269_025, 20_365_011_074];
        assert_eq!(call(&mut guest, "fibonacci", &[50]), Ok(expected));
        assert_eq!(call(&mut guest, "maybe_double", &[21, 1]), Ok(vec![100, 42]));
        assert_eq!(call(&mut guest, "maybe_double", &[21, 0]), Ok(vec![100, 21]));
        for (index, result) in [(0, 1017), (1, 1007), (2, 7), (3, 1017), (1 << 31, 1017)] {
            assert_eq!(call(&mut guest, "table", &[index]), Ok(vec![result]));
        }
    }
}

#[test]
fn long_signatures_pass_every_value() {
    let types: Vec<&str> = ["i32", "f64", "i64", "f32"].into_iter().cycle().take(40).collect();
    let reversed: Vec<&str> = types.iter().rev().copied().collect();
    let signature = format!("(param {}) (result {})", types.join(" "), reversed.join(" "));
    let get = |index| format!("local.get {index} ");
    let text = format!(
        r#"(func $reverse {signature} {}) (func (export "run") {signature} {} call $reverse)"#,
        (0..40).rev().map(get).collect::<String>(),
        (0..40).map(get).collect::<String>(),
    );
    let bits = |(ty, n): (&&str, u64)| if ty.ends_with("64") { n << 40 | n } else { n << 26 | n };
    let arguments: Vec<u64> = types.iter().zip(1..).map(bits).collect();
    for mut guest in guests(&text, 0) {
        let expected = arguments.iter().rev().copied().collect();
        assert_eq!(call(&mut guest, "run", &arguments), Ok(expected));
    }
}

#[test]
fn operands_survive_deep_nesting() {
    let open: String = (1..=300).map(|n| format!("i32.const {n} block (result i32) ")).collect();
    let close = "end i32.add ".repeat(300);
    let text = format!(
        r#"(func (export "run") (param i32) (result i32)
             {open} (br_if 100 (i32.const 0) (local.get 0)) {close})"#
    );
    for mut guest in guests(&text, 0) {
        assert_eq!(call(&mut guest, "run", &[0]), Ok(vec![(1..=300).sum()]));
        assert_eq!(call(&mut guest, "run", &[1]), Ok(vec![(1..=200).sum()]));
    }
}

#[test]
fn a_local_first_used_in_a_loop_starts_at_zero_once() {
    let text = r#"(func (export "run") (param i32) (result i64) (local i64)
        (loop
          (local.set 1 (i64.add (local.get 1) (i64.const 3)))
          (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
        local.get 1)"#;
    for mut guest in guests(text, 0) {
        assert_eq!(call(&mut guest, "run", &[5]), Ok(vec![15]));
    }
}

#[test]
fn unreachable_code_takes_operands_of_any_type() {
    let text = r#"(func (export "run") (result i32)
        (block (result i32)
          (br 0 (i32.const 9))
          select i64.add (loop (param i64) (br 0)) (br_table 0 1))
        (block (result f32) (return (i32.const 8)) f32.neg) i32.trunc_f32_s i32.add)"#;
    for mut guest in guests(text, 0) {
        assert_eq!(call(&mut guest, "run", &[]), Ok(vec![8]));
    }
}

#[test]
fn division_and_conversion_trap_exactly_at_the_edges() {
    let text = r#"
        (func (export "div") (param i32 i32) (result i32) (i32.div_s (local.get 0) (local.get 1)))
        (func (export "rem") (param i32 i32) (result i32) (i32.rem_s (local.get 0) (local.get 1)))
        (func (export "by -1") (param i64) (result i64) (i64.div_s (local.get 0) (i64.const -1)))
        (func (export "trunc") (param f64) (result i32) (i32.trunc_f64_s (local.get 0)))"#;
    let (min, minus_one) = (0x8000_0000, 0xffff_ffff);
    for mut guest in guests(text, 0) {
        assert_eq!(call(&mut guest, "div", &[1, 0]), Err(Trap::DivideByZero));
        assert_eq!(call(&mut guest, "div", &[min, minus_one]), Err(Trap::IntegerOverflow));
        assert_eq!(call(&mut guest, "rem", &[min, minus_one]), Ok(vec![0]));
        assert_eq!(call(&mut guest, "by -1", &[1 << 63]), Err(Trap::IntegerOverflow));
        assert_eq!(call(&mut guest, "by -1", &[1]), Ok(vec![u64::MAX]));
        for (float, result) in [
            (-2_147_483_648.9, Ok(vec![min])),
            (-2_147_483_649.0, Err(Trap::IntegerOverflow)),
            (2_147_483_647.9, Ok(vec![min - 1])),
            (2_147_483_648.0, Err(Trap::IntegerOverflow)),
            (-f64::NAN, Err(Trap::InvalidConversion)),
        ] {
            assert_eq!(call(&mut guest, "trunc", &[f64::to_bits(float)]), result, "{float}");
        }
    }
}

#[test]
fn a_table_may_have_more_entries_than_a_function_has_operations() {
    let text = format!(
        r#"(func (export "run") (param i32) (result i32)
             (block (block (block (br_table {} 2 (local.get 0))) (return (i32.const 0)))
               (return (i32.const 1)))
             i32.const 2)"#,
        "0 1 1 ".repeat(10_000)
    );
    for mut bed in boards() {
        let mut buffers = bed.buffers(256 << 10, 8 << 10).unwrap();
        let module = Module::parse(binary(&text)).unwrap();
        let mut guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new()).unwrap();
        for (index, result) in [(0, 0), (1, 1), (2, 1), (29_997, 0), (29_999, 1), (30_000, 2)] {
            assert_eq!(call(&mut guest, "run", &[index]), Ok(vec![result]));
        }
    }
}

/// The translator keeps the first locals and the outermost blocks apart from the rest.
#[test]
fn many_locals_and_deep_blocks_are_kept_apart() {
    const LOCALS: u64 = 140;
    const DEPTH: u64 = 20;
    let declared = "i32 ".repeat(LOCALS as usize);
    let each = |count, text: &dyn Fn(u64) -> String| (1..=count).map(text).collect::<String>();
    let set = each(LOCALS, &|n| format!("(local.set {n} (i32.const {n}))"));
    let open = "block ".repeat(DEPTH as usize);
    let leave =
        each(DEPTH, &|n| format!("(br_if {} (i32.eq (local.get 0) (i32.const {n})))", n - 1));
    let close = each(DEPTH, &|n| format!("end (local.set {} (i32.const 0)) ", 7 * n));
    let sum = each(LOCALS, &|n| format!("local.get {n} i32.add "));
    let text = format!(
        r#"(func (export "run") (param i32) (result i32) (local {declared})
             {set} i32.const 1000 {open} {leave} {close} {sum})"#
    );
    for mut guest in guests(&text, 0) {
        for blocks_left in 1..=DEPTH {
            let cleared: u64 = (blocks_left..=DEPTH).map(|n| 7 * n).sum();
            let expected = 1000 + (1..=LOCALS).sum::<u64>() - cleared;
            assert_eq!(call(&mut guest, "run", &[blocks_left]), Ok(vec![expected]));
        }
    }
}

#[test]
fn a_function_that_fills_the_workspace_with_locals_or_blocks_is_refused_at_once() {
    for (locals, depth) in [(5000, 20), (0, 2000)] {
        let (locals, open) = ("i32 ".repeat(locals), "block ".repeat(depth));
        let close = "end i32.const 0 return ".repeat(depth);
        let bytes = binary(&format!("(func (result i32) (local {locals}) {open} {close})"));
        let mut bed = board("rv32imac", true);
        let mut buffers = bed.buffers(4096, 4096).unwrap();
        let module = Module::parse(bytes).unwrap();
        let error = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new()).unwrap_err();
        assert_eq!(error, Error::Compile { error: rvjit::Error::WorkspaceFull, function: 0 });
    }
}

/// Each case is in a block of its own, and computes through locals that no other uses, as
/// unoptimised C does.
fn long_switch(cases: usize, locals_each: usize) -> String {
    let labels: String = (0..cases).map(|case| format!("{case} ")).collect();
    let body = |case: usize| {
        let steps: String = (1..=locals_each)
            .map(|step| case * locals_each + step)
            .map(|local| format!("local.set {local} local.get {local} local.get 0 i32.add "))
            .collect();
        format!("end i32.const {case} {steps} return ")
    };
    format!(
        r#"(func (export "run") (param i32) (result i32) (local {}) {} local.get 0 br_table {labels} {})"#,
        "i32 ".repeat(cases * locals_each),
        "block ".repeat(cases),
        (0..cases).map(body).collect::<String>(),
    )
}

#[test]
fn the_workspace_that_a_module_asks_for_is_enough() {
    for (cases, locals_each, most) in
        [(60, 3, 17 << 10), (330, 0, 17 << 10), (1200, 0, 33 << 10), (300, 12, 70 << 10)]
    {
        let module = Module::parse(binary(&long_switch(cases, locals_each))).unwrap();
        assert!(module.workspace_bytes() < most, "{cases} cases");
        let mut bed = board("rv32imac", false);
        let mut buffers = bed.buffers(256 << 10, module.workspace_bytes()).unwrap();
        let mut guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new()).unwrap();
        for case in [0, 1, cases / 2, cases - 1] {
            let expected = (case * (1 + locals_each)) as u64;
            assert_eq!(call(&mut guest, "run", &[case as u64]), Ok(vec![expected]));
        }
    }
}

/// Where the cuts fall depends on the size, and none of those places may take more than the rest.
#[test]
fn so_is_any_larger_one() {
    let module = Module::parse(binary(&long_switch(1200, 0))).unwrap();
    for more in (0..2048).step_by(32) {
        let mut bed = board("rv32imac", false);
        let mut buffers = bed.buffers(256 << 10, module.workspace_bytes() + more).unwrap();
        let guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new());
        assert_eq!(guest.err(), None, "with {more} more");
    }
}

#[test]
fn it_is_enough_where_each_instruction_passes_many_values() {
    for (ty, count) in [("i32", 8), ("i32", 24), ("i64", 8), ("i64", 24)] {
        let types = format!("{ty} ").repeat(count);
        let values = format!("{ty}.const 1 ").repeat(count);
        for step in ["call $pass ", "local.get 0 br_if 0 ", "block (type $t) br 0 end "] {
            let text = format!(
                "(type $t (func (param {types}) (result {types})))
                (func $pass (type $t) unreachable)
                (func (param i32) (result {types}) {values} {})",
                step.repeat(100)
            );
            let module = Module::parse(binary(&text)).unwrap();
            let mut bed = board("rv32imac", false);
            let mut buffers = bed.buffers(256 << 10, module.workspace_bytes()).unwrap();
            let guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new());
            assert_eq!(guest.err(), None, "{count} of {ty}: {step}");
        }
    }
}

#[test]
fn it_is_enough_for_instructions_that_take_much_code() {
    let steps = [
        "(memory.fill (local.get 0) (local.get 0) (i32.const 128))",
        "(memory.fill (local.get 0) (local.get 0) (i32.const 8))",
        "(memory.copy (local.get 0) (i32.const 64) (i32.const 32))",
        "(memory.copy (local.get 0) (i32.const 64) (i32.const 8))",
        "(table.copy (local.get 0) (i32.const 1) (local.get 0))",
        "(table.init $some (local.get 0) (i32.const 0) (local.get 0))",
        "(table.fill 0 (local.get 0) (ref.null func) (local.get 0))",
        "(drop (table.grow 0 (ref.null func) (local.get 0)))",
        "local.get 1 i64.popcnt i64.clz i64.ctz i64.popcnt i64.clz i64.ctz local.set 1 ",
    ];
    for step in steps {
        let text = format!(
            r#"(memory 1) (table 8 20 funcref) (elem $some func $run $run)
            (func $run (export "run") (param i32 i64) (result i32) {} (local.get 0))"#,
            step.repeat(60)
        );
        let module = Module::parse(binary(&text)).unwrap();
        for more in [0, 4 << 10, 48 << 10] {
            for mut bed in boards() {
                let place = format!("{step} on {} with {more} more", bed.config().target());
                let mut buffers = bed.buffers(512 << 10, module.workspace_bytes() + more).unwrap();
                let guest = Guest::new(bed, &mut buffers.jit(), &module, PAGE, Options::new());
                let mut guest = guest.unwrap_or_else(|error| panic!("{place}: {error}"));
                assert_eq!(call(&mut guest, "run", &[2, 7]), Ok(vec![2]), "{place}");
            }
        }
    }
}

#[test]
fn it_is_enough_for_long_tables_that_carry_a_value() {
    let table = format!(
        "(br_table {} 0 (i32.add (i32.const 5) (local.get 0)) (local.get 0))",
        "0 1 ".repeat(2000)
    );
    let inner = format!("(i32.add (i32.const 100) (block (result i32) {table}))");
    let text = format!(
        r#"(func (export "run") (param i32) (result i32) (block (result i32)
            (drop (if (result i32) (i32.eqz (local.get 0)) (then {table}) (else (i32.const 0))))
            {inner}))"#
    );
    let module = Module::parse(binary(&text)).unwrap();
    let mut bed = board("rv32imac", false);
    let mut buffers = bed.buffers(256 << 10, module.workspace_bytes()).unwrap();
    let mut guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new()).unwrap();
    for (index, expected) in [(0, 105), (1, 6), (2, 107), (3999, 4004), (4000, 4105)] {
        assert_eq!(call(&mut guest, "run", &[index]), Ok(vec![expected]));
    }
}

/// Compiles and runs a function of `locals` locals, whose result is the second.
fn result_of(locals: usize, body: &str, workspace_bytes: usize) -> u64 {
    let locals = "i32 ".repeat(locals);
    let text = format!(
        r#"(func (export "run") (param i32) (result i32) (local {locals}) {body} (local.get 1))"#
    );
    let module = Module::parse(binary(&text)).unwrap();
    let mut bed = board("rv32imac", false);
    let mut buffers = bed.buffers(4 << 20, workspace_bytes).unwrap();
    let mut guest = Guest::new(bed, &mut buffers.jit(), &module, 0, Options::new()).unwrap();
    call(&mut guest, "run", &[2]).unwrap()[0]
}

const COUNT_UP: &str = "(local.set 1 (i32.add (local.get 1) (i32.const 1)))";

#[test]
fn a_long_loop_over_many_locals_may_have_any_number_of_blocks_with_results() {
    let step = |step: usize| {
        let local = |factor: usize, more: usize| 2 + (step * factor + more) % 118;
        let terms: String =
            (3..13).map(|it| format!("local.get {} i32.xor ", local(10, it))).collect();
        format!(
            "(local.set {} (if (result i32) (local.get {}) (then i32.const 1 {terms}) (else i32.const 2))) {COUNT_UP}",
            local(1, 0),
            local(7, 1)
        )
    };
    let steps: String = (0..5000).map(step).collect();
    let body =
        format!("(loop {steps} (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))");
    assert_eq!(result_of(120, &body, 16 << 10), 10_000);
}

#[test]
fn an_operand_waits_across_a_call_and_a_cut_after_a_certain_trap() {
    let trap = "(drop (i32.div_u (local.get 0) (i32.const 0)))";
    let steps = "(i32.add (i32.mul (local.get 0)) (local.get 0))".repeat(3000);
    let sum =
        format!("(i32.mul (local.get 0) (local.get 0)) (call 0 (i32.const 1)) {steps} i32.add");
    let body = format!("(if (i32.eqz (local.get 0)) (then {trap} {sum} (local.set 1))) {COUNT_UP}");
    assert_eq!(result_of(1, &body, 16 << 10), 1);
}

#[test]
fn jumps_reach_over_the_tables_between_segments() {
    let table =
        format!("(block (block (br_table {} 0 (local.get 0))) {COUNT_UP})", "0 1 ".repeat(30_000));
    let steps =
        "(local.set 2 (i32.add (i32.mul (local.get 2) (local.get 2)) (local.get 0)))".repeat(1500);
    assert_eq!(result_of(2, &format!("{steps} {} {steps}", table.repeat(5)), 16 << 10), 5);
}

#[test]
fn many_operands_may_wait_across_the_longest_segment() {
    let operands: String =
        (1..=1200).map(|it| format!("(i32.add (local.get 0) (i32.const {it}))")).collect();
    let steps = "(local.set 2 (i32.add (i32.mul (local.get 2) (local.get 2)) (local.get 0)))"
        .repeat(40_000);
    let body = format!("{operands} {steps} {} local.set 1", "i32.add ".repeat(1199));
    assert_eq!(result_of(2, &body, 4 << 20), (3..=1202).sum());
}

#[test]
fn it_is_enough_for_many_parameters_and_waiting_operands_too() {
    for (ty, count) in [("i32", 300), ("i64", 100), ("i64", 1000)] {
        let sum = format!("{ty}.add ").repeat(count - 1);
        let gets: String = (0..count).map(|local| format!("local.get {local} ")).collect();
        let loads: String = (0..count).map(|at| format!("i32.const {at} {ty}.load ")).collect();
        for function in [
            format!("(param {}) (result {ty}) {gets} {sum}", format!("{ty} ").repeat(count)),
            format!("(result {ty}) {loads} {sum}"),
        ] {
            let module = Module::parse(binary(&format!("(memory 1) (func {function})"))).unwrap();
            let mut bed = board("rv32imac", false);
            let mut buffers = bed.buffers(256 << 10, module.workspace_bytes()).unwrap();
            let guest = Guest::new(bed, &mut buffers.jit(), &module, PAGE, Options::new());
            assert_eq!(guest.err(), None, "{count} of {ty}: {}", &function[..20]);
        }
    }
}
