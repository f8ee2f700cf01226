import pytest

from guest import Guest


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    """One boot for all the tests, so each puts back whatever it changes."""
    booted = Guest(tmp_path_factory.mktemp("guest"))
    try:
        assert booted.read_line().strip() == b"ready"
        yield booted
    finally:
        booted.close()
