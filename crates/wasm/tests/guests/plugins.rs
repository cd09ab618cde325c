use super::*;
use rvjit_wasm::plugin::{Caller, ExportError, Host, HostFunction, Plugin, Settings, Stack};
use rvjit_wasm::wasi::{self, Stream, Wasi};
use rvjit_wasm::{Kind, LoadError};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

#[derive(Default)]
struct Device {
    log: Vec<String>,
    stops: bool,
}

#[derive(Debug, PartialEq)]
enum Failure {
    Trap(Trap),
    NoSuchPin(u32),
}

impl From<Trap> for Failure {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

type Call<'a, 'c> = &'a mut Caller<'c, Device>;

impl Host for Device {
    type Error = Failure;

    fn import(module: &str, name: &str) -> Option<HostFunction<Self>> {
        Some(match (module, name) {
            ("env", "log") => HostFunction::new(|caller: Call, text, length| {
                caller.data.log.push(caller.memory.str(text, length)?.into());
                Ok(())
            }),
            ("env", "pin") => {
                HostFunction::new(|_: Call, pin| Err::<(), _>(Failure::NoSuchPin(pin)))
            }
            ("env", "mix") => HostFunction::new(|_: Call, a: i32, b: i64, c: f32, d: f64| {
                Ok((f64::from(c) + d, i64::from(a) + b))
            }),
            ("env", "each") => HostFunction::new(|caller: Call, callback, value: u32| {
                Ok(caller.call_indirect::<u32, u32>(callback, value).unwrap_or(u32::MAX))
            }),
            ("env", "later") => HostFunction::asynchronous(later),
            _ => return wasi::import(module, name),
        })
    }

    fn should_stop(&self) -> bool {
        self.stops
    }
}

impl Wasi for Device {
    fn write(&mut self, _: Stream, _: &[u8]) -> Result<(), Failure> {
        Ok(())
    }

