"""Tests for `acrec adversarial --tests`. No conftest.py or plugin is loaded."""

import pytest

from slug import slugify  # the code under test


@pytest.mark.claim("C1")
def test_empty_input() -> None:
    assert slugify("") == ""
