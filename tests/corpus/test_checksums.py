import random
import zlib

import numpy as np
import pytest

from tokmill.corpus._checksums import RunningChecksum


@pytest.mark.parametrize("header_size", [0, 1, 128])
@pytest.mark.parametrize("count", [0, 1, 255, 256, 100_003])
def test_a_header_is_replaced_without_reading_the_rest(header_size, count):
    rng = random.Random(count)
    old, new = rng.randbytes(header_size), rng.randbytes(header_size)
    body = np.frombuffer(rng.randbytes(2 * count), np.uint16)
    running = RunningChecksum()
    running.add(old)
    running.add(body)
    running.replace_start(old, new)
    assert str(running) == f"{zlib.crc32(new + body.tobytes()):08x}"
