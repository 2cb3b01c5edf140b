"""The three cells, one step each, written as their equations.

`x`, `h` and `c` are vectors. The weights are torch's, which stacks the rows of all gates in one matrix.
"""

from collections.abc import Callable

from torch import Tensor, sigmoid, tanh

Values = dict[str, Tensor]
Cell = Callable[..., Values]


def rnn_cell(x: Tensor, h: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor) -> Values:
    h = tanh(w_ih @ x + b_ih + w_hh @ h + b_hh)
    return {"h": h}


def lstm_cell(x: Tensor, h: Tensor, c: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor) -> Values:
    x_i, x_f, x_g, x_o = (w_ih @ x + b_ih).chunk(4)
    h_i, h_f, h_g, h_o = (w_hh @ h + b_hh).chunk(4)
    i = sigmoid(x_i + h_i)
    f = sigmoid(x_f + h_f)
    g = tanh(x_g + h_g)
    o = sigmoid(x_o + h_o)
    c = f * c + i * g
    h = o * tanh(c)
    return {"i": i, "f": f, "g": g, "o": o, "c": c, "h": h}


def gru_cell(x: Tensor, h: Tensor, w_ih: Tensor, w_hh: Tensor, b_ih: Tensor, b_hh: Tensor) -> Values:
    x_r, x_z, x_n = (w_ih @ x + b_ih).chunk(3)
    h_r, h_z, h_n = (w_hh @ h + b_hh).chunk(3)
    r = sigmoid(x_r + h_r)
    z = sigmoid(x_z + h_z)
    n = tanh(x_n + r * h_n)
    h = (1 - z) * n + z * h
    return {"r": r, "z": z, "n": n, "h": h}


SCRATCH: dict[str, Cell] = {"rnn": rnn_cell, "lstm": lstm_cell, "gru": gru_cell}
