"""make install, make deb and make demo, and the manual page and completions that they bring."""
import os
import re
import shutil
from pathlib import Path

import pytest

from support import HOTLINE, ROOT, build, hotline, run
from support.live import unprivileged
from support.machine import needs

MANUAL = HOTLINE.parent / "manual"


def make(*arguments):
    """Runs make on the build that is under test, which it must not rebuild."""
    folder = os.path.relpath(HOTLINE.parent, ROOT)
    built = [f"--old-file={folder}/{name}" for name in ("hotline", "write_manual")]
    return run("make", "-C", ROOT, f"BUILD={folder}", *built, *arguments,
               env={**os.environ, "MAKEFLAGS": ""})


def documented_options():
    """{subcommand: its long options}, as --help gives them."""
    listed = hotline("--help").stdout.split("Subcommands:\n")[1].split("\n\n")[0]
    option = re.compile(r"^  (?:-\w,|   ) (--[\w-]+)", re.M)
    return {name: set(option.findall(hotline(name, "--help").stdout))
            for name in re.findall(r"^  (\w+)", listed, re.M)}


def test_install_and_uninstall(tmp_path):
    places = [f"DESTDIR={tmp_path}/a root", "PREFIX=/opt/hot"]
    make("install", *places)
    prefix = tmp_path / "a root/opt/hot"
    assert run(prefix / "bin/hotline", "--version").stdout == hotline("--version").stdout
    for name in ("man/man1/hotline.1", "bash-completion/completions/hotline", "doc/hotline/LICENSE",
                 "zsh/site-functions/_hotline", "fish/vendor_completions.d/hotline.fish",
                 "hotline/themes/default"):
        assert (prefix / "share" / name).stat().st_size > 0
    make("uninstall", *places)
    assert [path for path in prefix.rglob("*") if "hotline" in str(path.relative_to(prefix))] == []


def test_the_package_holds_a_working_program(tmp_path):
    make("install", f"DESTDIR={tmp_path}/deb/debian/hotline", "PREFIX=/usr")
    run(ROOT / "tools/make_deb.sh", tmp_path / "deb", "1.2.3",
        env={**os.environ, "DPKG_DEB_COMPRESSOR_TYPE": "none"})
    [package] = tmp_path.glob("hotline_1.2.3_*.deb")
    assert "libdw1" in run("dpkg-deb", "-f", package, "Depends").stdout
    run("dpkg-deb", "-x", package, "root")
    report = run("root/usr/bin/hotline", "top", "--", build(ROOT / "examples/shop.c"), 0.3).stdout
    assert "bucket" in report


def test_the_man_page_is_valid_and_has_every_option():
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", MANUAL / "hotline.1")
    assert page.stderr == ""
    for name, options in documented_options().items():
        section = re.search(rf"^hotline {name}\n((?: .*\n|\n)*)", page.stdout, re.M)[1]
        assert options <= set(re.findall(r"--[\w-]+", section))
    assert re.search(r"\bf +Freeze", page.stdout)


def bash_offers(line):
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_hotline hotline "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    done = run("bash", "-c", script, "-", MANUAL / "hotline.bash",
               *line.replace("=", " = ").split(" "))
    return set(done.stdout.split())


def fish_offers(line):
    done = run("fish", "-N", "-c", "source $argv[1]; complete -C $argv[2]",
               MANUAL / "hotline.fish", line)
    return {offer.split("\t")[0] for offer in done.stdout.splitlines()}


@pytest.mark.parametrize("offers", [bash_offers, fish_offers])
def test_completions(offers):
    Path("mine.data").touch()
    for name, options in documented_options().items():
        assert offers(f"hotline {name} --") == options | {"--help"}
    assert offers("hotline rep") == {"report"}
    assert offers("hotline --sampler p") == {"perf", "ptrace"}
    assert offers("hotline record -e cpu-cl") == {"cpu-clock"}
    assert offers("hotline report -i mi") == {"mine.data"}
    assert offers("hotline report -s src") == {"srcline", "srcfile"}
    assert offers("hotline report --theme m") >= {"mono", "mine.data"}
    for name in ("annotate", "diff"):
        assert offers(f"hotline {name} --format ") == {"text", "json"}
    assert "uname" in offers("hotline record -- unam")
    assert {offer.split("=")[-1] for offer in offers("hotline report --format=j")} == {"json"}


def test_zsh_completions(terminal):
    Path("functions").mkdir()
    shutil.copy(MANUAL / "hotline.zsh", "functions/_hotline")
    Path(".zshrc").write_text("fpath=(~/functions $fpath); PS1='> '\n"
                              "autoload compinit; compinit -uD\n")
    screen = terminal("-c", "zsh -d; :", program="sh")
    screen.wait_for("^>")
    screen.type("hotline reco\t--sampl\tpt\t-- uname\t")
    screen.wait_for("^> hotline record --sampler=ptrace -- uname")
    screen.press("C-u")
    screen.type("hotline --theme colorb\t")
    screen.wait_for("^> hotline --theme colorblind")
    screen.press("C-u", "C-d")
    screen.wait_exit()


def test_the_demo_invites_the_user_and_opens_the_browser(terminal):
    screen = terminal(HOTLINE, build(ROOT / "examples/shop.c"), program=ROOT / "tools/demo.sh")
    screen.wait_for("Press Enter, p, Enter")
    screen.press("Enter")
    screen.wait_for(r"bucket.*inlined")
    screen.press("q", "q")
    assert screen.wait_exit() == 0


@needs("debug registers")
@pytest.mark.parametrize("steps", [
    [("O", r"lookup +in \w*strcmp")],
    [("uO", r"Mostly\n.*% +print_label +lock"), ("8", r"packer ×3")],
    [("/lookup\rp", r"\[x\] key"), ("jb", r"key in lookup[\s\S]*apples, red, by the kilo")],
    [("/serve_queue\rD", r"p50 "), ("A", r"Slowest .*\n.* ms .*from main")],
], ids=["own code", "waits", "by value", "calls"])
def test_the_example_answers_the_demos_questions_without_root(terminal, steps):
    with unprivileged() as user:
        launcher, *words = user.launcher("perf_event_open")
        shop = user.share(build(ROOT / "examples/shop.c"))
        screen = terminal(*words, user.hotline, "--", shop, 600, 600, program=launcher)
        screen.wait_for(r"(?=[\s\S]*bucket \(inlined)(?=[\s\S]* lookup )[\s\S]* checkout ")
        for keys, shown in steps:
            screen.type(keys)
            screen.wait_for(shown)
        screen.press("C-c")
        assert screen.wait_exit() == 0
