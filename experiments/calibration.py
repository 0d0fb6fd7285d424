"""How often the verdicts are right, on the labelled cases in `reference`."""

import argparse

import cljax
from experiments.reference import verdict_cases
from experiments.tables import print_platform, print_table


def calibrate(walkers, scale, seeds):
    """Sound cases run with every seed, the others with the first."""
    missed, observed = 0, 0
    verdicts = {"sound": [], "grey": [], "wrong": []}
    for case in verdict_cases(scale):
        for seed in seeds if case.label == "sound" else seeds[:1]:
            result = cljax.run(
                case.model, case.params, key=seed, walkers=walkers, t_measure=100 * scale**2
            )
            verdicts[case.label].append(result.verdict)
            far = [name for name in result if result[name].distance(case.exact[name]) > 6]
            observed += len(far)
            missed += sum(result[name].verdict == "passed" for name in far)

    def share(label, verdict):
        return f"{verdicts[label].count(verdict)} of {len(verdicts[label])}"

    shares = [share("wrong", "failed"), share("sound", "passed"), share("grey", "passed")]
    return f"{walkers:,}", f"{scale:g}", f"{missed} of {observed}", *shares


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=101)
    first = parser.parse_args().first_seed
    seeds = range(first, first + 10)
    print_platform()
    print_table(
        [
            "walkers",
            "scale of z",
            "over 6σ off, yet passed",
            "wrong: failed",
            "sound: passed",
            "grey: passed",
        ],
        (
            calibrate(walkers, scale, seeds)
            for walkers, scale in [(8192, 1), (8192, 100), (8192, 0.01), (81920, 1)]
        ),
    )


if __name__ == "__main__":
    main()
