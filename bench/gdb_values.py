"""Runs inside gdb, for against_gdb.py: stops once at each of some addresses, and writes down the
variables there, in the forms that hotline's JSON has. The job and the answer are JSON files."""
import json
import os
from typing import Any, Iterator

import gdb  # type: ignore

ELEMENTS, STRING_BYTES, LEVELS, NESTING = 16, 256, 2, 3
RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)
FUNCTION_NAMES = ("__func__", "__PRETTY_FUNCTION__")
RUST_TEXTS = ("&str", "&mut str", "alloc::boxed::Box<str")
RUST_SLICES = ("&[", "&mut [", "alloc::boxed::Box<[")


def text(address: int, length: int, ends_at_nul: bool = False) -> str:
    data = b""
    while len(data) < min(length, STRING_BYTES):
        byte = bytes(gdb.selected_inferior().read_memory(address + len(data), 1))
        if ends_at_nul and byte == b"\0":
            break
        data += byte
    return data.decode("latin-1")


def number(value: Any) -> int:
    while value.type.strip_typedefs().code in RECORDS:
        value = value[value.type.strip_typedefs().fields()[0]]
    return int(value)


def counted(first: Any, count: int, room: int, depth: tuple[int, int], is_text: bool) -> Any:
    if not 0 <= count <= min(room, (1 << 44) // max(first.type.target().sizeof, 1)):
        return None  # no debugger can show it either
    if is_text:
        return {"$text": text(int(first), count)}
    return [convert(first[i], (depth[0], depth[1] + 1)) for i in range(min(count, ELEMENTS))]


def members(value: Any) -> Iterator[tuple[str, Any]]:
    fields = [field for field in value.type.strip_typedefs().fields() if hasattr(field, "bitpos")]
    for field in sorted(fields, key=lambda field: field.is_base_class or not field.name):
        if field.is_base_class or not field.name:
            yield from members(value[field])
        elif not field.name.startswith("_vptr"):
            yield field.name, value[field]


def record(value: Any, depth: tuple[int, int], is_rust: bool) -> Any:
    parts: dict[str, Any] = {}
    for name, member in members(value) if depth[0] < LEVELS else ():
        name = name[2:] if is_rust and name[2:].isdigit() else name
        parts.setdefault(name, convert(member, (depth[0] + 1, depth[1] + 1)))
    return parts if depth[0] < LEVELS else None


def rust_value(value: Any, name: str, depth: tuple[int, int]) -> Any:
    if name.startswith(RUST_TEXTS + RUST_SLICES):
        return counted(value["data_ptr"], int(value["length"]), 1 << 60, depth,
                       name.startswith(RUST_TEXTS))
    if name == "alloc::string::String" or name.startswith("alloc::vec::Vec<"):
        vector = value["vec"] if name.endswith("String") else value
        buffer = dict(members(vector["buf"])).get("inner", vector["buf"])
        first = gdb.Value(number(buffer["ptr"])).cast(vector.type.template_argument(0).pointer())
        return counted(first, int(vector["len"]), number(buffer["cap"]), depth, vector is not value)
    if name.startswith(("alloc::rc::Rc<", "alloc::sync::Arc<")) and value.type.sizeof == 8:
        return convert(value["ptr"]["pointer"]["value" if "::rc::" in name[:12] else "data"], depth)
    if not value.type.dynamic and not any(field.artificial for field in value.type.fields()):
        return record(value, depth, True)
    variant = [field for field in value.type.fields() if not field.artificial][0]
    parts = list(members(value[variant]))
    if not parts:
        return {"$text": variant.name}
    alone = len(parts) == 1 and parts[0][0] == "__0"
    content = parts[0][1] if alone else value[variant]
    return {variant.name: convert(content, (depth[0], depth[1] + 1))}


def cpp_value(value: Any, name: str, depth: tuple[int, int]) -> Any:
    if name.startswith("std::__cxx11::basic_string<char,"):
        first = value["_M_dataplus"]["_M_p"]
        return counted(first, int(value["_M_string_length"]), 1 << 60, depth, True)
    if name.startswith("std::basic_string_view<char,"):
        return counted(value["_M_str"], int(value["_M_len"]), 1 << 60, depth, True)
    if name.startswith("std::vector<bool,"):
        return None
    if name.startswith("std::vector<"):
        start, end, last = (value["_M_impl"][f"_M_{part}"]
                            for part in ("start", "finish", "end_of_storage"))
        return counted(start, int(end - start), int(last - start), depth, False)
    if name.startswith("std::initializer_list<"):
        return counted(value["_M_array"], int(value["_M_len"]), 1 << 60, depth, False)
    if name.startswith("std::array<"):
        return convert(value["_M_elems"], depth)
    if name.startswith("std::shared_ptr<"):
        return convert(value["_M_ptr"].dereference(), depth)
    if name.startswith("std::unique_ptr<") and value.address:
        held = value.address.cast(value.type.template_argument(0).pointer().pointer())
        return convert(held.dereference().dereference(), depth)
    return record(value, depth, False)


def convert_record(value: Any, depth: tuple[int, int]) -> Any:
    kind = value.type.strip_typedefs().unqualified()
    name, language = kind.name or "", gdb.selected_frame().language()
    fields = [field.name for field in kind.fields()]
    if language == "go" and fields == ["str", "len"] and name != "runtime.stringStruct":
        return counted(value["str"], int(value["len"]), 1 << 60, depth, True)
    if language == "go" and fields == ["array", "len", "cap"] and name != "runtime.slice":
        room = 1 << 60 if not value.address else int(value["cap"])
        return counted(value["array"], int(value["len"]), room, depth, False)
    if language == "rust":
        return rust_value(value, name, depth)
    return cpp_value(value, name if name.endswith(">") and ">::" not in name else "", depth)


def is_char(kind: Any) -> bool:
    kind = kind.strip_typedefs()
    return bool(kind.name == "char" and kind.sizeof == 1)


def convert_or_fail(value: Any, depth: tuple[int, int]) -> Any:
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return convert(value.referenced_value(), depth)
    if kind.code in RECORDS:
        return convert_record(value, depth) if depth[1] < NESTING else None
    if kind.code == gdb.TYPE_CODE_ARRAY:
        low, high = kind.range()
        if is_char(kind.target()):
            data = bytes(int(value[i]) & 255 for i in range(min(high + 1, STRING_BYTES)))
            return {"$text": data.split(b"\0")[0].decode("latin-1")} if high > 0 else None
        indexes = range(low, min(high + 1, low + ELEMENTS)) if depth[1] < NESTING else ()
        return [convert(value[i], (depth[0], depth[1] + 1)) for i in indexes] or None
    spelled = value.format_string(raw=True, max_elements=1)
    if value.is_optimized_out or "<synthetic pointer>" in spelled or not kind.sizeof:
        return None
    if kind.code == gdb.TYPE_CODE_PTR and is_char(kind.target()) and not depth[0]:
        return {"$text": text(int(value), STRING_BYTES, True)}
    if kind.code == gdb.TYPE_CODE_FLT:
        return repr(float(value))
    if kind.code == gdb.TYPE_CODE_PTR:
        return int(value) % (1 << 64)
    return int(value) if kind.code in INTEGERS else None


def convert(value: Any, depth: tuple[int, int]) -> Any:
    """None for what gdb cannot show. `depth` counts the records around it, and all containers."""
    try:
        return convert_or_fail(value, depth)
    except (gdb.error, OverflowError, TypeError):
        return None


def describe(symbol: Any, frame: Any) -> Any:
    try:
        value = symbol.value(frame)
        return convert(value.dereference() if symbol.name.startswith("&") else value, (0, 0))
    except gdb.error:
        return None


def variables_here() -> list[dict[str, Any]]:
    """Of each function at the address, the innermost first."""
    frame, functions = gdb.selected_frame(), []
    block = gdb.block_for_pc(frame.pc())
    # In an inlined function's frame, gdb works out an entry value with the registers of the host,
    # where it needs those of the host's caller, and so shows a wrong one.
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    seen: dict[str, Any] = {}
    while block and not block.is_static and not block.is_global:
        for symbol in block:
            if (symbol.is_argument or symbol.is_variable) and symbol.name not in FUNCTION_NAMES:
                seen.setdefault(symbol.name.lstrip("&"), describe(symbol, frame))
        if block.function:
            functions.append({"function": block.function.name, "values": seen})
            seen = {}
        block = block.superblock
    return functions


def entry_point() -> int:
    return int(gdb.execute("info files", to_string=True).split("Entry point: ")[1].split()[0], 16)


def main() -> None:
    with open(os.environ["JOB"]) as file:
        job = json.load(file)
    for setting in ("pagination off", "confirm off", "print frame-arguments none",
                    "breakpoint always-inserted on", f"exec-wrapper {job['wrapper']}"):
        gdb.execute(f"set {setting}")
    gdb.execute("handle SIGURG nostop noprint pass")
    linked = entry_point()
    gdb.execute(f"starti {job['arguments']} <>/dev/null >&0 2>&0")  # as subprocess.DEVNULL is
    bias = entry_point() - linked
    waiting = {address + bias: gdb.Breakpoint(f"*{address + bias}", internal=True)
               for address in job["addresses"]}
    found = {}
    while waiting:
        try:
            gdb.execute("continue", to_string=True)
            address = gdb.selected_frame().pc()
        except gdb.error:  # it has ended
            break
        if address in waiting:
            waiting.pop(address).delete()
            found[address - bias] = variables_here() if job["reads"] else []
    with open(job["answer"], "w") as file:
        json.dump(found, file)


main()
