"""Every GPU test and benchmark, in under ten minutes. It needs no network or data, and prints a table."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import synthetic
from bench.measure import Measured, hardware, measure, peer, print_table, scratch_home
from sentilab.backend import devices
from sentilab.backend.errors import UserError
from sentilab.backend.runs.events import Follower
from sentilab.backend.runs.run import Run

SECONDS, SECONDS_FOR_TESTS = 570, 210
REVIEWS, ENCODED_REVIEWS = 25_000, 4000  # in each split
SENTILAB = [sys.executable, "-m", "sentilab"]
Case = tuple[str, str, list[object], Callable[[Measured], str]]  # the job, the system, its command and its figures


def training(run: Measured) -> str:
    """A peer's time is that of its loop. Ours is given both ways."""
    report, seconds = run.report, f"{run.report['train_seconds']:.1f} s"
    if "folder" in report:
        (log := Follower(Run(Path(report["folder"])))).poll()
        loop = sum(stage.seconds for stage in log.stages if stage.name in ("Training", "Encoding"))
        seconds = f"{loop:.1f} s ({seconds} with imports, features and calibration)"
    return f"accuracy {report['test_accuracy']:.3f} in {seconds}"


def rate(run: Measured) -> str:
    return f"{run.report['texts_per_second']:,.0f} texts/s"


def nothing(run: Measured) -> str:
    return ""


def cases(device: str, cards: list[devices.Device], work: Path, scale: float) -> Iterator[Case]:
    """The most telling come first."""
    rows, few = round(REVIEWS * scale), round(ENCODED_REVIEWS * scale)
    large, small = synthetic.write_reviews(work / "large", rows), synthetic.write_reviews(work / "small", few)
    encoder = synthetic.write_encoder(work / "encoder", max(1, round(12 * min(1, scale))))

    def train(data: Path, model: str, on: str, *flags: object) -> list[object]:
        return [*SENTILAB, "train", data, "--model", model, "--device", on, "--json", *flags]

    def predict(run: str, on: str, data: Path | None = None) -> list[object]:
        what = ["--file", data / "test.parquet", "--out", work / "out.parquet", "--force"] if data else ["one text"]
        return [*SENTILAB, "predict", run, "--device", on, *what]

    yield "compile the kernels", "`lstm`", train(small, "lstm", "cpu", "--epochs", 1, "--no-calibrate"), nothing
    job = f"LSTM, {rows:,} reviews"
    yield job, "`lstm`", train(large, "lstm", device, "--name", "lstm"), training
    yield job, "stock LSTM", peer("stock_lstm", large, device), training
    yield job, "`lstm` on the CPU", train(large, "lstm", "cpu"), training

    job = f"encode {few:,} reviews"
    for system in ("sentilab", "sentence-transformers"):  # the first also converts the encoder
        yield job, system, peer("encoding", system, small, encoder, few, device), rate
    job, flags = f"fine-tune, {few:,} reviews", ("--encoder", encoder, "--epochs", 2, "--tokens", 256)
    yield job, "`finetune`", train(small, "finetune", device, *flags, "--name", "tuned"), training
    yield job, "`transformers.Trainer`", peer("stock_trainer", small, encoder, 2, device, work), training
    if len(cards) > 1:
        yield (
            job,
            f"`finetune` on {len(cards)} cards",
            train(small, "finetune", devices.together(cards), *flags),
            training,
        )
    yield f"`embed`, {few:,} reviews", "`embed`", train(small, "embed", device, "--encoder", encoder), training

    for run, data, count in (("tuned", None, 1), ("tuned", small, few), ("lstm", large, rows)):
        for on in dict.fromkeys([device, "cpu"]):
            yield (
                f"predict {count:,} with `{'finetune' if run == 'tuned' else run}`",
                on,
                predict(run, on, data),
                nothing,
            )


def run_tests(device: str) -> tuple[list[str], bool]:
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-m",
        "gpu",
        "--timeout",
        "90",
        f"--session-timeout={SECONDS_FOR_TESTS}",
    ]
    started, root = time.monotonic(), Path(__file__).parents[1]
    done = subprocess.run(
        command, cwd=root, env={**os.environ, "SENTILAB_TEST_GPU": device}, capture_output=True, text=True
    )
    output = (done.stdout + done.stderr).strip()
    if done.returncode:
        print(output, file=sys.stderr)
    return ["tests", "pytest", f"{time.monotonic() - started:.0f} s", output.splitlines()[-1]], not done.returncode


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("--device", default="auto", help="cpu rehearses it")
    parser.add_argument("--scale", type=float, default=1.0, help="of the data and the encoder's depth")
    options, deadline = parser.parse_args(), time.monotonic() + SECONDS
    try:
        device = devices.choose(options.device)
    except UserError as error:
        sys.exit(str(error))
    if options.device == "auto" and not device.is_gpu:
        sys.exit(f"{device.note or 'There is no GPU here.'} To rehearse, add: --device cpu --scale 0.05")

    with scratch_home() as home:
        os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": f"{home}/hub"}
        row, all_passed = run_tests(device.id)
        rows = [row]
        for job, system, command, figures in cases(
            device.id, devices.survey(device.id).cards, Path(home), options.scale
        ):
            try:
                run = measure(command, timeout=max(0, deadline - time.monotonic()))
                rows.append([job, system, f"{run.seconds:.1f} s", figures(run)])
            except SystemExit as failure:
                print(failure, file=sys.stderr)
                rows.append([job, system, "", "failed" if time.monotonic() < deadline else "no time was left"])
                all_passed = False
            print(*rows[-1], sep=", ", file=sys.stderr)

    import torch

    title = f"{device.name}, torch {torch.__version__}, beside {hardware()}; one run each, on made-up data and weights"
    print_table(title, ["job", "system", "whole process", "figures"], *rows)
    sys.exit(not all_passed)


if __name__ == "__main__":
    main()
