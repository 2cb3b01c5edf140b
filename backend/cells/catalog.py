"""The cells and the typical mistakes, in words. Forms and --help read this, so it imports no torch."""

from dataclasses import dataclass

WEIGHTS = ("w_ih", "w_hh", "b_ih", "b_hh")


@dataclass(frozen=True)
class Quantity:
    role: str
    equation: str  # its right side; a prime marks the value after the step
    purpose: str


@dataclass(frozen=True)
class CellKind:
    states: tuple[str, ...]  # what one step hands to the next
    quantities: dict[str, Quantity]  # in the order in which a step computes them

    @property
    def gates(self) -> list[str]:
        """In the order of their rows in torch's weights."""
        return [name for name in self.quantities if name not in self.states]

    @property
    def arguments(self) -> tuple[str, ...]:
        return ("x", *self.states, *WEIGHTS)

    def equation(self, name: str) -> str:
        left = f"{name}'" if name in self.states else name
        return f"{left:2} = {self.quantities[name].equation}"


def _gate(role: str, activation: str, name: str, purpose: str) -> Quantity:
    return Quantity(role, f"{activation}(W_i{name} x + b_i{name} + W_h{name} h + b_h{name})", purpose)


KINDS = {
    "rnn": CellKind(("h",), {"h": _gate("hidden state", "tanh", "h", "the only memory, always rewritten")}),
    "lstm": CellKind(
        ("h", "c"),
        {
            "i": _gate("input gate", "σ", "i", "how much of g to write"),
            "f": _gate("forget gate", "σ", "f", "how much of c to keep"),
            "g": _gate("candidate", "tanh", "g", "what to write"),
            "o": _gate("output gate", "σ", "o", "how much of c to show"),
            "c": Quantity("cell state", "f * c + i * g", "the memory, scaled and added to"),
            "h": Quantity("hidden state", "o * tanh(c')", "the output"),
        },
    ),
    "gru": CellKind(
        ("h",),
        {
            "r": _gate("reset gate", "σ", "r", "how much of h to read"),
            "z": _gate("update gate", "σ", "z", "how much of h to keep"),
            "n": Quantity("candidate", "tanh(W_in x + b_in + r * (W_hn h + b_hn))", "what to write"),
            "h": Quantity("hidden state", "(1 - z) * n + z * h", "memory and output in one"),
        },
    ),
}


def signature(cell: str) -> str:
    """Of the function that a user writes."""
    return f"{cell}_cell({', '.join(KINDS[cell].arguments)})"


@dataclass(frozen=True)
class Mistake:
    lesson: str
    cells: tuple[str, ...] = tuple(KINDS)


MISTAKES = {
    "swapped-gates": Mistake("The first two gates read each other's weights.", ("lstm", "gru")),
    "dropped-bias": Mistake("b_hh is left out, though torch adds both biases."),
    "stale-state": Mistake("Every step gets the first h, so only step 1 is right."),
    "old-cell-state": Mistake("h' is made from the old c, and not from c'.", ("lstm",)),
    "detached-state": Mistake("h is detached: right values, but wrong gradients."),
    "read-padding": Mistake("Short texts of a batch run on into the padding."),
}