    fn exit(&mut self, _: u32) -> Failure {
        Trap::Unreachable.into()
    }
}

async fn later(_: Call<'_, '_>, value: u32) -> Result<u32, Failure> {
    let mut polls = 0..2;
    std::future::poll_fn(|_| polls.next().map_or(Poll::Ready(Ok(value + 1)), |_| Poll::Pending))
        .await
}

const GUEST: &str = r#"
    (import "env" "log" (func $log (param i32 i32)))
    (import "env" "pin" (func $pin (param i32)))
    (import "env" "mix" (func $mix (param i32 i64 f32 f64) (result f64 i64)))
    (import "env" "each" (func $each (param i32 i32) (result i32)))
    (import "env" "later" (func $later (param i32) (result i32)))
    (memory 1 2) (data (i32.const 2000) "hello\00\ff")
    (global $count (mut i32) (i32.const 0))
    (table 4 funcref) (elem (i32.const 1) $byte $start)
    (start $start)
    (func $start (global.set $count (i32.add (global.get $count) (i32.const 10))))
    (func $byte (param i32) (result i32) (i32.load8_u (local.get 0)))
    (func (export "count") (result i32)
        (global.set $count (i32.add (global.get $count) (i32.const 1))) (global.get $count))
    (func (export "log") (param i32 i32) (call $log (local.get 0) (local.get 1)))
    (func $middle (param i32) (call $pin (local.get 0)))
    (func (export "pin") (param i32) (call $start) (call $middle (local.get 0)))
    (func (export "mix") (result f64 i64) (call $mix (i32.const -2) (i64.const 0x100000000) (f32.const 1.5) (f64.const 2)))
    (func (export "each") (param i32 i32) (result i32) (call $each (local.get 0) (local.get 1)))
    (func (export "later") (param i32) (result i32) (call $later (local.get 0)))
    (func (export "grow") (result i32) (memory.grow (i32.const 1)))
    (func (export "spin") (param i32) (result i32) (local i32)
        (loop (local.set 1 (i32.add (local.get 1) (i32.load8_u (i32.const 2000))))
            (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
        (local.get 1))
    (func (export "function") (result funcref) (ref.func $byte))"#;

#[allow(clippy::result_large_err, reason = "it is what the library returns")]
fn load<'a>(
    bed: &'a mut Testbed,
    text: &str,
    settings: Settings,
) -> Result<Plugin<'a, Device>, LoadError<'a>> {
    let mut buffers = bed.buffers(64 << 10, 16 << 10).unwrap();
    Plugin::emulated(bed, &mut buffers.jit(), &Module::parse(binary(text))?, 2 * PAGE, settings)
}

fn on_each_board(settings: Settings, test: impl Fn(&mut Plugin<'_, Device>, &mut Device)) {
    for mut bed in boards() {
        test(&mut load(&mut bed, GUEST, settings).unwrap(), &mut Device::default());
    }
}

fn names(plugin: &Plugin<'_, Device>) -> Vec<String> {
    plugin.backtrace().map(|function| function.to_string()).collect()
}

#[test]
fn values_and_strings_reach_typed_imports() {
    on_each_board(Settings::new(), |plugin, device| {
        let (mix, log) = (plugin.function("mix").unwrap(), plugin.function("log").unwrap());
        assert_eq!(plugin.call(device, mix, ()), Ok((3.5, 0xffff_fffe_i64)));
        assert_eq!(plugin.call(device, log, (2000, 5)), Ok(()));
        assert_eq!(device.log, ["hello"]);
        assert_eq!(plugin.memory().c_str(2001), Ok("ello"));
        for (range, trap) in [
            ((2000, 7), Trap::BadString),
            ((65_535, 2), Trap::MemoryOutOfBounds),
            ((1, -1), Trap::MemoryOutOfBounds),
            ((-1, 2), Trap::MemoryOutOfBounds),
        ] {
            assert_eq!(plugin.call(device, log, range), Err(trap.into()));
            plugin.reset();
        }
    });
}

#[test]
fn an_error_stops_the_guest_until_it_is_reset() {
    on_each_board(Settings::new(), |plugin, device| {
        let (count, pin) = (plugin.function("count").unwrap(), plugin.function("pin").unwrap());
        let grow = plugin.function("grow").unwrap();
        assert_eq!(
            [plugin.call(device, count, ()), plugin.call(device, count, ())],
            [Ok(11), Ok(12)]
        );
        assert_eq!(plugin.call(device, grow, ()), Ok(1));
        plugin.memory().write(2000, b"j").unwrap();
        plugin.memory().write(70_000, b"j").unwrap();
        assert_eq!(plugin.call(device, pin, 9), Err::<(), _>(Failure::NoSuchPin(9)));
        assert_eq!(plugin.call(device, count, ()), Err(Trap::NeedsReset.into()));
        assert_eq!(names(plugin), ["`pin`", "`middle`", "`pin`"]);
        plugin.reset();
        assert_eq!(plugin.call(device, count, ()), Ok(11));
        assert_eq!(plugin.memory().array(70_000), Err::<[u8; 1], _>(Trap::MemoryOutOfBounds));
        assert_eq!(plugin.call(device, grow, ()), Ok(1));
        assert_eq!(plugin.memory().array(70_000), Ok([0]));
        assert_eq!(plugin.call_indirect(device, 1, 2000), Ok(u32::from(b'h')));
    });
}

#[test]
fn a_callback_is_checked_and_its_trap_cannot_be_ignored() {
    on_each_board(Settings::new(), |plugin, device| {
        let each = plugin.function("each").unwrap();
        assert_eq!(plugin.call(device, each, (1, 2001)), Ok(u32::from(b'e')));
        for (index, trap) in [
            (0, Trap::UninitializedElement),
            (2, Trap::IndirectCallTypeMismatch),
            (4, Trap::UndefinedElement),
        ] {
            assert_eq!(plugin.call_indirect::<u32, u32>(device, index, 0), Err(trap.into()));
        }
        assert_eq!(plugin.call(device, each, (1, 1 << 20)), Err(Trap::MemoryOutOfBounds.into()));
        assert_eq!(names(plugin), ["`byte`", "`each`"]);
    });
}

#[test]
fn the_start_function_runs_before_the_table_is_read() {
    let text = r#"(table 1 funcref) (elem declare func $seven) (start $start)
        (func $seven (result i32) (i32.const 7))
        (func $start (table.set (i32.const 0) (ref.func $seven)))"#;
    let mut bed = board("rv32imac", false);
    let mut plugin = load(&mut bed, text, Settings::new()).unwrap();
    assert_eq!(plugin.call_indirect(&mut Device::default(), 0, ()), Ok(7));
}

#[test]
fn fuel_is_for_each_call_and_a_guest_can_be_asked_to_stop() {
    on_each_board(Settings::new().fuel(3000), |plugin, device| {
        let spin = plugin.function("spin").unwrap();
        for turns in [2000, 2999] {
            assert_eq!(plugin.call(device, spin, turns), Ok(turns * u32::from(b'h')));
        }
        assert_eq!(plugin.call(device, spin, 3000), Err(Trap::OutOfFuel.into()));
        assert_eq!(names(plugin), ["`spin`"]);
        plugin.reset();
        device.stops = true;
        assert_eq!(plugin.call(device, spin, 2000), Err(Trap::Stopped.into()));
    });
}

#[test]
fn a_guest_can_be_stopped_in_a_function_of_wasi_that_does_nothing() {
    for (name, errno) in [("environ_get", 0u32), ("fd_prestat_get", 8), ("sock_shutdown", 58)] {
        let text = format!(
            r#"(import "wasi_snapshot_preview1" "{name}" (func $stub (param i32 i32) (result i32)))
            (func (export "run") (result i32) (call $stub (i32.const 0) (i32.const 0)))"#
        );
        let mut bed = board("rv32imac", false);
        let mut plugin = load(&mut bed, &text, Settings::new()).unwrap();
        let run = plugin.function("run").unwrap();
        for (stops, outcome) in [(false, Ok(errno)), (true, Err(Trap::Stopped.into()))] {
            let mut device = Device { stops, ..Device::default() };
            assert_eq!(plugin.call(&mut device, run, ()), outcome, "{name}");
        }
    }
}

#[test]
fn only_an_asynchronous_call_outlasts_its_fuel_or_a_pending_import() {
    on_each_board(Settings::new().fuel(10), |plugin, device| {
        let (spin, later) = (plugin.function("spin").unwrap(), plugin.function("later").unwrap());
        let stack = &mut Stack::new(vec![0; 4096].leak());
        for (function, argument, result) in [(spin, 100, 10_400), (later, 4, 5)] {
            let call = pin!(plugin.call_async(stack, device, function, argument));
            assert_eq!(call.poll(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(result)));
        }
        assert_eq!(plugin.call(device, later, 4), Err(Trap::CannotPause.into()));
    });
}

#[test]
fn errors_name_the_import_the_function_or_the_export() {
    let bed = &mut board("rv32imac", true);
    for (text, message) in [
        (
            r#"(import "env" "beep\n" (func (param f32)))"#,
            "the import `env.beep\u{fffd}` of type (f32) -> () is not provided",
        ),
        (
            r#"(import "env" "pin" (func (param i64)))"#,
            "the import `env.pin` of type (i64) -> () is provided with another type",
        ),
        (r#"(import "env" "memory" (memory 1))"#, "the import `env.memory` is not provided"),
        (
            "(func) (func $wrong i32.const 1)",
            "in `wrong`, at byte 0x1d: a block ends with more values than its type has",
        ),
    ] {
        assert_eq!(load(bed, text, Settings::new()).unwrap_err().to_string(), message);
    }
    let plugin = load(bed, GUEST, Settings::new()).unwrap();
    assert_eq!(plugin.function::<(), ()>("absent").unwrap_err(), ExportError::Missing("absent"));
    let mistyped = plugin.function::<(), u64>("function").unwrap_err();
    assert_eq!(mistyped.to_string(), "the export `function` is not of type () -> (i64)");
    let count = plugin.function::<(), u32>("count").unwrap();
    let other = &mut board("rv32imac", true);
    let called =
        load(other, "(func)", Settings::new()).unwrap().call(&mut Device::default(), count, ());
    assert_eq!(called, Err(Trap::ForeignFunction.into()));
}

#[test]
fn a_module_lists_its_parts() {
    let text = r#"(import "a" "b" (func)) (memory (export "m") 1) (func (export "f") (param i64)) (@custom "note" "xyz")"#;
    let module = Module::parse(binary(text)).unwrap();
    assert_eq!(Vec::from_iter(module.imports().map(|it| (it.module, it.name))), [("a", "b")]);
    let exports = Vec::from_iter(module.exports().map(|it| (it.name, it.kind, it.index)));
    assert_eq!(exports, [("m", Kind::Memory, 0), ("f", Kind::Function, 1)]);
    assert_eq!(module.function_type(1).unwrap().to_string(), "(i64) -> ()");
    assert_eq!(Vec::from_iter(module.custom_sections()), [("note", &b"xyz"[..])]);
}

#[test]
fn a_function_that_is_cut_keeps_its_references() {
    let step = "(loop (local.set $sum (i32.add (local.get $sum) (call $byte (i32.const 2000)))))
        (table.set $handles (i32.const 0) (local.get $handle))";
    let text = format!(
        r#"(memory 1) (data (i32.const 2000) "\03") (table $handles 1 externref) (table $functions 1 funcref)
        (func $byte (export "byte") (param i32) (result i32) (i32.load8_u (local.get 0)))
        (func (export "long") (param $handle externref) (result externref i32) (local $sum i32)
            (local.get $handle) (i32.const 0) (ref.func $byte) {} (table.set $functions)
            (i32.add (local.get $sum) (call_indirect $functions (param i32) (result i32) (i32.const 2000) (i32.const 0))))"#,
        step.repeat(400)
    );
    for mut bed in boards() {
        let mut buffers = bed.buffers(256 << 10, 8 << 10).unwrap();
        let (module, settings) =
            (Module::parse(binary(&text)).unwrap(), Settings::new().fuel(5000));
        let mut plugin =
            Plugin::emulated(&mut bed, &mut buffers.jit(), &module, PAGE, settings).unwrap();
        let long = plugin.function("long").unwrap();
        assert_eq!(plugin.call(&mut Device::default(), long, 77), Ok((77, 3 * 401)));
    }
}
