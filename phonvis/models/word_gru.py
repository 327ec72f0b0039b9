"""Word GRU (Gelderloos and Chrupała 2016): Phon GRU's network, on words."""

from dataclasses import replace

from phonvis.models.phon_gru import PhonGRU


class WordGRU(PhonGRU):
    needs = replace(PhonGRU.needs, unit="words")


MODEL = WordGRU
