"""Finding probe points in Debian's vmlinux."""
import subprocess
from pathlib import Path

from measure import ROOT, Command, Setting, compare, table


def find_vmlinux(setting: Setting) -> Path:
    folder = setting.build / "kernel"
    if not (folder / "vmlinux").exists():
        subprocess.run([ROOT / "tools/fetch_kernel.sh", "vmlinux", folder], check=True,
                       stdout=subprocess.DEVNULL)
    return folder / "vmlinux"


def probes(setting: Setting) -> None:
    table("Probes", "work", "hotline", "perf", "ratio", "target")
    for point, ratio in (("fdget_pos", 2), ("fs/read_write.c:460", 5)):
        common: Command = ["probe", "-k", find_vmlinux(setting), "-D", point]
        compare(setting, f"`probe -k vmlinux -D {point}`", common, ["perf", *common], ratio)
