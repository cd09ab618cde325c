"""Drives `rvjit builtin`, for the checks in conformance.d."""

import subprocess
import sys

from built import ROOT, built


def run(*command, text=None):
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, text=True, cwd=ROOT)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


class Command:
    def __init__(self):
        self.path = built("rvjit")

    def prototypes(self, march, *options):
        """Each builtin's result and parameters, as C types, by spelling."""
        found = {}
        for line in run(self.path, "builtin", "--list", "--march", march, *options).splitlines():
            name, prototype = line.split("\t")
            result, params = prototype.removesuffix(")").split("(")
            found[name] = (result, params.split(", ") if params else [])
        return found

    def output(self, calls, march, *options):
        lines = "".join(f"{name} {' '.join(map(hex, arguments))}\n" for name, arguments in calls)
        return run(self.path, "builtin", "--march", march, *options, text=lines)

    def compare(self, cases, march, *options):
        """Runs each (name, arguments, expected result), and gives how many are wrong."""
        printed = self.output([case[:2] for case in cases], march, *options).split()
        wrong = [(case, text) for case, text in zip(cases, printed, strict=True) if text != hex(case[2])]
        for name, (arguments, expected, text) in {c[0]: (*c[1:], text) for c, text in wrong}.items():
            print(f"  {name} {' '.join(map(hex, arguments))} gives {text}, not {expected:#x}")
        names = len({case[0] for case in cases})
        print(f"{' '.join([march, *options])}: {len(cases)} calls of {names} names, {len(wrong)} wrong")
        return len(wrong) if cases else 1


def width(c_type, xlen):
    for word, bits in [("long long", 64), ("long", xlen), ("*", xlen), ("short", 16), ("char", 8)]:
        if word in c_type:
            return bits
    return 32
