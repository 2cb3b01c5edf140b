"""The recurrent family's settings."""

from dataclasses import dataclass

from sentilab.backend.models.neural.config import TrainerConfig
from sentilab.backend.models.settings import TokenConfig, setting


@dataclass(frozen=True, kw_only=True)
class RecurrentConfig(TokenConfig, TrainerConfig):
    takes_several_labels = True

    cell: str = setting("lstm", "The recurrent cell.", "lstm", "gru", "rnn")
    embedding: int = setting(32, "Size of a token's vector.", 2, 1024)
    hidden: int = setting(32, "Size of the hidden state.", 1, 2048)
    layers: int = setting(1, "Recurrent layers.", 1, 8)
    bidirectional: bool = setting(False, "Read the text in both directions.")
    readout: str = setting("sum", "Pool the states over time, or take the last one.", "sum", "max", "last")
    chunk_length: int = setting(
        32, "Read a text in chunks of so many tokens, side by side; 0 reads it whole.", 0, 4096, flag="piece"
    )
    head: int = setting(0, "Size of a hidden layer before the output; 0 for none.", 0, 2048)
    vocabulary: int = setting(20_000, "Keep only this many of the most frequent tokens; 0 keeps all.", 0, 10_000_000)
    hints: int = setting(3, "Add the log-count ratios of n-grams up to this long to each vector; 0 for none.", 0, 5)
    init: str = setting(
        "small", "Small normal vectors, torch's defaults, or uniform and Xavier.", "small", "torch", "xavier"
    )
    dropout: float = setting(0.0, "Dropout between layers and before the output.", 0.0, 0.9)
    word_dropout: float = setting(0.1, "Share of training tokens replaced by <unk>.", 0.0, 0.9)
