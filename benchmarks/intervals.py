"""How often the intervals cover the truth, and how often equal models are called different."""

from tests import score_simulation
from tests.simulation import coverage, coverage_of_copies, false_alarms

from .measuring import header, row

PERCENTS = (2, 3, 4, 5, 6, 8, 10, 20, 30, 50, 70, 80, 90, 92, 94, 95, 96, 97, 98)
SIZES, TRUTHS = (50, 200, 1000), (0.1, 0.25, 0.5, 0.75)

if __name__ == "__main__":
    header("Correlation between epochs", "Coverage, over true scores of 2% to 98%", "False alarms, at most")
    for correlation in (0, 0.3, 0.5, 0.7, 0.9, 1):
        if correlation == 1:
            covered = [coverage_of_copies(percent / 100) for percent in range(2, 99)]
        else:
            covered = [coverage(percent / 100, correlation, trials=4000) for percent in PERCENTS]
        alarms = [false_alarms(score, correlation, trials=2000) for score in (0.1, 0.5, 0.9)]
        row(correlation, f"{min(covered):.1%} to {max(covered):.1%}", f"{max(alarms):.1%}")
    least, score = min((coverage_of_copies(step / 10_000), step / 10_000) for step in range(200, 5001))
    print(f"\nAt a correlation of 1, the deepest dip between whole percents is {least:.1%}, at {score:.2%}.")

    print()
    header("Ungraded, and all wrong", *(f"Least coverage, {size} questions" for size in SIZES))
    for share in (0, 0.01, 0.02, 0.05, 0.1, 0.2):
        least = (min(score_simulation.coverage(truth, share, size, 5000) for truth in TRUTHS) for size in SIZES)
        row(f"{share:.0%}", *(f"{covered:.1%}" for covered in least))
    print()
    header("Reviewed", "False alarms, under a judge that accepts a quarter of wrong answers")
    for name, reviewed in {"neither": (False, False), "one": (True, False), "both": (True, True)}.items():
        row(name, f"{score_simulation.false_alarms(reviewed, 500, 1000):.1%}")
