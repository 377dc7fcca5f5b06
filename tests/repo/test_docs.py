"""The commands shown in the documentation print what it says they print. tests/python has the pages on Python."""

from pathlib import Path

import pytest
from driver import Write
from pages import PAGES, run_commands

SHOWN = [page for page in PAGES if "\n$ ndtc " in page.read_text() and page.name != "python.md"]


@pytest.mark.parametrize("page", SHOWN, ids=lambda page: page.name)
def test_page(page: Path, write: Write, cache: Path) -> None:
    run_commands(page, write)
