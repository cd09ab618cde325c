"""The table of operands that every instruction is run over."""

import random
import struct

COLUMNS = 4
# A row has COLUMNS of each kind, then a rounding mode, all in eight bytes each.
KINDS = ("x", "h", "s", "d")
ROW_BYTES = 8 * (COLUMNS * len(KINDS) + 1)
ROWS = 3000
# Exponent and fraction bits.
FORMATS = {"h": (5, 10), "s": (8, 23), "d": (11, 52)}
ONES = 2**64 - 1


def offset(kind, column):
    return 8 * (KINDS.index(kind) * COLUMNS + column)


def runs_of_bits(rng, width):
    """Long runs make the carries and ties that evenly random bits never do."""
    value = 0
    for _ in range(rng.randrange(5)):
        value ^= (1 << rng.randint(0, width)) - 1
    return value


def integer_edges():
    powers = [2**n + d for n in (5, 6, 7, 15, 24, 31, 32, 53, 63) for d in (-1, 0)]
    return [0, 1, 2, 2**24 + 1, 2**53 + 1, *powers, *(-value & ONES for value in (1, 2, *powers))]


def float_edges(kind):
    exponent_bits, fraction_bits = FORMATS[kind]
    top, ones, half = 2**exponent_bits - 1, 2**fraction_bits - 1, 2 ** (fraction_bits - 1)
    bias = top // 2
    pairs = [(0, 0), (0, 1), (0, ones), (1, 0), (1, 1), (top - 1, ones), (top, 0), (top, 1), (top, half)]
    pairs += [(bias - 1, 0), (bias - 1, ones), (bias, 0), (bias, half), (bias + 1, half // 2)]
    pairs += [(min(bias + n, top - 1), fraction) for n in (30, 31, 62, 63) for fraction in (0, ones)]
    signs = (0, top + 1)
    return [(sign | exponent) << fraction_bits | fraction for exponent, fraction in pairs for sign in signs]


def random_float(rng, kind):
    exponent_bits, fraction_bits = FORMATS[kind]
    bias = 2 ** (exponent_bits - 1) - 1
    # Around one, and where narrower formats or products overflow and underflow.
    centre = bias + rng.choice([0, 0, 0, 15, -15, 32, 64, 127, -127, -bias, bias, -bias // 2])
    exponent = min(max(centre + rng.randint(-3, 3), 0), 2 * bias)
    fraction = rng.choice([rng.getrandbits(fraction_bits), runs_of_bits(rng, fraction_bits)])
    return (rng.getrandbits(1) << exponent_bits | exponent) << fraction_bits | fraction


def cells(rng, kind, edges, row):
    def anything():
        if rng.random() < 0.2:
            return rng.choice(edges)
        if kind == "x":
            return rng.choice([rng.getrandbits(64), runs_of_bits(rng, 64)])
        return random_float(rng, kind)

    values = [anything() for _ in range(COLUMNS)]
    if row < len(edges) ** 2:
        values[:2] = (edges[index] for index in divmod(row, len(edges)))
    if kind in "hs":
        width = 1 + sum(FORMATS[kind])
        # One in fifty is not properly NaN-boxed.
        boxes = (ONES if rng.random() < 0.98 else runs_of_bits(rng, 64) for _ in values)
        values = [(box << width | value) & ONES for box, value in zip(boxes, values)]
    return values


def table():
    rng = random.Random(1)
    edges = {kind: integer_edges() if kind == "x" else float_edges(kind) for kind in KINDS}
    rows = []
    for row in range(ROWS):
        values = [value for kind in KINDS for value in cells(rng, kind, edges[kind], row)]
        rows.append(struct.pack(f"<{len(values) + 1}Q", *values, rng.randrange(5)))
    rng.shuffle(rows)
    return b"".join(rows)
