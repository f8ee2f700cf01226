"""Running hotline, and building the programs that it is tested on."""
import fcntl
import hashlib
import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
HOTLINE = Path(os.environ.get("HOTLINE", ROOT / "build/hotline"))
PROGRAMS = ROOT / "tests/programs"
CACHE = ROOT / "build/test-cache"
SANITIZER_STATUS = 99
TIMEOUT = 120
# For perf. An ordinary user may lock too little memory for them.
LARGE_RINGS = ["-m", "8M"] if os.geteuid() == 0 else []


def run(*command, status=0, **options):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    if options.setdefault("text", True):
        options.setdefault("errors", "replace")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    options.setdefault("timeout", TIMEOUT)
    done = subprocess.run([str(word) for word in command], **options)
    assert done.returncode != SANITIZER_STATUS, done.stderr
    assert status is None or done.returncode == status, (command, done.returncode, done.stderr)
    return done


def hotline(*arguments, **options):
    return run(HOTLINE, *arguments, **options)


def hotline_json(subcommand, *arguments, **options):
    return json.loads(hotline(subcommand, "--format", "json", *arguments, **options).stdout)


def parse_folded(text):
    """{(comm, root, ..., leaf): period}"""
    lines = [line.rsplit(" ", 1) for line in text.splitlines()]
    stacks = {tuple(stack.split(";")): int(period) for stack, period in lines}
    assert len(stacks) == len(lines), "equal stacks must be merged"
    return stacks


def hotline_folded(subcommand, *arguments, **options):
    return parse_folded(hotline(subcommand, "--format", "folded", *arguments, **options).stdout)


def shares(report, key="symbol", column="self"):
    """{row's key: fraction of the first event's period}, from a JSON report."""
    found = {}
    for row in report["rows"]:
        found[row[key]] = found.get(row[key], 0) + row[column] / report["events"][0]["period"]
    return found


def wait_until(condition, what, timeout=60):
    """Polls until `condition()` is true and returns its value. `what` is text, or makes it."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never saw {what() if callable(what) else what}"
        time.sleep(0.02)
    return value


@contextmanager
def started(*command, **options):
    """A background process that is killed on the way out."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def process_state(pid):
    """The letter that ps shows, or None once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def cached(name, key, make):
    """The file `name`, made by `make(path)` once for each `key`. Callers must not change it."""
    folder = CACHE / hashlib.sha256(repr((name, key)).encode()).hexdigest()[:16]
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            make(folder / name)
            (folder / ".done").touch()
    return folder / name


def build(source, flags="-O2 -g", compiler=None, name=None):
    """Compiles a file of tests/programs, or one at an absolute path. See cached()."""
    source = PROGRAMS / source
    compiler = compiler or {".c": "gcc", ".cpp": "g++", ".rs": "rustc"}[source.suffix]
    inputs = [(path, path.stat().st_mtime_ns, path.read_bytes())
              for path in [source, *sorted(source.parent.glob("*.h"))]]
    return cached(name or source.stem, (inputs, compiler, flags),
                  lambda path: run(compiler, source, *flags.split(), "-o", path, cwd=path.parent))


def line_of(source, marker):
    """The number of the one line of a test program that contains `marker`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if marker in line]
    return number


def perf_recorder():
    """The start of a command that records with perf, as far as this user may."""
    from support.machine import FACTS, need  # which needs this module
    need("perf events")
    own_part = ["--all-user", "--user-callchains"] if FACTS["samples of the kernel"]() else []
    return ["perf", "record", "-q", "--no-bpf-event", *own_part]


def perf_record(path, *arguments):
    """Records with perf: `arguments` are its options and then the command."""
    event = [] if "-e" in arguments else ["-e", "cpu-clock"]
    run(*perf_recorder(), "-N", *event, "-o", path, *arguments)
    return path


def recording(program, *arguments, options="-F 2000 -g"):
    """perf's recording of a program from build(). See cached()."""
    return cached("perf.data", (program, arguments, options),
                  lambda path: perf_record(path, *options.split(), "--", program, *arguments))
