//! `.ir` files, our own text form.

use crate::Failure;
use crate::input::Input;
use crate::ir::{self, Diagnostic, Firmware, Links, Module, Positions};
use crate::output::errors_in_colour;
use crate::session::Session;
use std::io::Write;

pub fn load(input: &Input, session: &mut Session) -> Result<Vec<u64>, Failure> {
    let text = input.text();
    let refuse = |errors: &[Diagnostic]| {
        Failure::rendered(ir::render(errors, &input.name, &text, errors_in_colour()))
    };
    let module = ir::parse(&text).map_err(|errors| refuse(&errors))?;

    let links = link(&module, session)?;
    let compile = |index| {
        ir::compile_function(&mut session.jit, &module, index, &links, Positions::SourceOffsets)
    };
    let (compiled, refused): (Vec<_>, Vec<_>) =
        (0..module.functions.len()).map(compile).partition(Result::is_ok);
    if !refused.is_empty() {
        let errors = refused.into_iter().filter_map(Result::err);
        return Err(refuse(&errors.map(|error| error.diagnostic(&module)).collect::<Vec<_>>()));
    }
    for (function, compiled) in module.functions.iter().zip(compiled.into_iter().flatten()) {
        session.functions.push((function.name.clone(), compiled.id()));
        if function.prototype.convention != ir::Convention::C {
            let convention = function.prototype.signature(links.abi).convention();
            convention
                .inspect(|&convention| session.bed.set_convention(compiled.address(), convention));
        }
    }

    let Some(invocation) = &session.invocation else { return Ok(Vec::new()) };
    if invocation.memory.is_some() {
        return Err(Failure::usage(
            "--memory is for eBPF programs; an .ir file declares its own `data`",
        ));
    }
    let index = invocation.find(module.functions.iter().map(|function| function.name.as_str()))?;
    let prototype = &module.functions[index].prototype;
    let arguments = invocation.arguments(&prototype.params, session.jit.config().target())?;
    let address = session.jit.address(links.functions[index]).expect("it was compiled above");
    session.bed.call(address, &prototype.signature(links.abi), &arguments).map_err(|stop| {
        let line_of = |offset| {
            format!("{}:{}", input.name, text[..offset as usize].matches('\n').count() + 1)
        };
        session.stopped(stop, line_of)
    })
}

fn link(module: &Module, session: &mut Session) -> Result<Links, Failure> {
    let abi = session.jit.config().get_abi();
    let data = module.data.iter().map(|data| session.bed.machine.load_data(&data.bytes));
    let data = data.collect::<Result<_, _>>().map_err(Failure::refused)?;
    let functions = module.functions.iter().map(|_| session.jit.declare());
    let functions = functions.collect::<Result<_, _>>().map_err(Failure::refused)?;
    let mut firmware = Vec::new();
    for (index, Firmware { name, prototype, address }) in module.firmware.iter().enumerate() {
        let handles_exits = module.handles_side_exits(index);
        let (shown, results) = (name.clone(), prototype.results.len());
        let stand_in = session.bed.firmware(&prototype.signature(abi), move |bed, arguments| {
            let mut arguments = arguments.to_vec();
            if handles_exits {
                let (number, words) = bed.side_exit(&arguments)?;
                arguments = [number.into()].into_iter().chain(words).map(u64::from).collect();
            }
            let arguments: Vec<_> = arguments.iter().map(|bits| format!("{bits:#x}")).collect();
            // The program's run matters more than a closed standard error.
            let _ = writeln!(std::io::stderr(), "{shown}({})", arguments.join(", "));
            Ok(vec![0; results])
        });
        let address = address.filter(|_| session.invocation.is_none()).unwrap_or(stand_in.get());
        session.firmware.push((name.clone(), address));
        firmware.push(address);
    }
    Ok(Links { abi, data, firmware, functions, cuts: Default::default() })
}
