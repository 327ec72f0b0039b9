"""The phrase model's settings. Their values and their reasons are in conf/model/segmental.yaml."""

from typing import NamedTuple

# `Tokens.length` is an int8, and products of more scale factors than this could overflow.
LONGEST_WORD_LIMIT = 20


class Settings(NamedTuple):
    longest: int
    length_penalty: float
    discount: float
    word_bonus: float
    concept_floor: float
    concept_ceiling: float
    full_head_length: int
    tolerance: float
