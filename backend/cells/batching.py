"""Holds the padded batches of training to torch's packed sequences, forward and backward."""

from functools import partial

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sentilab.backend.cells.case import Case
from sentilab.backend.cells.report import TensorComparison
from sentilab.backend.cells.tensors import SeededRandom, compare, gradients, leaf
from sentilab.backend.models.recurrent.recurrence import CELLS, Recurrence
from sentilab.backend.progress import Progress

LAYOUTS = {
    "1-layer one-way": (1, False),
    "1-layer two-way": (1, True),
    "2-layer one-way": (2, False),
    "2-layer two-way": (2, True),
}


def check_batching(case: Case, progress: Progress) -> dict[str, list[TensorComparison]]:
    comparisons = {}
    for done, layout in enumerate(LAYOUTS):
        progress(f"Checking the {case.cell.upper()} cell", done / len(LAYOUTS))
        comparisons[layout] = _check(case, layout)
    return comparisons


def _check(case: Case, layout: str) -> list[TensorComparison]:
    layers, two_way = LAYOUTS[layout]
    rng = SeededRandom(case)
    padded = rng.module(partial(Recurrence, case.cell, case.inputs, case.hidden, layers, two_way))
    packed = rng.module(partial(CELLS[case.cell], case.inputs, case.hidden, layers, bidirectional=two_way))
    # Both list their weights by layer, then by direction.
    packed.load_state_dict(dict(zip(packed.state_dict(), padded.parameters(), strict=True)))

    lengths = torch.tensor(case.lengths)
    real = (torch.arange(case.steps)[:, None] < lengths).to(case.device)
    x = rng.inputs(case.steps, len(lengths))  # the padding is noise too, so that a leak shows

    our_x = leaf(x)
    given_lengths = (torch.full_like(lengths, case.steps) if case.mistake == "read-padding" else lengths).to(
        case.device
    )
    outputs = padded(our_x, given_lengths)
    ours = [outputs[real], padded.last(outputs, given_lengths)]

    their_x = leaf(x)
    sequence, final = packed(pack_padded_sequence(their_x, lengths, enforce_sorted=False))
    h_n = final[0] if case.cell == "lstm" else final
    theirs = [pad_packed_sequence(sequence)[0][real], torch.cat(list(h_n[-padded.directions :]), dim=1)]

    probes = [rng.normal(*tensor.shape) for tensor in theirs]
    for side, inputs, module in ((ours, our_x, padded), (theirs, their_x, packed)):
        of_x, *of_weights = gradients(side, probes, [inputs, *module.parameters()])
        side += [of_x, torch.cat([gradient.flatten() for gradient in of_weights])]

    return [
        compare(case, name, f"a {layout} batch's {name}", our, their)
        for name, our, their in zip(("outputs", "last states", "∂x", "∂weights"), ours, theirs, strict=True)
    ]
