//! Compiles a line of Tiny for rv32imac, lists it, and runs it on the emulator.
//!
//! ```text
//! cargo run --example tiny -- 'print(x * x) / (x - 3)' 7
//! ```

mod language;

use std::error::Error;
use std::process::ExitCode;

use language::{DIVISION_BY_ZERO, Function, SIGNATURE};
use rvjit::{Config, Target};
use rvjit_emulator::{Stop, Testbed};

const SAMPLE: &str = "sum = 0; while x > 0 { sum = sum + x * x; x = x - 1 }; print(sum)";

fn run(text: &str, x: i32) -> Result<i32, Box<dyn Error>> {
    let point_at = |byte: usize, message: &str| {
        let column = text[..byte].chars().count();
        format!("{message}\n  {text}\n  {:column$}^", "")
    };
    let mut bed = Testbed::with_config(Config::new(Target::RV32IMAC).track_positions(true))?;
    let print = bed.firmware(&SIGNATURE, |_, arguments| {
        println!("print: {}", arguments[0] as i32);
        Ok(arguments.to_vec())
    });
    let firmware = [Function { name: "print", params: 1, address: print }];
    let mut buffers = bed.buffers(4096, 8192)?;
    let mut jit = buffers.jit();

    let program = language::compile(&mut jit, text, &firmware).map_err(|error| match error {
        language::Error::Expected(what, byte) => point_at(byte, &format!("expected {what}")),
        language::Error::Builtin(error, byte) => point_at(byte, &error.to_string()),
        language::Error::Compile(error) => error.to_string(),
    })?;
    print!("{}", jit.listing(program.id()).ok_or("no listing")?);

    match bed.call(program.address(), &SIGNATURE, &[u64::from(x as u32)]) {
        Ok(results) => Ok(results[0] as i32),
        Err(Stop::Trap { code: DIVISION_BY_ZERO, address }) => {
            let position = jit.trap_origin(address).and_then(|origin| origin.position);
            Err(point_at(position.unwrap_or(0) as usize, "division by zero").into())
        }
        Err(stop) => Err(stop.into()),
    }
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let text = arguments.next().unwrap_or(SAMPLE.into());
    let x = arguments.next().map_or(Ok(10), |x| x.parse()).map_err(|_| "x must be an i32".into());
    match x.and_then(|x| run(&text, x)) {
        Ok(result) => {
            println!("result: {result}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
