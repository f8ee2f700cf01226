"""Themes and settings files, through `hotline config` and coloured output."""
import re
from pathlib import Path

import pytest

from support import ROOT, hotline

THEMES = ["default", "dark", "light", "classic", "colorblind", "mono"]
CLEAN = """[colors]
top = brightred, #102030, bold
addr = color200, default
[options]
percent-limit = 2
[report]
sort = sym,dso
[source]
directory = /src/my project
[keys]
freeze = F, Ctrl-F
"""


def save(text, name=".config/hotline/config"):
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def parse(text):
    """{(section, name): value}"""
    found, section = {}, None
    for line in text.splitlines():
        if header := re.fullmatch(r"\[(\w+)\]", line):
            section = header[1]
        elif setting := re.match(r"([\w-]+) *= *(.*?)( +# .*)?$", line):
            found[section, setting[1]] = setting[2]
    return found


def settings(*arguments):
    done = hotline("config", *arguments)
    assert done.stderr == ""
    return parse(done.stdout)


def test_settings_are_printed_as_a_file_that_gives_the_same():
    save(CLEAN)
    found = settings()
    assert parse(CLEAN.replace("/src/my project", '"/src/my project"')).items() <= found.items()
    printed = hotline("config").stdout
    save(printed)
    assert (hotline("config").stdout, hotline("config").stderr) == (printed, "")


@pytest.mark.parametrize("variant", [
    CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), "\ufeff" + CLEAN, CLEAN.rstrip(),
    CLEAN.encode("utf-16"), b"; caf\xe9\n" + CLEAN.encode(),
    CLEAN.replace(" = ", "=").replace(", ", ","), CLEAN.replace(" = ", "\t=\xa0 "),
    CLEAN.replace("\n", "  # note\n\n  ; more\n\t"), re.sub(r"= (.*)", r'= "\1"', CLEAN),
    re.sub(r"= (.*)", "= \u201c\\1\u201d", CLEAN),
    re.sub(r"(?m)^[^=\n]*|bright.*", lambda match: match[0].upper(), CLEAN),
    CLEAN.replace("[colors]", "[ colours ]").replace("brightred", "bright red"),
    CLEAN.replace("percent-limit", "percent_limit")])
def test_files_as_people_save_them(variant):
    save(CLEAN)
    wanted = settings()
    save(variant)
    assert settings() == wanted


def test_later_wins(monkeypatch):
    save("[tui]\nreport = on\nnonsense here\n[colors]\n\ttop = blue, white\n"
         "\tcode = cyan, default\n\tmedium = green, lightgray\n"
         "[annotate]\nhide_src_code = true\n", ".perfconfig")
    save("[colors]\ntop = yellow, black\ncode = red, black\n", "elsewhere/hotline/config")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path("elsewhere").resolve()))
    save("code = white, blue\n", "elsewhere/hotline/themes/mine")
    found = settings("--theme", "mine")
    assert [found["colors", name] for name in ("medium", "top", "code")] == [
        "green, lightgray", "yellow, black", "white, blue"]
    assert ("annotate", "hide-src-code") not in found

    save("[colors]\ntop = yellow, black\n[options]\ntheme = dark\n", "elsewhere/hotline/config")
    assert settings() == {**settings("--theme", "dark"), ("colors", "top"): "yellow, black"}


def test_a_mistake_costs_only_its_line():
    path = save("[colors]\ntpo = red\ntop = rde, blue\naddr = #12345\ncode = color256\nroot = red\n"
                "what is this\n[optoins]\nx = 1\n[options]\npercent-limt = 3\n[keys]\nfreez = F\n")
    done = hotline("config")
    for line, words in [(2, "did you mean top"), (3, "did you mean red"), (4, "six hex digits"),
                        (5, "color255"), (7, "NAME = VALUE"), (8, "did you mean options"),
                        (11, "did you mean percent-limit"), (13, "did you mean freeze")]:
        assert re.search(rf"{path}:{line}: .*{words}", done.stderr), done.stderr
    assert len(done.stderr.splitlines()) == 8
    assert parse(done.stdout)["colors", "root"] == "red, inherit"
    save(done.stdout)
    assert hotline("config").stderr == ""


def test_bad_themes():
    assert "did you mean dark" in hotline("config", "--theme", "drak", status=1).stderr
    assert "regular file" in hotline("config", "--theme", "/dev/zero", status=1).stderr
    save("\033[2J = red\n" * 1000, "noisy")
    messages = hotline("config", "--theme", "./noisy").stderr
    assert "\033" not in messages and len(messages.splitlines()) == 51


def test_each_theme_is_its_file_and_names_every_set():
    assert hotline("config", "--themes").stdout.split() == THEMES
    assert sorted(path.name for path in (ROOT / "themes").iterdir()) == sorted(THEMES)
    for name in THEMES:
        path = ROOT / "themes" / name
        found = settings("--theme", name)
        assert settings("--theme", path) == found
        assert parse(path.read_text()).keys() == {key for key in found if key[0] == "colors"}


@pytest.mark.parametrize("environment, sequence", [
    ({"TERM": "xterm", "COLORTERM": "truecolor"}, "4;38;2;255;0;0m"),
    ({"TERM": "xterm-256color"}, "4;38;5;196m"), ({"TERM": "xterm"}, "4;91m")])
def test_text_follows_the_theme_and_default_options(monkeypatch, environment, sequence):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    save("app;main;hot 99\napp;main;cold 1\n", "stacks")
    save("[colors]\ntop = #f00, underline\n[report]\ncolor = always\npercent-limit = 5\n")
    text = hotline("report", "stacks", "-g", "none").stdout
    assert re.search(rf"\033\[{sequence} *99\.0", text) and "cold" not in text
    text = hotline("report", "stacks", "--color", "never", "--percent-limit", "0").stdout
    assert "\033" not in text and "cold" in text
