"""A memory of past transitions."""

from typing import Any

import numpy as np


class ReplayBuffer:
    """The latest `capacity` rows. When it is full, each new row replaces the oldest."""

    saved = ("storage", "size", "position")

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.storage: Any = None  # an array for each name; rows from `size` on are not yet used
        self.size = self.position = 0

    def add(self, **columns: Any) -> None:
        """Store N rows, given as arrays that all start `[N]`."""
        arrays = {name: np.asarray(x)[-self.capacity :] for name, x in columns.items()}
        count = len(next(iter(arrays.values())))
        size = min(self.size + count, self.capacity)
        self.storage = self.storage or {name: array[:0] for name, array in arrays.items()}
        rows = (self.position + np.arange(count)) % self.capacity
        for name, array in arrays.items():
            old = self.storage[name]
            if len(old) < size:  # it grows as it fills, so a generous capacity costs nothing
                room = min(2 * size, self.capacity)
                self.storage[name] = np.zeros((room, *old.shape[1:]), old.dtype)
                self.storage[name][: len(old)] = old
            self.storage[name][rows] = array
        self.size, self.position = size, (self.position + count) % self.capacity
