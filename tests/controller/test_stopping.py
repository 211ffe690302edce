"""A request to stop is never lost."""

import contextlib
import signal
import time

import pytest

from controller import Learner, stopping, train
from tests.rails import Rail

pytestmark = pytest.mark.usefixtures("here")


class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_ctrl_c_that_is_swallowed_while_the_learner_loads_moves_nothing():
    class Loading(Learner):
        def __init__(self, robot, settings, seed):
            super().__init__(robot, settings, seed)
            Finalised()

        def choose(self, readings, step):
            return 1

        def observe(self, transition):
            return

    with pytest.raises(KeyboardInterrupt):
        train(driver=(rail := Rail()), learner=Loading)
    assert rail.moves == 0
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert train(driver=Rail(), learner="random", max_steps=3).steps == 3


def test_a_ctrl_c_that_a_driver_swallows_stops_the_run_after_that_step():
    def swallow(outcome):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return outcome

    with pytest.raises(KeyboardInterrupt):
        train(driver=(rail := Rail({2: swallow})), learner="random")
    assert rail.moves == 2


def test_a_swallowed_request_comes_again_outside_the_loop():
    def work():
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        for _ in range(1000):
            time.sleep(0.01)
        pytest.fail("the request was lost")

    with pytest.raises(KeyboardInterrupt), stopping.on_signals():
        work()


def test_a_second_ctrl_c_lets_the_clean_up_finish():
    cleaned = []

    def work():
        try:
            signal.raise_signal(signal.SIGINT)
        finally:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.12)
            cleaned.append(True)

    with pytest.raises(KeyboardInterrupt), stopping.on_signals():
        work()
    assert cleaned


def test_nothing_is_raised_inside_llvmlite():
    source = "signal.raise_signal(signal.SIGINT); finished = True"
    native = {"__name__": "llvmlite.binding.ffi", "signal": signal}
    with pytest.raises(KeyboardInterrupt), stopping.on_signals():
        exec(compile(source, "ffi.py", "exec"), native)
    assert native["finished"]
