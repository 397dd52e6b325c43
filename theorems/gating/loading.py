"""Finds an implementation named as FILE.py:FUNCTION."""

from typing import cast

from theorems.gating.protocol import Implementation
from theorems.user_code import load_named


def load_implementation(target: str) -> Implementation:
    return cast(Implementation, load_named(target, "function", callable))
