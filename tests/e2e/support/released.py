"""Release 0.1, built from this repository's history."""
import os

from support import ROOT, cached, run
from support.machine import fact, need

RELEASE = "270a080"


@fact("release 0.1")
def in_history():
    if run("git", "-C", ROOT, "cat-file", "-e", RELEASE, status=None).returncode:
        return f"this checkout's history lacks commit {RELEASE}"


def released_tree():
    """Its checkout, with build/hotline in it."""
    def make(folder):
        folder.mkdir(exist_ok=True)
        archive = run("git", "-C", ROOT, "archive", RELEASE, text=False).stdout
        run("tar", "-x", "-C", folder, input=archive, text=False)
        run("make", "-C", folder, f"-j{os.cpu_count()}", "CFLAGS=-O0", timeout=600,
            env={"PATH": os.environ["PATH"]})

    need("release 0.1")
    return cached("checkout", RELEASE, make)


def released(*arguments, **options):
    return run(released_tree() / "build/hotline", *arguments, **options)
