"""A median with its interval, which assumes nothing of how the samples are spread."""

import math
import statistics
from dataclasses import dataclass


@dataclass
class Figure:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: list[float]) -> "Figure":
        """The interval holds the true median with a chance of at least 95%, given six samples or more."""
        ordered, count = sorted(samples), len(samples)
        left_out = 0
        while 2 * sum(math.comb(count, below) for below in range(left_out + 2)) / 2**count <= 0.05:
            left_out += 1
        return cls(statistics.median(ordered), ordered[left_out], ordered[-1 - left_out])

    def beside(self, other: "Figure") -> str:
        return "less" if self.high < other.low else "more" if self.low > other.high else "a tie"

    def __str__(self) -> str:
        return f"{self.median:,.0f} ({self.low:,.0f} to {self.high:,.0f})"
