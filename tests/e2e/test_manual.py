"""The manual says what the program does."""
import re

import pytest

from support import HOTLINE, ROOT, hotline

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["keys.md", "options.md"])
def test_the_generated_tables_are_current(name):
    assert (ROOT / "docs" / name).read_text() == (HOTLINE.parent / "manual" / name).read_text(), \
        "run `make tables`"


def test_the_table_of_keys_has_every_action():
    listed = re.findall(r"^\|(?:`.*`)?\|([a-z-]+)\|", (ROOT / "docs/keys.md").read_text(), re.M)
    bindings = hotline("config").stdout.split("[keys]")[1]
    assert set(listed) == set(re.findall(r"^(\S+) =", bindings, re.M))


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    linked, broken = {PAGES[0]}, []
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / name).resolve() if name else page
            linked.add(target)
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
    assert set(PAGES) <= linked
