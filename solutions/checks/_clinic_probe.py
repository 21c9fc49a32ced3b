"""The checks of the learner's own probe: its rule, and its exact values."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, Variant, draw
from solutions import clinic


def steps(rng: np.random.Generator) -> Iterator[Case]:
    snack, feast = float(draw(rng, low=0.3, high=0.9)), float(draw(rng, low=1.1, high=3))
    for rooms, small, large in ((3, 0.2, 1.0), (4, snack, feast)):
        for room, action in product(range(rooms), (1, 0)):
            yield Case(room=room, action=action, rooms=rooms, snack=small, feast=large)
    for action in (0, 1):
        yield Case("one room", edge=True, room=0, action=action, rooms=1, snack=feast, feast=snack)


rule = Exercise(
    clinic.patience_rule,
    steps,
    outputs=("next_room", "reward", "terminated"),
    hints=(
        "Not sure where to start? There are only three kinds of step. Find each one as an arrow "
        "in the lesson's picture, and write down its three results.",
        "Wrong only at the far end? Rooms are counted from 0, so the last of three is room 2. The "
        "feast is paid for acting in that room, and not for arriving there.",
        "Deal with the snack first, since it is the same in every room. Then ask whether this is "
        "the last room, for the feast. What is left is a step along the corridor.",
    ),
)


def changed(when: str, **parts: Variant) -> Variant:
    """The right answer, but for these parts of one kind of step: a snack, a walk or the feast."""

    def variant(a: Arguments) -> tuple[Any, ...]:
        right = dict(zip(rule.outputs, a.solve(), strict=True))
        kind = "snack" if a.action == 0 else "feast" if right["terminated"] else "walk"
        wrong = {name: part(a) for name, part in parts.items() if kind in when}
        return tuple((right | wrong).values())

    return variant


rule.mistake(
    "actions-swapped",
    "The two actions have changed places. Action 0 takes the snack, and action 1 walks on.",
    lambda a: a.solve(action=1 - a.action),
)
rule.mistake(
    "corridor-too-long",
    "The agent walks on from the last room. Rooms are counted from 0, so the last one's number "
    "is one less than `rooms`.",
    lambda a: a.solve(rooms=a.rooms + 1),
)
rule.mistake(
    "feast-on-arrival",
    "The feast is paid for walking into the last room. It comes one step later, for taking "
    "action 1 in that room.",
    lambda a: a.solve(rooms=max(a.rooms - 1, a.room + 1)),
    lambda a: (a.room + 1, a.feast, True) if a.action and a.room + 2 >= a.rooms else a.solve(),
    lambda a: (a.room + 1, a.feast, True) if a.action and a.room + 2 == a.rooms else a.solve(),
)
rule.mistake(
    "snack-goes-on",
    "The episode goes on after a snack. Then an agent could snack for ever, and need no patience.",
    changed("snack", terminated=lambda a: False),
)
rule.mistake(
    "feast-goes-on",
    "The episode goes on after the feast, so it could be eaten again and again.",
    changed("feast", terminated=lambda a: False),
)
rule.mistake(
    "terminated-inverted",
    "The third result is True while the episode goes on. It should say that it has ended.",
    lambda a: (*a.solve()[:2], not a.solve()[2]),
)
rule.mistake(
    "moves-at-the-end",
    "A step that ends the episode moves the agent. It stays in its room; starting the next "
    "episode is the job of `reset`.",
    *(
        changed(when, next_room=where)
        for when in ("snack", "feast", "snack feast")
        for where in (lambda a: 0, lambda a: a.room + 1)
    ),
)
rule.mistake(
    "never-moves",
    "Walking on leaves the agent in the same room, so it can never reach the feast.",
    changed("walk", next_room=lambda a: a.room),
)
rule.mistake(
    "walking-pays",
    "A step along the corridor is paid. It earns nothing: that is what makes patience hard.",
    changed("walk", reward=lambda a: a.snack),
    changed("walk", reward=lambda a: a.feast),
)
rule.mistake(
    "feast-for-either-action",
    "The last room pays the feast whatever the agent does. Action 0 takes the snack there too.",
    lambda a: a.solve(action=1) if a.room == a.rooms - 1 else a.solve(),
)
rule.mistake(
    "copies-the-example",
    "A number from the lesson's example is built in. Use `rooms`, `snack` and `feast`.",
    lambda a: a.solve(rooms=3),
    lambda a: a.solve(snack=0.2, feast=1.0),
    lambda a: a.solve(feast=1.0),
    lambda a: a.solve(rooms=3, snack=0.2, feast=1.0),
)
rule.mistake(
    "reward-first",
    "The results are in another order. Return the next room, then the reward, then the flag.",
    lambda a: (a.solve()[1], a.solve()[0], a.solve()[2]),
)
rule.also_right(
    lambda a: list(a.solve()),
    lambda a: (
        min(a.room + a.action, a.rooms - 1),
        a.feast * (a.room + 1 == a.rooms) if a.action else a.snack,
        int(not a.action or a.room + 1 == a.rooms),
    ),
)


def corridors(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(rooms=3, snack=0.2, feast=1.0, discount=0.8)
    yield Case(
        "the feast is too far away for some rooms", rooms=4, snack=0.6, feast=2.0, discount=0.5
    )
    for rooms in (6, 30):
        feast, discount = float(draw(rng, low=2, high=3)), float(draw(rng, low=0.7, high=0.9))
        yield Case(
            rooms=rooms, snack=float(draw(rng, low=0.9, high=1.3)), feast=feast, discount=discount
        )
    yield Case("the snack is the larger", rooms=3, snack=2.0, feast=1.5, discount=0.9)
    yield Case("integer rewards", edge=True, rooms=4, snack=1, feast=5, discount=0.5)
    yield Case("one room", edge=True, rooms=1, snack=0.3, feast=1.2, discount=0.9)
    yield Case("no discount", edge=True, rooms=3, snack=0.3, feast=1.2, discount=1.0)


def walks(a: Arguments) -> np.ndarray:
    """What each room is worth to an agent that walks to the feast."""
    return np.asarray(a.solve(snack=0))


def backed_up(a: Arguments, choose: Any) -> list[float]:
    result = [choose(a.snack, a.feast)]
    while len(result) < a.rooms:
        result.insert(0, choose(a.snack, a.discount * result[0]))
    return result


values = Exercise(
    clinic.patience_values,
    corridors,
    hints=(
        "Not sure where to start? Work out the last room first, where both actions end the "
        "episode. Then the room before it.",
        "Right for the lesson's example, but not for others? In a long corridor, the feast may "
        "be so far away that the snack is the better choice.",
        "For each room, count the steps that go by before the feast is paid, and discount it "
        "that often. The room is worth that or the snack, whichever is more.",
    ),
)
values.mistake(
    "always-walks",
    "These are the values of always walking on. Where the discounted feast is worth less than "
    "the snack, the best policy takes the snack.",
    walks,
)
values.mistake(
    "no-discount",
    "The feast counts in full from every room. Each step of waiting discounts it once.",
    lambda a: a.solve(discount=1.0),
)
values.mistake(
    "discounts-own-reward",
    "The feast is discounted once too often. In the last room it is paid at once, in full.",
    lambda a: a.solve(feast=a.feast * a.discount),
)
values.mistake(
    "reversed",
    "Room 0 has the value of the last room. The feast is at the far end, so values rise along "
    "the corridor.",
    lambda a: a.solve()[::-1],
)
values.mistake(
    "snack-and-feast",
    "A room is given both the snack and what lies ahead. The snack ends the episode, so the "
    "agent gets one or the other.",
    lambda a: a.snack + walks(a),
    lambda a: backed_up(a, lambda snack, ahead: snack + ahead),
)
values.mistake(
    "random-policy",
    "The two actions are averaged, as a coin would take them. An optimal value takes the better.",
    lambda a: backed_up(a, lambda snack, ahead: (snack + ahead) / 2),
)
values.mistake(
    "no-snack-in-last-room",
    "The last room is always given the feast. The snack is on offer there too, and may be larger.",
    lambda a: [*a.solve()[:-1], a.feast],
)
values.mistake(
    "integer-buffer",
    "The rewards came as integers, and so did your result: every fraction was cut off. Ask for "
    "an array of floats.",
    lambda a: a.solve().astype(type(a.feast)),
)
values.also_right(lambda a: backed_up(a, max), lambda a: a.solve().astype(np.float32))
