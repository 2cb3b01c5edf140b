"""From a score to a decision: texts out of scope, and sweeps against GridSearchCV."""

import numpy as np

import sentilab
from bench.grid import splits
from bench.measure import SENTILAB, median, peer, print_table, run_parts, side_by_side


def scope(data, work):
    inside, outside = (
        splits(data / "scope/clinc150")[1].text,
        (data / "scope/out-of-scope.txt").read_text().splitlines(),
    )
    rows = []
    for name in ("ngram", "embed"):
        model = sentilab.train(data / "scope/clinc150", model=name)
        answers = [model.classify(texts, top=1) for texts in (inside, outside)]
        ours, theirs = (np.array([answer["confidence"] for answer in some]) for some in answers)
        flagged = (np.mean([answer["unfamiliar"] for answer in some]) for some in answers)
        rows.append([f"`{name}`", *(f"{share:.1%}" for share in ((theirs < np.quantile(ours, 0.05)).mean(), *flagged))])
    print_table("Out of scope", ["model", "caught with 95% kept", "`unfamiliar` in scope", "out of scope"], *rows)


def sweeps(data, work):
    rows = []
    for name in ("suite/sst2", "suite/banking77", "imdb"):
        commands = {
            "ours": lambda _, name=name: [SENTILAB, "sweep", data / name, "--grid", "c=0.03,0.1,0.3,0.6,1,3", "--json"],
            "theirs": lambda _, name=name: peer("grid_search", data / name),
        }
        results = side_by_side(commands, 1).values()
        cells = (f"{median(runs):.1f} s, {median(runs, 'test_accuracy'):.1%}" for runs in results)
        rows.append([name.rpartition("/")[2], *cells, f"{np.divide(*map(median, results)):.2f}"])
    print_table("Sweeps", ["data", "`sweep`", "`GridSearchCV`", "ratio of the times"], *rows)


if __name__ == "__main__":
    run_parts(__name__, __doc__, scope, sweeps)
