"""The check of `which_bugs`: each way to confuse a patient with another has its own words."""

import inspect
from itertools import permutations

from rlcamp.clinic.ward import PATIENTS, confirm
from rlcamp.course.exercises import Case, Exercise, Variant
from solutions import clinic

TRUTH = inspect.unwrap(clinic.which_bugs)()

# What each bug does to the curves, and why.
SIGNS = {
    "drawn-twice": "With `drawn-twice`, the stored actions had no part in what followed. The "
    "policy drifts at random, so the return wanders up on one seed and down on another, while the "
    "critic, which never looks at an action, still learns.",
    "entropy-sign": "With `entropy-sign`, the policy is paid for being certain. The entropy is "
    "gone within a few updates, but the rewards still point the right way, so the return rises.",
    "frozen-critic": "With `frozen-critic`, the value loss stays high. The actor still takes "
    "steps of the usual size, and the real rewards in its advantages still teach it something.",
    "no-clip": "With `no-clip`, nothing holds an update back. The KL is far above a healthy "
    "run's from the start, and yet not one ratio counts as clipped.",
    "rate-runs-out": "With `rate-runs-out`, the run starts like a healthy one and then stops "
    "moving: the KL drops by orders of magnitude, and the entropy stays where it was.",
    "reward-sign": "With `reward-sign`, everything works, toward the wrong goal. The policy "
    "quickly grows certain of how to fall, so the return sinks below a random policy's.",
    "stale-old-policy": "With `stale-old-policy`, the clip tethers the policy to its first "
    "weights. It learns a little and stops, with a high entropy, and with a large share of its "
    "ratios clipped for good.",
    "stuck-observation": "With `stuck-observation`, neither network has anything to go on. The "
    "return stays at a random policy's, and the explained variance at 0.",
}

# What the patient that has each bug shows, which no other bug would: the first that fits is used.
# A line is (the wrong diagnoses that it rules out, or none for all the rest; the words).
FACTS = {
    "drawn-twice": [
        (["stuck-observation"], "its explained variance is well above 0"),
        (
            ["reward-sign", "entropy-sign"],
            "its entropy does not fall at once, and on some seeds hardly at all",
        ),
        (["stale-old-policy"], "few of its ratios are clipped"),
        (["no-clip", "rate-runs-out"], "its KL is neither huge nor vanishing"),
        ([], "its return goes nowhere in the first updates, and then wanders"),
    ],
    "entropy-sign": [
        (["reward-sign", "drawn-twice", "stuck-observation"], "its return rises"),
        (["no-clip"], "many of its ratios are clipped in the first updates"),
        (["frozen-critic"], "its value loss falls, and its explained variance is near 1"),
        ([], "its entropy falls almost to 0"),
    ],
    "frozen-critic": [
        (["drawn-twice", "reward-sign", "stuck-observation"], "its return rises"),
        (["no-clip", "rate-runs-out"], "its KL stays as healthy as the grey one"),
        (["stale-old-policy"], "few of its ratios are clipped"),
        ([], "its entropy falls no faster than the grey one"),
    ],
    "no-clip": [
        (["entropy-sign"], "its clip fraction is exactly 0, even when the policy leaps"),
        (["reward-sign", "drawn-twice", "stuck-observation"], "its return rises"),
        (["stale-old-policy"], "its clip fraction is exactly 0"),
        ([], "its KL stays far above the grey one"),
    ],
    "rate-runs-out": [
        (["stale-old-policy"], "none of its ratios is clipped after the first few updates"),
        (["reward-sign", "drawn-twice", "stuck-observation"], "its return rises at first"),
        (["entropy-sign"], "its entropy stays high"),
        ([], "its KL all but vanishes after a few updates"),
    ],
    "reward-sign": [
        (["no-clip"], "many of its ratios are clipped in the first updates"),
        (
            ["drawn-twice", "stuck-observation"],
            "its entropy and its return fall at once, on every seed",
        ),
        ([], "its return falls, and never recovers"),
    ],
    "stale-old-policy": [
        (["reward-sign", "entropy-sign"], "its entropy stays near its maximum"),
        (["stuck-observation"], "its explained variance is well above 0"),
        ([], "about four in ten of its ratios are clipped, update after update"),
    ],
    "stuck-observation": [
        (["drawn-twice"], "its explained variance never leaves 0"),
        (["reward-sign", "entropy-sign"], "its entropy stays near its maximum"),
        (["stale-old-policy"], "few of its ratios are clipped"),
        (["no-clip"], "its KL is small"),
        ([], "its return does not rise at all, even at the start"),
    ],
}

bugs = Exercise(
    clinic.which_bugs,
    lambda rng: [Case()],
    points=3,
    outputs=PATIENTS,
    hints=(
        "Too many curves? Sort the patients by their returns first. Which gain nothing on a "
        "random policy, and which of the bugs leave the actor no way to learn?",
        "Two patients look alike? The KL says how far each update moves the policy, and the clip "
        "fraction how often the clip objects. Three bugs show in those two panels alone.",
        "Find the clip fraction that is always 0, the one that stays high, and the KL that "
        "vanishes. Two of the others lose their entropy at once: see which way their return "
        "goes. For the last three, ask whether the actor learns, and whether the critic does.",
    ),
)


def saying(**diagnoses: str | None) -> Variant:
    return lambda a: confirm(TRUTH | diagnoses)


for patient, other in permutations(PATIENTS, 2):
    guess = TRUTH[other]
    fact = next(words for ruled, words in FACTS[TRUTH[patient]] if guess in ruled or not ruled)
    bugs.mistake(
        f"{patient.lower()}-is-not-{guess}",
        f"{SIGNS[guess]} Look at patient {patient} again: {fact}.",
        saying(**{patient: guess}),
    )
for patient in PATIENTS:
    bugs.mistake(
        f"{patient.lower()}-is-waiting",
        f"Patient {patient} has no diagnosis yet. All those before it are right.",
        saying(**{patient: None}),
    )
bugs.also_right(
    lambda a: confirm({x.lower(): bug.replace("-", "_") for x, bug in reversed(TRUTH.items())})
)
