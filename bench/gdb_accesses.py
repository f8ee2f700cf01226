"""Runs inside gdb, and checks names while the program runs.

claims.json has hotline's `instructions`. At the first `hits` of each, the address of its expression
must be that of the operand. If that lies in the variable `world`, the type and the member must be
among those that the address lies in. The counts and the failures go to verdict.json.
"""
import json
import re
from typing import Any, Dict, Iterator, Optional, Tuple

import gdb  # type: ignore

OPERAND = re.compile(r"(%fs:)?(-?(?:0x[0-9a-f]+|\d+))?\((%\w+)?(?:,(%\w+)(?:,(\d))?)?\)"
                     r"|(%fs:)?(?<![$\w-])(0x[0-9a-f]+)")
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
verdict: Dict[str, Any] = {"expressions": 0, "types": 0, "unchecked": 0, "wrong": {}}


def register(name: Optional[str]) -> int:
    return int(gdb.parse_and_eval("(unsigned long)$" + name[1:])) if name else 0


def operand_address(claim: Dict[str, Any]) -> Optional[int]:
    match = OPERAND.search(claim["text"].split(" #")[0].split(" <")[0])
    if not match or "mm" in (match[4] or ""):
        return None
    address = int(match[2] or match[7] or "0", 0) + register(match[4]) * int(match[5] or 1)
    address += register(match[3]) + (claim["size"] if match[3] == "%rip" else 0)
    return (address + register("%fs_base" if match[1] or match[6] else None)) % 2**64


def lies_in(expression: str, address: int) -> bool:
    """An index that is not known may be any, so the address is first moved to the element 0."""
    head, unknown, tail = expression.rpartition("[?]")
    if unknown:
        first = gdb.parse_and_eval(head + "[0]")
        if "[?]" in head or "->" in tail or expression[0] in "*(" or not first.address:
            raise gdb.error("too little is known")
        address = int(first.address) + (address - int(first.address)) % first.type.sizeof
    value = gdb.parse_and_eval(head + "[0]" + tail if unknown else expression)
    if value.type.code == gdb.TYPE_CODE_REF:
        raise gdb.error("gdb gives the address of what it refers to")
    if value.address is None:
        raise gdb.error("not in memory")
    return 0 <= address - int(value.address) < int(value.type.sizeof)


def expression_holds(expression: str, address: int) -> Optional[bool]:
    """In some function that is inlined here; None if gdb cannot tell."""
    frame = gdb.newest_frame()
    answers: list[Optional[bool]] = []
    while True:
        frame.select()
        try:
            answers.append(lies_in(expression, address))
        except gdb.error as error:
            answers += [] if "No symbol" in str(error) else [None]
        if frame.type() != gdb.INLINE_FRAME:
            break
        frame = frame.older()
    gdb.newest_frame().select()
    return True if True in answers else False if answers and None not in answers else None


def members_at(kind: gdb.Type, offset: int) -> Iterator[Tuple[str, str]]:
    """Each type that holds the offset, with each path from it to a member that does."""
    plain = kind.strip_typedefs().unqualified()
    if plain.code == gdb.TYPE_CODE_ARRAY:
        for name, path in members_at(plain.target(), offset % plain.target().sizeof):
            yield name, path
        return
    name = plain.tag or plain.name or kind.unqualified().name
    yield name, ""
    for field in plain.fields() if plain.code in RECORDS else []:
        start = field.bitpos // 8 if hasattr(field, "bitpos") else 2**64
        if not start - (3 if field.bitsize else 0) <= offset < start + field.type.sizeof:
            continue
        inner = list(members_at(field.type, max(offset - start, 0)))
        own = "" if field.is_base_class else field.name or ""
        yield from inner
        yield from ((name, ".".join(filter(None, [own, path])))
                    for holder, path in inner if holder == inner[0][0])


def type_holds(memory: Dict[str, Any], address: int) -> Optional[bool]:
    world = gdb.lookup_global_symbol("world")
    offset = address - int(world.value().address) if world else -1
    if not memory["field"] or not 0 <= offset < world.type.sizeof:
        return None
    claimed = re.sub("^(struct|union) ", "", memory["type"]), memory["field"].replace("[]", "")
    return claimed in [(name, path.replace("._M_elems", ""))
                       for name, path in members_at(world.type, offset)]


def check(claim: Dict[str, Any]) -> None:
    address, memory = operand_address(claim), claim["memory"]
    if address is None:
        return
    answers = {"types": type_holds(memory, address)}
    if memory["expression"]:
        answers["expressions"] = expression_holds(memory["expression"], address)
        verdict["unchecked"] += answers["expressions"] is None
    for what, answer in answers.items():
        verdict[what] += answer is True
        if answer is False:
            verdict["wrong"][claim["address"]] = [what, claim["line"], claim["text"], memory]


class Claim(gdb.Breakpoint):  # type: ignore
    def __init__(self, claim: Dict[str, Any], bias: int):
        super().__init__(f"*{int(claim['address'], 16) + bias}", internal=True)
        self.claim, self.hits = claim, 0


def main() -> None:
    with open("claims.json") as file:
        given = json.load(file)
    for setting in ("may-call-functions off", "breakpoint always-inserted on",
                    "displaced-stepping off"):
        gdb.execute("set " + setting)
    unloaded = int(gdb.parse_and_eval("(long)&_start"))
    gdb.execute("starti", to_string=True)
    bias = int(gdb.parse_and_eval("(long)&_start")) - unloaded
    points = {int(claim["address"], 16) + bias: Claim(claim, bias)
              for claim in given["instructions"]}
    while True:
        gdb.execute("continue", to_string=True)
        if not gdb.selected_inferior().pid:
            break
        point = points[register("%rip")]
        check(point.claim)
        point.hits += 1
        if point.hits == given["hits"]:
            point.delete()
    assert gdb.parse_and_eval("$_exitcode") == 0
    with open("verdict.json", "w") as file:
        json.dump(verdict, file)


main()
