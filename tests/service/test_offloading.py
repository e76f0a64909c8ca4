import threading
import time

import pytest

from rillfit.service.offloading import INLINE_SECONDS, computed

pytestmark = pytest.mark.anyio


def on_the_loop(seconds):
    started = time.thread_time()
    while time.thread_time() - started < seconds:
        pass
    return threading.current_thread() is threading.main_thread()


async def test_work_stays_on_the_loop_only_while_its_like_has_been_quick():
    quick, slow = 0, 2.5 * INLINE_SECONDS
    runs = [await computed((100,), on_the_loop, s) for s in (quick, quick, slow, *[quick] * 3)]
    assert runs == [False, True, True, False, False, True]
    assert await computed((120,), on_the_loop, quick)
    assert not await computed((1000,), on_the_loop, quick)
    assert not await computed((100,), on_the_loop, quick, erratic=True)
