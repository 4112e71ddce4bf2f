"""What counts towards a thing's identity, and what does not."""

import importlib
import importlib.util
import os
import subprocess
import sys
import threading
from itertools import count

import numpy as np
import pytest

import tdlab
from tdlab.jit.identity import identity, why_unknown
from tdlab.jit.inputs import with_its_code

SHOP = '''
import collections, dataclasses, enum, functools, math, os, random, types, typing
import numpy as np

settings = types.ModuleType("settings")
settings.PRICE, settings.UNUSED = 5, 0
HOLES = {"north", "south", "east", (1, 2)}
TABLE = np.array([1.0, 2.5])
LIMITS = {"stock": [10, 20]}
UNREAD = 70
Point = collections.namedtuple("Point", "x y")

class Move(enum.IntEnum):
    LEFT = 0
    RIGHT = 11

class Size(typing.NamedTuple):
    width: int = 12

@dataclasses.dataclass(frozen=True)
class Costs:
    holding: float = 0.25

class Base:
    rate = 0.125
    def step(self):
        return self.rate + 13

class Shop(Base):
    __slots__ = ("pay",)
    def __init__(self, pay):
        self.pay, self.me = pay, self
    @property
    def double(self):
        return 14 * self.pay

@functools.cache
def tax(x):
    return x * 0.75

def countdown(n):
    return 15 if n == 0 else countdown(n - 1)

def make(bonus):
    def step(s: int, a, rng, fee=16, *, tip=17):
        """The docstring."""
        # The comment.
        sold = [math.floor(x) for x in TABLE if x not in HOLES]
        note = f"{s:>{a}} {sold!r}" + os.environ.get("SHOP_MODE", "")
        pay = settings.PRICE * LIMITS["stock"][0] + bonus + Size().width + Point(0, 1).x
        return tax(pay) + countdown(Move.RIGHT) + Costs().holding + np.sum(random.random())
    return step

thing = make(18), Shop(19), functools.partial(tax, 21), [lambda: 22, lambda: 23][1]
'''
_serial = count()


def load(tmp_path, text):
    path = tmp_path / f"shop{next(_serial)}.py"
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((str(number), "99") for number in (11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 23)),
        *((number, "0.5") for number in ("2.5", "0.25", "0.125", "0.75")),
        ("= 5, 0", "= 50, 0"),
        ('"east"', '"west"'),
        ("math.floor", "math.ceil"),
        ('"x y"', '"y x"'),
        ("+ bonus", "- bonus"),
    ],
)
def test_whatever_decides_the_numbers_counts(tmp_path, old, new):
    before, after = (identity(load(tmp_path, it).thing) for it in (SHOP, SHOP.replace(old, new)))
    assert None not in (before, after)
    assert before != after


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The docstring.", "Another."),
        ('"""The docstring."""', ""),
        ("# The comment.", "\n\n"),
        ("s: int", "s"),
        ("= 5, 0", "= 5, 1"),
        ("70", "71"),
        ("22", "24"),
    ],
)
def test_nothing_else_counts(tmp_path, old, new):
    before, after = (identity(load(tmp_path, it).thing) for it in (SHOP, SHOP.replace(old, new)))
    assert before == after is not None


def test_environment_variables_count_where_they_are_read(tmp_path, monkeypatch):
    thing = load(tmp_path, SHOP).thing
    before = identity(thing)
    monkeypatch.setenv("SOMETHING_ELSE", "1")
    assert identity(thing) == before
    monkeypatch.setenv("SHOP_MODE", "sale")
    assert identity(thing) != before


def test_the_same_in_a_script_with_another_hash_seed(tmp_path):
    report = "\nfrom tdlab.jit.identity import identity\nprint(identity(thing))"
    module = load(tmp_path, SHOP + report)
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, module.__file__], env=environment, text=True)
    assert printed.strip() == identity(module.thing)


def test_the_loaded_code_counts_and_not_a_file_edited_since(tmp_path):
    module = load(tmp_path, "def pay(): return 1")
    (tmp_path / module.__file__).write_text("def pay(): return 100")
    assert identity(module.pay) != identity(load(tmp_path, "def pay(): return 100").pay)


def test_code_without_source():
    def made(text):
        return identity(eval(text))

    assert made("lambda s: s + 1") == made("lambda s:  s+1") != made("lambda s: s + 2")


def test_a_module_that_is_passed_whole_or_imported_inside(tmp_path, monkeypatch):
    settings = load(tmp_path, "PRICE = 5")
    monkeypatch.setitem(sys.modules, "shop_settings", settings)

    def inside():
        from shop_settings import PRICE

        return PRICE

    things = inside, lambda name: getattr(settings, name)
    before = list(map(identity, things))
    settings.PRICE = 50
    assert not set(before) & set(map(identity, things))


def test_an_njit_helper_counts_by_its_code():
    from numba import njit

    def pays(amount):
        helper = njit(lambda: amount)
        return identity(lambda: helper())

    assert pays(1) == pays(1) != pays(100)


def test_attributes_count_even_if_pickling_drops_them():
    class Forgetful:
        def __getstate__(self):
            return {}

    plain, changed = Forgetful(), Forgetful()
    changed.pay = 100
    assert identity(plain) == identity(Forgetful()) != identity(changed)


def test_a_class_can_say_what_counts():
    class Named:
        def __init__(self, name, pay):
            self.name, self.pay, self.lock = name, pay, threading.Lock()

        def __identity__(self):
            return self.pay

    assert identity(Named("a", 1)) == identity(Named("b", 1)) != identity(Named("a", 2))


def test_values_that_only_look_alike():
    alike = [1, 1.0, True, "1", (1,), [1], {1}, np.ones(1), np.ones(1, int), np.ones((1, 1))]
    assert len(set(map(identity, alike))) == len(alike)


def test_methods_and_inherited_rules():
    def made(pay):
        class Base(tdlab.Rule):
            def step(self, S, A, R, S2, terminated, truncated):
                return pay

        @tdlab.method
        class Inheriting(Base):
            caution: float = 0.5

        return Inheriting

    assert identity(made(1)()) == identity(made(1)()) is not None
    assert len({identity(it) for it in (made(1)(), made(2)(), made(1)(caution=0.1))}) == 3
    assert identity(tdlab.Sarsa(n=2)) == identity(tdlab.Sarsa(n=2)) != identity(tdlab.Sarsa(n=3))


def test_where_it_cannot_tell():
    prices = (price for price in (1, 2))

    def step():
        return np.loadtxt("prices.txt")

    assert identity(lambda: next(prices)) is identity(step) is None
    assert "prices is a generator" in why_unknown(lambda: next(prices))
    assert "step calls np.loadtxt" in why_unknown(step)
    assert why_unknown(1) is None


def test_an_installed_package_that_was_edited_is_another_one(tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "installed_shop"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "from installed_shop.prices import PRICE\ndef pay(): return PRICE\nclass Shop: pass\n"
    )
    monkeypatch.syspath_prepend(package.parent)

    def identities(price):
        (package / "prices.py").write_text(f"PRICE = {price}")
        with_its_code.cache_clear()  # as in a new process
        shop = importlib.import_module("installed_shop")
        del sys.modules["installed_shop.prices"]
        found = identity(shop), identity(shop.pay), identity(shop.Shop())
        del sys.modules["installed_shop"]
        return found

    before = identities(5)
    assert before == identities(5) and not set(before) & {None, *identities(50)}
