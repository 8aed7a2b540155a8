"""Memory with very many classes, and Ctrl-C."""

import signal
import subprocess
import sys
import threading
import time

import cirus
import numpy as np
import pytest
from cirus.training.workers import in_threads
from sklearn.linear_model import LogisticRegression

MANY_CLASSES = """
import warnings, numpy as np, cirus
from sklearn.naive_bayes import GaussianNB
warnings.simplefilter("ignore")
random = np.random.default_rng(0)
y = np.append(np.arange(15_000) % 1000, np.arange(5000) % 10)
X = random.normal(size=(1000, 3))[y] + random.normal(size=(20_000, 3)) / 3
{}.fit(X, y)
# ru_maxrss would include the peak of the process that started this one.
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize("model", ["cirus.HardnessSampler()", "cirus.ResampledClassifier(GaussianNB(), 'random')"])
def test_a_thousand_classes_take_under_a_gigabyte(model):
    ran = subprocess.run([sys.executable, "-c", MANY_CLASSES.format(model)], capture_output=True, text=True, check=True)
    assert int(ran.stdout) * 1024 < 1e9


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a thread")
@pytest.mark.parametrize("kind", [cirus.HardnessSampler, cirus.HardnessEnsembleClassifier])
def test_ctrl_c_stops_the_caller_and_the_model_that_is_being_fitted(kind):
    first, stopped = threading.Lock(), threading.Event()

    class Endless(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            try:
                if first.acquire(blocking=False):
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                for _ in range(6000):
                    time.sleep(0.01)
            finally:
                stopped.set()

    with pytest.raises(KeyboardInterrupt):
        kind(estimator=Endless(), n_jobs=1).fit(np.arange(100.0)[:, None], np.arange(100) < 20)
    assert stopped.wait(20)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a thread")
def test_ctrl_c_does_not_wait_for_running_jobs_and_drops_the_others():
    started, release = [], threading.Event()

    def work(number):
        started.append(number)
        if number == 1:
            time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        release.wait(60)

    with pytest.raises(KeyboardInterrupt):
        list(in_threads(work, range(9), 2))
    release.set()
    time.sleep(0.2)
    assert sorted(started) == [0, 1]
