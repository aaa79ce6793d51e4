"""A template is a function of named choices, and an edit makes a few of them again."""

import random

ABSENT = object()


class Choices:
    def __init__(self, dice: random.Random, made=None, asked=None, prefix=""):
        self._dice, self._prefix = dice, prefix
        self._made = {} if made is None else made
        self._asked = {} if asked is None else asked

    def within(self, name):
        return Choices(self._dice, self._made, self._asked, f"{self._prefix}{name}/")

    def one(self, name, *options):
        name = self._prefix + name
        self._asked[name] = len(options)
        return options[self._made.setdefault(name, self._dice.randrange(len(options)))]

    def maybe(self, name, *options):
        return self.one(name, ABSENT, *options)

    def some(self, name, **fields):
        """A map that is absent, null, empty, or has some fields with one of their values."""
        if (state := self.one(name, ABSENT, ABSENT, None, {}, *["full"] * 4)) != "full":
            return state
        inner = self.within(name)
        return {key: inner.maybe(key, *values) for key, values in fields.items()}

    def items(self, name, *makers, least=0, repeats=False):
        """A list of some of these items, in any order. Each maker gets choices of its own."""
        if not least and (state := self.one(name, ABSENT, None, [], *["full"] * 5)) != "full":
            return state
        inner = self.within(name)
        picked = [
            (str(at), make)
            for at, make in enumerate(makers)
            if at < least or inner.one(f"has {at}", True, True, False)
        ]
        if repeats and picked and inner.one("repeat", False, False, False, True):
            picked.append(("again", picked[0][1]))
        order = inner.one(
            "order", lambda items: items, reversed, lambda items: items[1:] + items[:1]
        )
        return [make(inner.within(key)) for key, make in order(picked)]

    def render(self, template):
        self._asked.clear()
        return _present(template(self))

    def change(self):
        # A workload has far more choices deep in its containers than near the top.
        weights = [1 / (1 + name.count("/")) ** 2 for name in self._asked]
        count = self._dice.choice((1, 1, 2, 3, 6))
        for name in self._dice.choices(list(self._asked), weights, k=count):
            self._made[name] += self._dice.randrange(1, self._asked[name])
            self._made[name] %= self._asked[name]


def _present(value):
    if isinstance(value, dict):
        return {key: _present(part) for key, part in value.items() if part is not ABSENT}
    return [_present(part) for part in value] if isinstance(value, list) else value
