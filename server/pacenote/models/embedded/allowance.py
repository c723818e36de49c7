"""Decides whether the machine can spare work in advance: not while the user's own work needs the cores, and only a
share of the time on battery.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Self

import psutil

from pacenote.models.embedded.cores import Quota, quotas, usable_cpus

SAMPLE_SECONDS, STALE_SECONDS = 0.5, 5  # a mean over a longer time says nothing about now
TOLERANCE = 0.75  # cores that others may want of the engine's, as an editor does while it draws
BATTERY_SHARE, BATTERY_BURST_SECONDS, BATTERY_CHECK_SECONDS = 0.1, 10, 30


class Usage(NamedTuple):
    """Running totals, in seconds."""

    clock: float
    all_cpus: float
    engine: float


def usage_now(quota: Quota | None) -> Usage:
    times, engine = psutil.cpu_times(percpu=True), 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            engine += sum(child.cpu_times()[:2])
    if quota:
        return Usage(time.monotonic(), quota.seconds_used(), engine)
    own = (times[cpu] for cpu in usable_cpus() if cpu < len(times))
    return Usage(time.monotonic(), sum(each.user + each.system + getattr(each, "nice", 0) for each in own), engine)


def is_on_battery() -> bool:
    with suppress(OSError, AttributeError):  # some systems cannot tell
        return (battery := psutil.sensors_battery()) is not None and battery.power_plugged is False
    return False


class Allowance:
    def __init__(
        self, spare_cpus: float, usage: Callable[[], Usage], on_battery: Callable[[], bool] = is_on_battery
    ) -> None:
        """`spare_cpus` are those that the engine leaves to others anyway."""
        self._spare_cpus = spare_cpus
        self._usage = usage
        self._on_battery = on_battery
        self._last = usage()
        self._is_busy = False
        self._is_rationed, self._battery_checked = on_battery(), self._last.clock
        self._credit: float = BATTERY_BURST_SECONDS

    @classmethod
    def for_threads(cls, threads: int) -> Self:
        """Under a quota, the engine competes with the rest of its cgroup, however idle the machine is."""
        cpus = len(usable_cpus())
        quota = min((each for each in quotas() if each.cores < cpus), default=None)
        return cls(max((quota.cores if quota else cpus) - threads, 0), partial(usage_now, quota))

    @property
    def is_granted(self) -> bool:
        return not self._is_busy and (self._credit > 0 or not self._is_rationed)

    def update(self, *, was_working: bool) -> None:
        """Looks at the machine again. It `was_working` in advance since the last look, or it was not."""
        now, last = self._usage(), self._last
        if (seconds := now.clock - last.clock) < SAMPLE_SECONDS / 2:
            return
        others = (now.all_cpus - last.all_cpus) - max(now.engine - last.engine, 0)
        self._last, self._is_busy = now, seconds < STALE_SECONDS and others / seconds > self._spare_cpus + TOLERANCE
        if now.clock - self._battery_checked > BATTERY_CHECK_SECONDS:
            self._is_rationed, self._battery_checked = self._on_battery(), now.clock
        spent = seconds if was_working and self._is_rationed else 0
        self._credit = min(self._credit + BATTERY_SHARE * seconds - spent, BATTERY_BURST_SECONDS)
