"""The disassembler against objdump, over whole C libraries."""
import random
import re
from collections import namedtuple
from pathlib import Path

import pytest

from support import HOTLINE, run
from support.machine import needs

Decoded = namedtuple("Decoded", "flow target data text")


def decode(arch, path, address=0, syntax="att"):
    output = run(HOTLINE.parent / "tests/tools/disassemble", arch, syntax, f"{address:x}", path)
    rows = (line.split("\t") for line in output.stdout.splitlines())
    return {address: Decoded(*rest) for address, *rest in rows}


def both(arch, library, tools=""):
    """objdump's text and our decoding of a library's .text, each by address."""
    listing = run(f"{tools}objdump", "-dwz", "--no-show-raw-insn", "-j.text", library).stdout
    expected = dict(re.findall(r"^ *([0-9a-f]+):\t(.*)$", listing, re.M))
    run(f"{tools}objcopy", "-Obinary", "-j.text", library, "code")
    return expected, decode(arch, "code", int(next(iter(expected)), 16))


def decode_bytes(arch, code, syntax="att"):
    Path("code").write_bytes(code)
    return decode(arch, "code", syntax=syntax)


@needs("x86-64")
def test_all_of_libc_decodes_as_objdump_has_it():
    expected, ours = both("x86-64", run("gcc", "-print-file-name=libc.so.6").stdout.strip())
    assert len(expected) > 100_000 and ours.keys() == expected.keys()
    direct = re.compile(r"(?:bnd |addr32 )?(call|jmp|j\w+|xbegin|loop\w*) +([0-9a-f]+) <")
    for address, text in expected.items():
        decoded, jump = ours[address], direct.match(text)
        assert decoded.flow != "invalid", (address, text)
        assert decoded.target == (jump[2] if jump else ""), (address, text)
        if jump:
            assert decoded.flow == {"call": "call", "jmp": "jump"}.get(jump[1], "branch")
        assert (decoded.flow == "return") == text.startswith(("ret", "repz ret")), (address, text)
        if "(%rip)" in text:
            assert decoded.data == re.search(r"# ([0-9a-f]+)", text)[1], (address, text)


def test_all_of_aarch64_libc_decodes_as_objdump_has_it():
    library = run("aarch64-linux-gnu-gcc", "-print-file-name=libc.so.6").stdout.strip()
    expected, ours = both("aarch64", library, "aarch64-linux-gnu-")
    assert len(expected) > 100_000 and ours.keys() == expected.keys()
    direct = re.compile(r"(b|bl|b\.\w+|[ct]bn?z)\t(?:.* )?([0-9a-f]+) <")
    for address, text in expected.items():
        decoded, jump = ours[address], direct.match(text)
        assert decoded.target == (jump[2] if jump else ""), (address, text)
        assert (decoded.flow == "return") == text.startswith("ret"), (address, text)
        if text.startswith(("cas", "swp", "ldadd", "ldset", "ldclr", "bti")):
            assert decoded.text == text.replace("\t", " ")
    # What is left is SVE and memory tagging, which capstone 4 predates.
    assert sum(each.flow == "invalid" for each in ours.values()) < len(ours) / 500


@pytest.mark.parametrize("syntax, texts", [
    ("att", ["imul $0x1f,%eax,%eax", "kmovd %k0,%eax", "vpcmpeqb 0x20(%rdi),%ymm16,%k0"]),
    ("intel", ["imul eax,eax,0x1f", "kmovd eax,k0", "vpcmpeqb k0,ymm16,ymmword ptr [rdi+0x20]"]),
])
def test_both_decoders_write_one_syntax(syntax, texts):
    code = bytes.fromhex("6bc01f" "c5fb93c0" "62f17d20744701")
    assert [each.text for each in decode_bytes("x86-64", code, syntax).values()] == texts


def test_an_undecodable_byte_does_not_derail_what_follows():
    decoded = decode_bytes("x86-64", bytes.fromhex("90" "06" "4889e5" "c3" "e8"))
    assert [(address, each.text) for address, each in decoded.items()] == [
        ("0", "nop"), ("1", ".byte 0x06"), ("2", "mov %rsp,%rbp"), ("5", "ret"),
        ("6", ".byte 0xe8")]


@pytest.mark.parametrize("arch", ["x86-64", "i386", "aarch64"])
@pytest.mark.parametrize("syntax", ["att", "intel"])
def test_random_bytes_decode_to_the_end(arch, syntax):
    decoded = decode_bytes(arch, random.Random(8).randbytes(60_001), syntax)
    assert int(list(decoded)[-1], 16) > 60_001 - 16
    assert all(each.text.isascii() and each.text.isprintable() and each.text
               for each in decoded.values())
