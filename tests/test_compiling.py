from numba.core import caching

from kinrec.compiling import compiled


def double(number):
    return 2 * number


def test_loops_compile_where_no_folder_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(caching.os, "makedirs", refuse)
    loop = compiled(double)
    assert loop(21) == 42
    assert loop.stats.cache_path is None
