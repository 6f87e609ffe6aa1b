"""How often the projected cost's interval holds the whole run's cost, for simulated reply lengths."""

import itertools
import statistics

from tests.reply_lengths import CAP, LENGTHS, pilots

from .measuring import header, row

SIZES = (5, 10, 50, 200)

if __name__ == "__main__":
    header("Reply lengths", "Token cap", *(f"Pilot of {size}" for size in SIZES), "Upper bound over estimate, at 50")
    for cap, name in itertools.product((CAP, None), LENGTHS):
        trials = {size: list(pilots(name, size, 2000, cap)) for size in SIZES}
        covered = [statistics.fmean(p.low <= whole <= p.high for p, whole in trials[size]) for size in SIZES]
        width = statistics.median(p.high / p.cost for p, _ in trials[50])
        row(name, f"{cap:,}" if cap else "none", *(f"{share:.1%}" for share in covered), f"{width:.1f}")
