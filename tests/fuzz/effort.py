"""How long the fuzz tests run, and from which seed. `make fuzz` sets both."""

import functools
import inspect
import os
import random

SEED = int(os.environ.get("FUZZ_SEED", "1"))
TIMES = int(os.environ.get("FUZZ_TIMES", "1"))

_inputs = []


def note(value):
    """To be shown if this case fails."""
    _inputs[:] = [value]


def fuzzed(cases):
    """Calls a test with one `rng` after another.

    Hypothesis also draws on the constants of whichever modules are loaded, so even with a seed its
    cases would change with the order of the tests.
    """

    def decorate(test):
        @functools.wraps(test)
        def run(**fixtures):
            for case in range(cases * TIMES):
                _inputs.clear()
                try:
                    test(**fixtures, rng=random.Random(f"{SEED} {case}"))
                except Exception as error:
                    error.add_note(f"FUZZ_SEED={SEED}, case {case}: {_inputs!a}")
                    raise

        *fixtures, _ = inspect.signature(test).parameters.values()
        run.__signature__ = inspect.Signature(fixtures)
        return run

    return decorate
