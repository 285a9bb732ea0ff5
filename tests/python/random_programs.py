"""Seeded random OpenCL C that has one right result: no overflow of a signed scalar, no division by
zero, no conversion out of range and no read of padding.

A program reports values through `put`, whose overloads also tell the type of each.
"""

import random
from dataclasses import dataclass

INTEGERS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
REALS = ["float", "double"]
# The common type of two numbers is the later one.
SCALARS = ["bool", *INTEGERS, *REALS]
WIDTHS = [2, 3, 4, 8, 16]
BYTES = dict(zip(SCALARS, [1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8], strict=True))
INPUTS = [0, 1, -1, 2, 7, -7, 100, 127, -128, 200, 255, 32767, -32768, 65535]
INPUTS += [2**31 - 1, -(2**31), 2**32 - 1, 2**63 - 1, -(2**63), 0x123456789ABCDEF, 33, 64]
LITERALS = {
    "int": ["0", "1", "3", "-5", "077", "0x7f", "'a'", "'\\xf0'", "255", "40000", "true", "LOW"],
    "uint": ["1u", "0x80000000", "4294967295U", "0xFFu"],
    "long": ["2147483648", "-3l", "0x7fffffffffL"],
    "ulong": ["5ul", "0x8000000000000000", "sizeof(short3)"],
    "float": ["0.5f", "-3.25f", "1e-40f", "0x1.8p3f", "16777217.0f", "-0.0f", "INFINITY"],
    "double": ["0.1", "-2.5", "1e300", "3."],
}
WORDS = 1 << 14


@dataclass(frozen=True)
class Type:
    scalar: str
    lanes: int = 1

    def __str__(self):
        return self.scalar + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def is_real(self):
        return self.scalar in REALS

    def mask(self):
        return Type(INTEGERS[2 * (BYTES[self.scalar].bit_length() - 1)], self.lanes)


def common(*types):
    return Type(max(["int", *(it.scalar for it in types)], key=SCALARS.index))


def prelude():
    lines = ["#pragma OPENCL FP_CONTRACT OFF", "enum level { LOW = 2, HIGH = 9 };"]
    head = "__attribute__((overloadable, noinline)) void put(global ulong* out, {} x)"
    for tag, name in enumerate(SCALARS):
        bits = "x != x ? 1 : as_ulong((double)x)" if name in REALS else "(ulong)x"
        lines.append(f"{head.format(name)} {{ out[++out[0]] = {tag}; out[++out[0]] = {bits}; }}")
    for name in INTEGERS + REALS:
        for lanes in WIDTHS:
            each = " ".join(f"put(out, x.s{lane:x});" for lane in range(lanes))
            lines.append(f"static {head.format(Type(name, lanes))} {{ {each} }}")
    return "\n".join(lines) + "\n"


