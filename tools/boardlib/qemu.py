"""Boots an image on QEMU."""

from . import toolchain


def boot(image, machine, qemu="qemu-system-riscv32", seconds=300):
    """Runs an image until it exits."""
    command = [toolchain.program(qemu), *machine, "-display", "none", "-monitor", "none", "-serial", "none"]
    command += ["-icount", "shift=0", "-semihosting-config", "enable=on,target=native", "-kernel", image]
    return toolchain.run_board(command, seconds)
