import math
import random
from fractions import Fraction

from fairkeel.model.config import Level
from fairkeel.model.seats import Limits, divide


def test_six_hundred_seats_over_seven_levels() -> None:
    settings = [(10, 0), (40, 25), (30, 33), (40, 50), (100, 90), (20, 50), (5, 0)]
    levels = {str(i): Level(shares=s, lendable_percent=p) for i, (s, p) in enumerate(settings)}
    limits = divide(600, levels).values()
    assert [each.nominal for each in limits] == [25, 98, 74, 98, 245, 49, 13]
    assert [each.reserved for each in limits] == [25, 73, 50, 49, 24, 24, 13]
    assert {each.most for each in limits} == {None}


def test_halves_round_up() -> None:
    level = Level(lendable_percent=50, borrowing_percent=50)
    assert divide(5, {"a": level}) == {"a": Limits(nominal=5, reserved=2, most=8)}


def test_no_borrowing_is_a_limit_and_no_shares_is_no_seats() -> None:
    levels = {"a": Level(borrowing_percent=0), "b": Level(shares=0, borrowing_percent=200)}
    assert divide(5, levels) == {"a": Limits(5, 0, 5), "b": Limits(0, 0, 0)}
    assert divide(0, levels) == {"a": Limits(0, 0, 0), "b": Limits(0, 0, 0)}


def test_it_agrees_with_exact_fractions() -> None:
    rng = random.Random(1)
    for _ in range(2000):
        seats, mine, others, borrowing = (rng.randint(1, 10 ** rng.randint(1, 9)) for _ in range(4))
        lendable = rng.randint(0, 100)
        level = Level(shares=mine, lendable_percent=lendable, borrowing_percent=borrowing)
        nominal = math.ceil(Fraction(seats * mine, mine + others))
        lent, borrowed = (
            math.floor(Fraction(nominal * percent, 100) + Fraction(1, 2))
            for percent in (lendable, borrowing)
        )
        limits = divide(seats, {"a": level, "b": Level(exempt=True, shares=others)})
        assert limits["a"] == (nominal, nominal - lent, nominal + borrowed)
