"""What one call of an optimised HLO module launches, moves and waits for."""

import collections
import math
import re
from typing import NamedTuple

_INSTRUCTION = re.compile(r"^\s+(?:ROOT )?%(\S+) = (\(.*?\)|\S+) ([\w-]+)\((.*?)\)(.*)$", re.M)
_LAUNCHES = {"fusion", "custom-call", "copy", "sort"}


class Instruction(NamedTuple):
    name: str
    shape: str
    opcode: str
    operands: str
    attributes: str

    @property
    def inputs(self):
        return re.findall(r"%([\w.-]+)", self.operands)

    @property
    def bytes(self):
        arrays = re.findall(r"([a-z]+)(\d*)\[([\d,]*)\]", self.shape)
        return sum(
            int(bits or 8) // 8 * math.prod(map(int, filter(None, sizes.split(","))))
            for _, bits, sizes in arrays
        )

    def called(self, role):
        return re.search(role + r"=%([\w.-]+)", self.attributes)[1]


class Cost(NamedTuple):
    """`launches` counts by the instruction's name."""

    launches: collections.Counter
    bytes: int
    waits: int


class Module:
    def __init__(self, text):
        bodies = re.findall(r"^(ENTRY )?%(\S+) .*?\{$(.*?)^\}", text, re.M | re.S)
        self.computations = {
            name: {found[0]: Instruction(*found) for found in _INSTRUCTION.findall(body)}
            for _, name, body in bodies
        }
        self.entry = next(name for is_entry, name, _ in bodies if is_entry)

    def cost(self):
        """A loop of unknown length counts as one turn."""
        launches, moved, waits = collections.Counter(), 0, 0

        def visit(name, times):
            nonlocal moved, waits
            body = self.computations[name]
            for each in body.values():
                if each.opcode in _LAUNCHES:
                    launches[each.name] += times
                    moved += times * self._traffic(each, body)
                elif each.opcode == "conditional":
                    waits += times
                    branches = re.search(r"branch_computations=\{(.*?)\}", each.attributes)[1]
                    visit(re.findall(r"%([\w.-]+)", branches)[-1], times)
                elif each.opcode == "while":
                    known = re.search(r'known_trip_count":\{"n":"(\d+)', each.attributes)
                    turns = int(known[1]) if known else 1
                    if not known:  # the host reads the condition at every turn
                        waits += times * (turns + 1)
                        visit(each.called("condition"), times * (turns + 1))
                    visit(each.called("body"), times * turns)

        visit(self.entry, 1)
        return Cost(launches, moved, waits)

    def _traffic(self, launch, body):
        """Its result and its operands, or only the slices that it takes of those. No caches."""
        sizes = [body[name].bytes for name in launch.inputs]
        if launch.opcode == "fusion":
            fused = self.computations[launch.called("calls")].values()
            for parameter in (each for each in fused if each.opcode == "parameter"):
                users = [each for each in fused if parameter.name in each.inputs]
                if all(each.opcode in ("slice", "dynamic-slice") for each in users):
                    number = int(parameter.operands)
                    sizes[number] = min(sizes[number], sum(each.bytes for each in users))
        return launch.bytes + sum(sizes)
