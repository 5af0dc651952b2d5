"""Tests of the kind that the model writes, supplied so that the example needs no model."""

import re

import pytest

from slug import slugify


@pytest.mark.claim("C1")
def test_odd_characters() -> None:
    assert re.fullmatch(r"[a-z0-9-]*", slugify("Ünï_code\t/../ 100%"))


@pytest.mark.claim("C2")
def test_one_long_word() -> None:
    assert len(slugify("a" * 1000, limit=5)) <= 5


@pytest.mark.claim("C3")
def test_cut_between_words() -> None:
    assert not slugify("hello world", limit=6).endswith("-")
