"""Elapsed time on a real server, against what the server says of itself."""
import subprocess
from pathlib import Path

import pytest

from support import hotline_folded, run, started, wait_until
from support.live import unprivileged
from support.machine import needs

CLIENTS = 5
BACKENDS = "from pg_stat_activity where application_name = 'pgbench'"


@pytest.fixture
def postgres():
    """Makes the words that run a client of a new server, which listens only on its own socket."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with unprivileged() as user:
        run(*user.launcher(), programs / "initdb", "--no-sync", "--no-locale", "-U", "shop", "data")
        with started(*user.launcher(), programs / "postgres", "-D", "data", "-k", user.folder, "-c",
                     "listen_addresses=", "-p", 5432, stderr=subprocess.DEVNULL) as server:
            def client(name, *words):
                return [programs / name, "-h", user.folder, "-p", 5432, "-U", "shop", *words]

            try:
                wait_until(lambda: not run(*client("pg_isready"), status=None).returncode,
                           "the server start")
                yield client
            finally:
                server.send_signal(3)  # its quickest way to end with all of its children
                server.wait(60)


@needs("root")
def test_lock_waits_agree_with_pg_stat_activity(postgres):
    psql = postgres("psql", "-XAt", "postgres")
    run(*postgres("pgbench", "-i", "postgres"))
    with started(*postgres("pgbench", "-c", CLIENTS, "-T", 120, "postgres"),
                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        def backends():
            pids = run(*psql, "-c", f"select pid {BACKENDS}").stdout.split()
            return len(pids) == CLIENTS and pids

        pids = wait_until(backends, "the clients connect")
        Path("poll.sql").write_text(
            f"select count(*) filter (where wait_event_type = 'Lock') {BACKENDS} \\watch 0.01\n")
        with open("polls", "w") as polls, started(*psql, "-f", "poll.sql", stdout=polls):
            stacks = hotline_folded("top", "-e", "wall-clock", "--duration", 3, "-p",
                                    ",".join(pids))
    counts = [int(word) for word in Path("polls").read_text().split()]
    expected = sum(counts) / len(counts) / CLIENTS
    assert len(counts) > 30 and expected > 0.2
    locked = sum(period for stack, period in stacks.items() if "ProcSleep" in stack)
    assert locked / sum(stacks.values()) == pytest.approx(expected, abs=0.1)