class Expressions:
    """Makes expressions with their types. Half of the leaves are constants, which get folded."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.variables = []

    def any_vector(self):
        return Type(self.pick(INTEGERS + REALS), self.pick(WIDTHS))

    def leaf(self):
        scalars = [it for it in self.variables if it[1].lanes == 1]
        if scalars and self.random.random() < 0.3:
            return self.pick(scalars)
        if self.random.random() < 0.5:
            name = self.pick(SCALARS)
            return f"({name})in[{self.random.randrange(len(INPUTS))}]", Type(name)
        name = self.pick(list(LITERALS))
        return f"({self.pick(LITERALS[name])})", Type(name)

    def integer(self, depth):
        text, kind = self.scalar(depth)
        return (f"convert_long_sat({text})", Type("long")) if kind.is_real else (text, kind)

    def scalar_of(self, name, depth):
        text, _ = self.scalar(depth) if name in [*REALS, "bool"] else self.integer(depth)
        return f"({name})({text})"

    def scalar(self, depth):
        if depth <= 0:
            return self.leaf()
        form = self.pick(["arithmetic", "bits", "compare", "unary", "choose", "cast", "lane"])
        return getattr(self, "scalar_" + form)(depth - 1)

    def scalar_arithmetic(self, depth):
        (a, left), (b, right) = self.scalar(depth), self.scalar(depth)
        kind, sign = common(left, right), self.pick("+-*/")
        if sign == "/" and not kind.is_real:
            return f"({a} {self.pick('/%')} (({b} & 63) + 1))", kind
        if kind.scalar in ("int", "long"):
            a, b = f"{a} % 1000", f"({b} % 1000)"
        return f"({a} {sign} {b})", kind

    def scalar_bits(self, depth):
        (a, left), (b, right) = self.integer(depth), self.integer(depth)
        sign = self.pick(["&", "|", "^", "<<", ">>"])
        return f"({a} {sign} {b})", common(left) if sign in ("<<", ">>") else common(left, right)

    def scalar_compare(self, depth):
        sign = self.pick(["<", "<=", "==", "!=", ">", ">=", "&&", "||"])
        return f"({self.scalar(depth)[0]} {sign} {self.scalar(depth)[0]})", Type("int")

    def scalar_unary(self, depth):
        text, kind = self.scalar(depth)
        sign = self.pick(
            "!+-" if kind.is_real else "!+~" if kind.scalar in ("int", "long") else "!+-~"
        )
        return f"({sign}{text})", Type("int") if sign == "!" else common(kind)

    def scalar_choose(self, depth):
        (a, left), (b, right) = self.scalar(depth), self.scalar(depth)
        if self.random.random() < 0.2:
            return f"({a}, {b})", right
        return f"({self.integer(depth)[0]} ? {a} : {b})", common(left, right)

    def scalar_cast(self, depth):
        name = self.pick(SCALARS)
        return self.scalar_of(name, depth), Type(name)

    def scalar_lane(self, depth):
        kind = self.any_vector()
        if self.random.random() < 0.2:
            return f"{self.pick(['any', 'all'])}({self.vector(kind.mask(), depth)})", Type("int")
        return f"({self.vector(kind, depth)}).s{self.random.randrange(kind.lanes):x}", Type(
            kind.scalar
        )

    def operand(self, kind, depth):
        """A vector, or a scalar that an operator widens to one."""
        return (
            self.scalar_of(kind.scalar, depth)
            if self.random.random() < 0.3
            else self.vector(kind, depth)
        )

    def vector(self, kind, depth):
        if kind.lanes == 1:
            return self.scalar_of(kind.scalar, depth)
        known = [name for name, its in self.variables if its == kind]
        if depth <= 0:
            return self.pick(known) if known else self.vector_literal(kind, 0)
        form = self.pick(["literal", "swizzle", "operator", "compare", "choose", "convert"])
        return getattr(self, "vector_" + form)(kind, depth - 1)

    def vector_literal(self, kind, depth):
        if self.random.random() < 0.3:
            text, _ = self.scalar(depth) if kind.is_real else self.integer(depth)
            return f"(({kind})({text}))"
        parts, left = [], kind.lanes
        while left:
            lanes = self.pick([1, *(it for it in WIDTHS if it <= left and it < kind.lanes)])
            parts.append(self.vector(Type(kind.scalar, lanes), 0))
            left -= lanes
        return f"(({kind})({', '.join(parts)}))"

    def vector_swizzle(self, kind, depth):
        if kind.lanes in (2, 4, 8) and self.random.random() < 0.4:
            whole = self.vector(Type(kind.scalar, 2 * kind.lanes), depth)
            return f"{whole}.{self.pick(['lo', 'hi', 'even', 'odd'])}"
        whole = Type(kind.scalar, self.pick(WIDTHS))
        picks = self.random.choices(range(whole.lanes), k=kind.lanes)
        if whole.lanes <= 4 and kind.lanes <= 4:
            return f"{self.vector(whole, depth)}.{''.join('xyzw'[it] for it in picks)}"
        return f"{self.vector(whole, depth)}.S{''.join(f'{it:X}' for it in picks)}"

    def vector_operator(self, kind, depth):
        a, b = self.vector(kind, depth), self.operand(kind, depth)
        sign = self.pick([*"+-*/"] + ([] if kind.is_real else [*"%&|^~", "<<", ">>"]))
        if sign == "~":
            return f"(-~{a})"
        if sign in "/%" and not kind.is_real:
            b = f"((({kind})({b}) & ({kind})(63)) + ({kind})(1))"
        return f"({a} {sign} {b})"

    def vector_compare(self, kind, depth):
        alike = [it for it in INTEGERS + REALS if BYTES[it] == BYTES[kind.scalar]]
        other = Type(self.pick(alike), kind.lanes)
        sign = self.pick(["<", "==", "!=", ">=", "&&", "||", "!"])
        a, b = self.vector(other, depth), self.operand(other, depth)
        return f"convert_{kind}({f'!{a}' if sign == '!' else f'{a} {sign} {b}'})"

    def vector_choose(self, kind, depth):
        yes, no = self.vector(kind, depth), self.vector(kind, depth)
        mask = self.vector(kind.mask(), depth)
        return self.pick(
            [
                f"({mask} ? {yes} : {no})",
                f"select({no}, {yes}, {mask})",
                f"({mask}.x ? {yes} : {no})",
            ]
        )

    def vector_convert(self, kind, depth):
        other = Type(self.pick(INTEGERS + REALS), kind.lanes)
        saturates = not kind.is_real and (other.is_real or self.random.random() < 0.5)
        return f"convert_{kind}{'_sat' * saturates}({self.vector(other, depth)})"

    def declaration(self):
        kind = self.any_vector() if self.random.random() < 0.5 else Type(self.pick(SCALARS))
        name = f"v{len(self.variables)}"
        text = (
            f"{'volatile ' * (self.random.random() < 0.2)}{kind} {name} = {self.vector(kind, 1)};"
        )
        self.variables.append((name, kind))
        return text

    def assignment(self):
        name, kind = self.pick(self.variables)
        place, part = name, kind
        if kind.lanes > 1 and self.random.random() < 0.6:
            part = Type(kind.scalar, self.pick([1, *(it for it in WIDTHS if it <= kind.lanes)]))
            place += ".s" + "".join(
                f"{it:x}" for it in self.random.sample(range(kind.lanes), part.lanes)
            )
        signs = ["=", "+=", "-=", "*="] + (
            [] if part.is_real else ["|=", "^=", "<<=", ">>=", "++", "--"]
        )
        if part.lanes == 1 and part.scalar in ("int", "long", "ushort"):
            signs = ["=", "|=", "^=", ">>="]
        sign = self.pick(signs)
        if sign in ("++", "--"):
            change = self.pick([sign + place, place + sign])
        else:
            change = f"{place} {sign} {self.operand(part, 1)}"
        return f"put(out, {change}); put(out, {name});"

    def statement(self):
        form = self.random.random()
        if form < 0.15 or not self.variables:
            return self.declaration()
        if form < 0.4:
            return self.assignment()
        return (
            f"put(out, {self.scalar(3)[0] if form < 0.75 else self.vector(self.any_vector(), 2)});"
        )


class Records:
    """Makes nested structs and unions with attributes, and initialisers for them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.members = {}
        self.definitions = []

    def attribute(self, chance):
        forms = ["packed", f"aligned({self.pick([1, 2, 8, 32])})", "packed, aligned(4)"]
        return f" __attribute__(({self.pick(forms)}))" if self.random.random() < chance else ""

    def member_type(self):
        if self.members and self.random.random() < 0.25:
            return self.pick(list(self.members)[:3])
        return Type(self.pick(INTEGERS + REALS), self.pick([1, 1, 1, 1, 2, 3, 4]))

    def define(self):
        name = f"{self.pick(['struct', 'struct', 'union'])} r{len(self.members)}"
        members = [
            (f"m{at}", self.member_type(), self.pick([None, None, 1, 3]))
            for at in range(self.random.randint(1, 4))
        ]
        body = " ".join(
            f"{kind} {member}{f'[{count}]' if count else ''}{self.attribute(0.2)};"
            for member, kind, count in members
        )
        text = f"{name} {{ {body} }}{self.attribute(0.3)};"
        if self.random.random() < 0.25:
            text = f"#pragma pack(push, {self.pick([1, 2, 4])})\n{text}\n#pragma pack(pop)"
        self.definitions.append(text)
        self.members[name] = members
        return name

    def leaves(self, kind):
        """The path and type of each number. Of a union, only those of its last member."""
        if isinstance(kind, Type):
            return [("", kind)]
        members = self.members[kind][-1:] if kind.startswith("union") else self.members[kind]
        return [
            (f".{member}{index}{path}", leaf)
            for member, its_kind, count in members
            for index in ([f"[{at}]" for at in range(count)] if count else [""])
            for path, leaf in self.leaves(its_kind)
        ]

    def statements(self, name):
        leaves = self.leaves(name)
        chosen = self.random.sample(leaves, min(len(leaves), 6))
        constants = ", ".join(
            f"{path} = ({leaf})({at + 1})" for at, (path, leaf) in enumerate(chosen)
        )
        values = ", ".join(f"{path} = ({leaf})(in[{at}])" for at, (path, leaf) in enumerate(chosen))
        table = f"table{len(self.definitions)}"
        self.definitions.append(f"constant {name} {table}[] = {{[1] = {{{constants}}}}};")
        yield f"put(out, sizeof({name})); put(out, __alignof__({name})); put(out, sizeof {table});"
        yield f"{{ {name} own = {{{values}}};"
        yield f"global {name}* far = (global {name}*)(out + {WORDS // 2});"
        yield f"far[0] = own; far[1] = {table}[in[1]];"
        for path, leaf in chosen:
            yield f"put(out, (global char*)&far->{path[1:]} - (global char*)far);"
            yield f"far[1]{path} = far[1]{path} + ({leaf})(1);"
            yield f"put(out, far[0]{path}); put(out, far[1]{path});"
        yield "}"


def kernel(lines):
    body = "\n".join(lines)
    return f"kernel void test(global ulong* out, global const long* in) {{\n{body}\n}}\n"


def expressions_program(seed):
    maker = Expressions(seed)
    return prelude() + kernel(maker.statement() for _ in range(80))


def records_program(seed):
    maker = Records(seed)
    body = kernel(line for _ in range(8) for line in maker.statements(maker.define()))
    return prelude() + "\n".join(maker.definitions) + "\n" + body
