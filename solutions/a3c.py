"""Lesson 12, second half: A3C (Mnih et al., 2016), whose workers send gradients."""

from rlcamp.training import Count, Whole

from .a2c import A2C, A2CSettings


def gradient_lags(senders: list[int]) -> list[int]:
    """Return how stale each gradient is when it is applied, as a list of integers.

    senders: the number of the worker that each gradient came from, in the order of applying them

    Each gradient makes one update. Every worker starts from the first weights, and fetches the
    newest ones right after its own gradient has been applied. A gradient's lag is the number of
    updates made between its worker's last fetch (or the start) and its own turn.
    """
    # BEGIN SOLUTION
    fetched: dict[int, int] = {}
    lags = []
    for updates, worker in enumerate(senders):
        lags.append(updates - fetched.get(worker, 0))
        fetched[worker] = updates + 1
    return lags
    # END SOLUTION


class A3CSettings(A2CSettings):
    tuned_as = "a3c"

    num_workers: Whole = 2
    asynchronous: bool = True
    total_steps: Count = 486_400


class A3C(A2C):
    """Given: each worker runs A2C's update on its own rollout, and waits for no other."""

    settings_type = A3CSettings
    sends_gradients = True  # the driver only hands them to its optimiser
