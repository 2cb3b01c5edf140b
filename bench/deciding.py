"""From a score to a decision: texts out of scope, and sweeps against GridSearchCV."""

import numpy as np

import sentilab
from bench.grid import splits
from bench.measure import SENTILAB, measure, peer, print_table, run_parts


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


def sweeps(data, work, names=("suite/sst2", "suite/banking77", "imdb")):
    """Long texts are too slow for the peer with characters."""
    rows = []
    for path in (data / name for name in names):
        commands = {"`sweep`": [SENTILAB, "sweep", path, "--grid", "c=0.03,0.1,0.3,0.6,1,3", "--json"]}
        for kind in ("words", "characters")[: 1 if path.name == "imdb" else 2]:
            commands[f"`GridSearchCV`, {kind}"] = peer("grid_search", path, kind)
        results = {name: measure(command) for name, command in commands.items()}
        for name, run in results.items():
            ratio = results["`sweep`"].seconds / run.seconds
            rows.append([path.name, name, f"{run.report['test_accuracy']:.1%}", f"{run.seconds:.1f} s", f"{ratio:.2f}"])
    print_table("Sweeps", ["data", "system", "accuracy", "whole process", "our share of it"], *rows)


if __name__ == "__main__":
    run_parts(__name__, __doc__, scope, sweeps)
