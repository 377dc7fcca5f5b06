"""The documentation's Python sessions, as doctests."""

import doctest
import re

import pytest
from pages import PAGES, run_commands


@pytest.mark.parametrize("page", [page for page in PAGES if "```pycon" in page.read_text()], ids=lambda page: page.name)
def test_page(page, write):
    run_commands(page, write)
    session = "\n".join(re.findall(r"(?ms)^```pycon\n(.*?)^```$", page.read_text()))
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(session, {}, page.name, str(page), 0))
    assert (result.failed, result.attempted) == (0, session.count(">>> "))
