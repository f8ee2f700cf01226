"""The manual says what the program does."""
import re

import pytest

from support import HOTLINE, ROOT, hotline


@pytest.mark.parametrize("name", ["keys.md", "options.md"])
def test_the_generated_tables_are_current(name):
    assert (ROOT / "docs" / name).read_text() == (HOTLINE.parent / "manual" / name).read_text(), \
        "run `make tables`"


def test_the_table_of_keys_has_every_action():
    listed = re.findall(r"^\|(?:`.*`)?\|([a-z-]+)\|", (ROOT / "docs/keys.md").read_text(), re.M)
    bindings = hotline("config").stdout.split("[keys]")[1]
    assert set(listed) == set(re.findall(r"^(\S+) =", bindings, re.M))
