import numpy as np

from refpipe.core import memory
from refpipe.core.contacts import Span


def test_an_answer_serves_for_equal_arguments_until_a_round_passes_without_it(monkeypatch):
    monkeypatch.setattr(memory, "_rounds", [])
    work = memory.remembered(lambda *_: object())
    assert work(1) is not work(1)
    memory.begin_round()
    first, unused = work(np.zeros(4), [Span(0, 1)]), work(1)
    for other in ((np.zeros((2, 2)), [Span(0, 1)]), (np.ones(4), [Span(0, 1)]), (np.zeros(4), [Span(0, 2)])):
        assert work(*other) is not first
    for _ in range(2):
        memory.begin_round()
        assert work(np.zeros(4), [Span(0, 1)]) is first
    assert work(1) is not unused
