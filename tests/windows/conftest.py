import pytest

from tests.support import make_fake

# A space, and a letter that no Western code page has.
FOLDER = "a \N{CYRILLIC CAPITAL LETTER ZHE}"


@pytest.fixture
def fake(tmp_path):
    (tmp_path / FOLDER).mkdir()
    return make_fake(tmp_path / FOLDER)
