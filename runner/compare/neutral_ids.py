"""A test's id without its device, by which the tests of two platforms are paired."""

import itertools
import re
from collections import Counter

from runner.model.facts import Facts
from runner.model.ids import TestId
from runner.model.runs import Run
from runner.pytorch.platforms import PLATFORMS, platform_named

_CLASS_ENDINGS = itertools.chain.from_iterable(platform.class_endings for platform in PLATFORMS)
_DEVICE_CLASS = re.compile(f"({'|'.join(_CLASS_ENDINGS)})$")


def neutral_id(test: TestId, facts: Facts) -> str:
    """`TestFoo{DEVICE}::test_x_{device}_float32` for `TestFooCUDA::test_x_cuda_float32`."""
    file, cls, name = test.segments
    if not name or not facts.platform:
        return test
    platform = platform_named(facts.platform)
    for ending in platform.class_endings:
        if cls.endswith(ending):
            cls = cls.removesuffix(ending) + "{DEVICE}"
    # Parameters come before the device and may name devices too, so take the last mention.
    name = re.sub(rf"^(.*[_\[-]){re.escape(platform.device)}(?![A-Za-z0-9])", r"\1{device}", name)
    return "::".join(filter(None, (file, cls, name)))


def facts_with_platform(run: Run) -> Facts:
    """Plain JUnit states no platform, but the commonest ending of its class names tells."""
    if run.info.facts.platform:
        return run.info.facts
    endings = Counter[str]()
    for record in run.records:
        if match := _DEVICE_CLASS.search(record.id.cls):
            endings[match[1]] += 1
    ending = next((name for name, _ in endings.most_common() if name != "CPU"), "CPU")
    return Facts(platform=_private_device(run) if ending == "PRIVATEUSE1" else ending.lower())


def _private_device(run: Run) -> str | None:
    """A backend's own name is the word that most of its tests have after `test_NAME`."""
    words = Counter[str]()
    for record in run.records:
        if record.id.cls.endswith("PRIVATEUSE1"):
            words.update(set(record.id.name.split("_")[2:]))
    return max(words, key=lambda word: words[word], default=None)
