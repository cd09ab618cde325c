//! Builds a function with a loop, prints its assembly, and runs it on the emulator.

use rvjit::{Condition, Signature, Target, Type};
use rvjit_emulator::Testbed;

const SUM_OF_SQUARES: Signature = Signature::new(&[Type::I32], &[Type::I32]);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On a board, the two buffers are arrays of the firmware and `Jit::new` takes them.
    let mut board = Testbed::new(Target::RV32IMAC)?;
    let mut buffers = board.buffers(256, 4096)?;
    let mut jit = buffers.jit();

    // do { i += 1; sum += i * i } while (i < n); return sum
    let mut b = jit.function(&SUM_OF_SQUARES);
    let (n, one) = (b.param(0), b.i32(1));
    let (i, sum, again) = (b.variable(Type::I32), b.variable(Type::I32), b.label());
    b.bind(again);
    let (old_i, old_sum) = (b.get(i), b.get(sum));
    let new_i = b.add(old_i, one);
    let square = b.mul(new_i, new_i);
    let new_sum = b.add(old_sum, square);
    b.set(i, new_i);
    b.set(sum, new_sum);
    b.branch_compare(Condition::LtS, new_i, n, again);
    b.ret(&[new_sum]);
    let function = b.finish()?;

    println!("{}", jit.listing(function.id()).ok_or("no listing")?);
    let results = board.call(function.address(), &SUM_OF_SQUARES, &[10])?;
    println!("sum_of_squares(10) = {}", results[0]);
    println!(
        "{} bytes of code, compiled in {} bytes of workspace",
        function.code_bytes(),
        function.workspace_bytes()
    );
    Ok(())
}
