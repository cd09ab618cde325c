//! Every size of workspace and of code memory gives either the right code or the right error.

use rvjit::{CodeMemory, Error, Jit};
use rvjit_verify::{Case, Profile, Rig, Verdict, check, generate};

const PLENTY: usize = 1 << 16;
/// What surrounds the buffers. It keeps the workspace aligned as its `Vec` is.
const GUARD: [u8; 16] = [0x5a; 16];

/// Small modules of several functions, on a variety of profiles.
fn samples() -> impl Iterator<Item = (u64, Profile, Case)> {
    let profiles = Profile::all();
    let sample = move |seed: u64| {
        let profile = profiles[seed as usize % profiles.len()].clone();
        let case = generate(seed, &profile);
        let statements: usize =
            case.module.functions.iter().map(|function| function.body.len()).sum();
        let suits = case.module.functions.len() > 1 && (40..90).contains(&statements);
        (suits && matches!(check(&case, &profile), Verdict::Agrees(_)))
            .then_some((seed, profile, case))
    };
    (0..10_000).filter_map(sample).take(4)
}

fn assert_right(case: &Case, rig: &mut Rig, jit: &Jit, context: &str) {
    for call in &case.calls {
        let expected = rig.interpret(call).unwrap();
        assert_eq!(rig.execute(jit, call).difference(&expected), None, "{context}");
    }
}

/// The most workspace that any function reports.
fn reported_workspace(case: &Case, profile: &Profile) -> usize {
    let mut rig = Rig::new(&case.module, profile);
    let mut buffers = rig.bed.buffers(PLENTY, PLENTY).unwrap();
    rig.compile(&mut buffers.jit())
        .unwrap()
        .iter()
        .map(|done| done.workspace_bytes())
        .max()
        .unwrap()
}

/// At some size, the emitter moves its sites to code memory just after it has made the one for the callee.
fn near_tail_call() -> (u64, Profile, Case) {
    let exits: String =
        (0..12).map(|it| format!("trap_if %x, {}\n%y{it} = call next(%x)\n", it + 1)).collect();
    let text = format!(
        "; run: last(0)\nversion 1\n\
        function next(%x: i32) -> i32 {{\n%y = add %x, 1\nreturn %y\n}}\n\
        function last(%x: i32) -> i32 {{\n{exits}tail_call next(%y11)\n}}\n"
    );
    (0, Profile::named("rv32imac"), Case::parse("near_tail_call.ir", &text).unwrap().0)
}

#[test]
fn a_short_workspace_is_an_error_from_which_a_retry_recovers() {
    for (seed, profile, case) in samples().chain([near_tail_call()]) {
        let needed = reported_workspace(&case, &profile);
        let mut rig = Rig::new(&case.module, &profile);
        let mut buffers = rig.bed.buffers(PLENTY, PLENTY).unwrap();
        for bytes in 0..=needed {
            let context = format!("seed {seed}, {profile}, {bytes} of {needed} bytes");
            let mut lent = [&GUARD[..], &vec![0xff; bytes], &GUARD].concat();
            let (memory, spare) = buffers.split();
            let mut spare = Some(spare);
            let mut jit = Jit::new(rig.bed.config(), memory, &mut lent[GUARD.len()..][..bytes]);
            if let Err(refusal) = rig.declare(&mut jit) {
                assert_eq!(refusal.error, Error::WorkspaceFull, "{context}");
                continue;
            }
            for index in 0..case.module.functions.len() {
                let before = jit.memory().code().to_vec();
                if let Err(refusal) = rig.define(&mut jit, index) {
                    assert_eq!(refusal.error, Error::WorkspaceFull, "{context}");
                    assert!(bytes < needed, "{context}: the reported size is too little");
                    assert_eq!(jit.memory().code(), before, "{context}");
                    jit.set_workspace(spare.take().unwrap()).unwrap();
                    rig.define(&mut jit, index).unwrap();
                }
            }
            assert_right(&case, &mut rig, &jit, &context);
            assert!(lent.starts_with(&GUARD) && lent.ends_with(&GUARD), "{context}");
        }
    }
}

#[test]
fn short_code_memory_is_an_error_that_leaves_earlier_code_alone() {
    for (seed, profile, case) in samples() {
        let mut rig = Rig::new(&case.module, &profile);
        let mut buffers = rig.bed.buffers(PLENTY, PLENTY).unwrap();
        let (whole, workspace) = buffers.split();
        let fits = (0..PLENTY).any(|bytes| {
            let context = format!("seed {seed}, {profile}, {bytes} bytes");
            let mut lent = [&GUARD[..], &vec![0xff; bytes], &GUARD].concat();
            let memory = CodeMemory::staging(&mut lent[GUARD.len()..][..bytes], whole.start());
            let mut jit = Jit::new(rig.bed.config(), memory, workspace);
            rig.declare(&mut jit).unwrap();
            let fits = (0..case.module.functions.len()).all(|index| {
                let before = jit.memory().code().to_vec();
                let Err(refusal) = rig.define(&mut jit, index) else { return true };
                assert_eq!(refusal.error, Error::CodeMemoryFull, "{context}");
                assert_eq!(jit.memory().code(), before, "{context}");
                false
            });
            if fits {
                let (start, code) = (whole.start().get(), jit.memory().code());
                rig.bed.machine.write(start, code).unwrap();
                rig.bed.machine.publish(start, code.len()).unwrap();
                assert_right(&case, &mut rig, &jit, &context);
            }
            assert!(lent.starts_with(&GUARD) && lent.ends_with(&GUARD), "{context}");
            fits
        });
        assert!(fits, "seed {seed}");
    }
}

#[test]
fn the_workspace_may_start_anywhere_and_hold_anything() {
    for (seed, profile, case) in samples() {
        let mut rig = Rig::new(&case.module, &profile);
        let mut buffers = rig.bed.buffers(PLENTY, PLENTY).unwrap();
        let mut compile = |start: usize, junk| {
            let (memory, workspace) = buffers.split();
            workspace.fill(junk);
            let mut jit = Jit::new(rig.bed.config(), memory, &mut workspace[start..]);
            rig.compile(&mut jit).unwrap();
            jit.memory().code().to_vec()
        };
        let first = compile(0, 0);
        for (start, junk) in [(1, 0xff), (2, 0x01), (3, 0x80), (PLENTY / 2, 0x37)] {
            assert_eq!(compile(start, junk), first, "seed {seed}, from byte {start}");
        }
    }
}

/// The builder's hash tables are never cleared, so their entries may name any record.
#[test]
fn entries_that_are_left_in_the_hash_tables_change_nothing() {
    let profiles = Profile::all();
    for seed in 0..300 {
        let profile = &profiles[seed as usize % profiles.len()];
        let case = generate(seed, profile);
        let mut rig = Rig::new(&case.module, profile);
        let mut buffers = rig.bed.buffers(4 * PLENTY, 4 * PLENTY).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut compile = |below: u16| {
            let (memory, workspace) = buffers.split();
            for entry in workspace[..1024].as_chunks_mut().0 {
                *entry = random.u16(..below).to_ne_bytes();
            }
            let mut jit = Jit::new(rig.bed.config(), memory, workspace);
            rig.compile(&mut jit).unwrap();
            jit.memory().code().to_vec()
        };
        let clean = compile(1);
        for below in [20, 100, 500] {
            assert!(compile(below) == clean, "seed {seed}, {profile}, entries below {below}");
        }
    }
}
