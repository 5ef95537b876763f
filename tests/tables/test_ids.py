import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paddycount.tables.ids import plain_name


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("Se\u0301gou", "S\u00e9gou"),
        ("\uff2a\uff11\uff0d\uff10\uff17", "J1-07"),
        ("\uff7a\uff7c\uff8b\uff76\uff98\uff8a\uff9f", "コシヒカリパ"),
        ("IR\u00a064\u200b", "IR 64"),
        ("1²", "1²"),
    ],
)
def test_names_that_look_alike_are_one(typed, plain):
    assert plain_name(typed) == plain


@given(st.text())
def test_a_plain_name_is_the_same_in_every_unicode_form(name):
    plain = plain_name(name)
    assert plain_name(plain) == plain == plain_name(unicodedata.normalize("NFD", name))
