import pytest

import tokmill
from support.paths import BACK_ENDS
from tokmill import _kernel


@pytest.fixture(params=[(name, threads) for name in BACK_ENDS for threads in (1, 2)], ids=str)
def machine(request):
    """Runs a test on each back end, with one thread and with two."""
    before = _kernel.back_end()
    back_end, threads = request.param
    _kernel.set_back_end(back_end)
    tokmill.set_threads(threads)
    yield request.param
    _kernel.set_back_end(before)
    tokmill.set_threads(None)
