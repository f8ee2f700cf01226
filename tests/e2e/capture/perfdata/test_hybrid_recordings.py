"""A hybrid CPU's recording has an event for each kind of core."""
import pytest

from support import hotline, hotline_folded, hotline_json
from support.perfdata import IDENTIFIER, USUAL, Event, Recording
from support.screens import open_loaded


def hybrid(small="cpu_atom/cycles/P", big="cpu_core/cycles/P"):
    """5 samples of `little` on the first kind, 400 of `large` on the second, and 3 lost there."""
    made = Recording(*(Event(name, type=0, config=pmu << 32, ids=(pmu,),
                             sample_type=USUAL | IDENTIFIER)
                       for name, pmu in ((small, 10), (big, 4))))
    made.comm("little", pid=1).comm("large", pid=2).lost_samples(3, event=1)
    for event, count in enumerate((5, 400)):
        for _ in range(count):
            made.sample(0x1000, period=10, event=event, pid=event + 1)
    return made.write()


def by_command(*options):
    return {stack[0]: period for stack, period in hotline_folded("report", *options).items()}


@pytest.mark.parametrize("names", [
    (), ("cpu_atom/cycles:ppp/", "cpu_core/cycles:ppp/"), ("cycles", "cycles"),
    ("cycles:P", "cycles:P"), ("armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/")])
def test_the_kinds_of_core_are_shown_together(names):
    hybrid(*names)
    assert by_command() == {"little": 50, "large": 4000}
    assert by_command("-e", 2) == {"large": 4000}


def test_each_kind_keeps_its_name_and_its_figures(terminal):
    hybrid()
    assert by_command("-e", "cpu_atom/cycles/") == by_command("-e", "cpu_atom/cycles/P") == {
        "little": 50}
    assert by_command("-e", "cycles") == by_command()
    report = hotline_json("report")
    assert [(each["name"], each["samples"], each["lost"]) for each in report["events"]] == [
        ("cpu_atom/cycles/", 5, 0), ("cpu_core/cycles/", 400, 3)]
    assert report["combined"] == {"name": "cycles", "samples": 405, "period": 4050, "lost": 3}
    script = hotline("report", "--format", "script").stdout
    assert (script.count("cpu_atom/cycles/"), script.count("cpu_core/cycles/")) == (5, 400)
    assert "of which 5 samples of cpu_atom/cycles/" in hotline("report").stdout
    open_loaded(terminal, "report").wait_for(" cycles .* 405 samples")


def test_different_events_stay_apart():
    made = Recording(Event("cpu_atom/cycles/", type=0, config=10 << 32, ids=(1,),
                           sample_type=USUAL | IDENTIFIER),
                     Event("cpu_core/instructions/", type=0, config=4 << 32 | 1, ids=(2,),
                           sample_type=USUAL | IDENTIFIER))
    made.comm("a").sample(0x1000, period=7).sample(0x1000, period=9, event=1).write()
    assert by_command() == {"a": 7}
