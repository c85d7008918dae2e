import pytest
from threadpoolctl import threadpool_info

from kinrec.threads import in_threads


def test_results_keep_their_order_even_when_nested():
    assert in_threads(lambda n: sum(in_threads(abs, range(n))), range(30)) == [
        sum(range(n)) for n in range(30)
    ]


def test_a_failure_comes_through_and_thread_counts_are_put_back():
    before = threadpool_info()
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda n: 1 / n, [2, 1, 0, 3])
    assert threadpool_info() == before
