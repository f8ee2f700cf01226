"""The list of processes, the keys that change the target, and the target's memory."""
import re
from pathlib import Path

from support import build, line_of, process_state, wait_until
from support.live import descendants, running, tracer_of, unprivileged
from support.machine import need, needs
from support.screens import click, in_order, place_of, wait_selected


def search(screen, text):
    screen.press("/")
    screen.type(text)
    screen.press("Enter")


def start_bare(terminal, user, *refused, **options):
    launcher, *words = user.launcher(*refused)
    return terminal(*words, user.hotline, program=launcher, **options)


@needs("perf events")
def test_an_ordinary_user_starts_at_the_list(terminal):
    with unprivileged() as user:
        plain = user.share(build("server.c", "-O2", name="plain"))
        program = user.share(build("server.c"))
        with running(*user.launcher(), program, "pool") as server, \
                running(*user.launcher(), plain, "grow") as other:
            screen = start_bare(terminal, user)
            screen.wait_for("Choose a process")
            search(screen, f"{user.folder.name}/")
            screen.wait_for(in_order(rf"{server.pid} +0% .*iB +yes +\S*server pool",
                                     r"yes +├ \S*server pool", r"yes +└ \S*server pool"))
            screen.wait_for(rf"{other.pid} +\d+% .*iB +no +\S*plain grow")
            screen.press("t")
            screen.wait_gone("├")
            click(screen, *place_of(screen, "PID"))
            ids = sorted([server.pid, other.pid, *descendants(server.pid)])
            screen.wait_for(in_order("PID▲", *map(str, ids)))
            screen.press("o")
            screen.wait_for(in_order("Command▲", "plain"))
            wait_selected(screen, "plain grow")
            screen.press("Enter")
            screen.wait_for(rf"plain \({other.pid}\).*live[\s\S]* serve")
            assert tracer_of(other.pid) == 0
            screen.press("q")
            assert screen.wait_exit() == 0


def test_the_list_asks_before_it_uses_ptrace(terminal):
    with unprivileged() as user, \
            running(*user.launcher(), user.share(build("server.c")), "grow") as server:
        screen = start_bare(terminal, user, "perf_event_open")
        screen.wait_for("Choose a process")
        search(screen, f"{user.folder.name}/server")
        wait_selected(screen, str(server.pid))
        screen.press("Enter")
        screen.wait_for("Use ptrace")
        screen.press("Escape")
        screen.wait_gone("Use ptrace")
        assert tracer_of(server.pid) == 0
        screen.press("Enter")
        screen.wait_for("Use ptrace")
        screen.press("Enter")
        screen.wait_for(r"ptrace.*live[\s\S]* serve")
        screen.press("M")
        screen.wait_for("PERFMON")
        screen.press("q")
        assert screen.wait_exit() == 0
        wait_until(lambda: tracer_of(server.pid) == 0, "the tracer let go")


def test_a_failure_to_attach_leads_back_to_the_list(terminal):
    with unprivileged() as user, \
            running(*user.launcher(), user.share(build("server.c")), "grow") as server:
        screen = start_bare(terminal, user, "perf_event_open", "ptrace")
        screen.wait_for("Choose a process")
        search(screen, f"{user.folder.name}/server")
        wait_selected(screen, str(server.pid))
        screen.press("Enter")
        screen.wait_for("Use ptrace")
        screen.press("Enter")
        screen.wait_for(r"Cannot attach.*\n.*Start the container with --cap-add SYS_PTRACE")
        screen.press("Escape")
        screen.wait_for("PID +CPU")


def test_the_list_says_when_yama_forbids_attaching(terminal):
    need("namespaces", "mount")
    setting = ("mount -t tmpfs none /proc/sys/kernel; mkdir /proc/sys/kernel/yama; "
               'echo 1 >/proc/sys/kernel/yama/ptrace_scope; exec "$@"')
    with unprivileged() as user:
        screen = terminal("--mount", "sh", "-ec", setting, "sh", *user.launcher("perf_event_open"),
                          user.hotline, program="unshare")
        screen.wait_for(r"hotline -- COMMAND'[\s\S]*'sudo sysctl kernel.yama.ptrace_scope=0'"
                        r"[\s\S]*attaching is forbidden")


@needs("perf events")
def test_keys_change_the_target_and_take_in_its_children(terminal):
    with running(build("server.c"), "pool") as server:
        screen = terminal("--", "sleep", "600")
        command = int(screen.wait_for(r"sleep \((\d+)\).*live")[1])
        screen.press("P")
        screen.wait_for("PID +CPU")
        search(screen, str(server.pid))
        wait_selected(screen, rf"^ *{server.pid} .*server pool")
        screen.press("Enter")
        screen.wait_for("watching another process will end")
        assert process_state(command) == "S"
        screen.press("Enter")
        screen.wait_for(rf"server \({server.pid}\)[\s\S]*2 child processes are not sampled. +F ")
        assert not Path(f"/proc/{command}").exists()
        screen.press("F")
        assert "not sampled" not in screen.wait_for(r"\) and [\s\S]*% .* serve ").string


@needs("perf events")
def test_a_key_shows_where_memory_grows(terminal):
    screen = terminal("--", build("server.c"), "grow", size=(160, 50))
    pid = screen.wait_for(r"server \((\d+)\).*RSS .* ↑[\s\S]*Memory is growing by .* M shows")[1]

    def resident():
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256

    least = resident()
    screen.wait_until(lambda shown: least <= float(re.search(r"RSS ([\d.]+) MiB", shown)[1])
                      <= resident() + 1, "the size that /proc gives")
    screen.press("M")
    screen.wait_for(rf"\({pid}\) +page-faults[\s\S]*Self.*\n \+ +(9\d|100)\.\d+% .*"
                    rf"server.c:{line_of('server.c', 'GROWS')} ")
    screen.press("M")
    screen.wait_for(r"(cpu-clock|cycles)[\s\S]*Self.*\n.* serve")


def test_a_refusal_leads_with_the_cure_and_wraps_at_words(terminal):
    with unprivileged() as user, \
            running(*user.launcher(), user.share(build("server.c")), "grow") as server:
        launcher, *words = user.launcher("perf_event_open")
        screen = terminal(*words, user.hotline, "-p", server.pid, program=launcher, size=(50, 24))
        assert screen.wait_exit() == 1
        shown = screen.wait_for(r"^hotline: add --sampler ptrace[\s\S]*container\)").string
    assert {"perf_event_open:", "briefly", "threads;", "seccomp", "PERFMON"} <= set(shown.split())
    assert max(map(len, shown.splitlines())) < 50
