"""A pretrained model in torch: token ids in, one vector for each text out. No code of the model's own is run."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from sentilab.backend.errors import UserError, describe
from sentilab.backend.models.encoder.pretrained import Pretrained
from sentilab.backend.models.neural.shapes import rounded_up

PROMPT_NAMES = ("classification", "Classification")
E5, E5_PROMPT = re.compile(r"\be5\b"), "query: "  # only its model card says so
MOST_TOKENS = 8192


class Network(nn.Module):
    tokenizer: Any
    prompt: str
    max_tokens: int
    labels: tuple[str, ...] = ()  # if its vectors are logits

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        raise NotImplementedError

    @property
    def padding_id(self) -> int:
        return self.tokenizer.pad_token_id or 0

    def padded(self, batch: list[np.ndarray], device: torch.device) -> tuple[Tensor, Tensor]:
        """The ids and the mask for some texts. On a GPU they have few lengths."""
        lengths = np.array([*map(len, batch)])
        longest = int(lengths.max())
        mask = (
            np.arange(longest if device.type == "cpu" else min(rounded_up(longest), self.max_tokens)) < lengths[:, None]
        )
        ids = np.full(mask.shape, self.padding_id)
        ids[mask] = np.concatenate(batch)
        return torch.as_tensor(ids, device=device), torch.as_tensor(mask, device=device).long()


class SentenceEncoder(Network):
    """With its own pooling and prompt. A bare language model is pooled as sentence-transformers does it."""

    def __init__(self, pretrained: Pretrained, prompt: str | None) -> None:
        from sentence_transformers import SentenceTransformer

        super().__init__()
        with _loading(pretrained) as options:
            self.model = SentenceTransformer(
                str(pretrained.folder), device="cpu", trust_remote_code=False, local_files_only=True,
                model_kwargs=options,
            ).eval()  # fmt: skip
        self.tokenizer, self.max_tokens = self.model.tokenizer, min(self.model.max_seq_length or 512, MOST_TOKENS)
        self.prompt = self._own_prompt(pretrained) if prompt is None else prompt
        ids = self.tokenizer(self.prompt)["input_ids"]
        self._prompt_length = len(ids) - (ids[-1] in self.tokenizer.all_special_ids) if self.prompt else 0

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        features = {"input_ids": ids} if mask is None else {"input_ids": ids, "attention_mask": mask}
        for module in self.model:
            if not getattr(module, "include_prompt", True):  # a pooling's own way to leave it out cannot be exported
                is_text = torch.arange(ids.shape[1], device=ids.device)[None] >= self._prompt_length
                features["attention_mask"] = is_text.long() if mask is None else mask * is_text
            features = module(features)
        return features["sentence_embedding"]

    def _own_prompt(self, pretrained: Pretrained) -> str:
        prompts = self.model.prompts
        declared = (prompts.get(name) for name in (*PROMPT_NAMES, self.model.default_prompt_name or ""))
        names = f"{pretrained.name.rpartition('/')[2]} {_config(pretrained).get('_name_or_path', '')}"
        return next(filter(None, declared), E5_PROMPT if E5.search(names.lower()) else "")


class SequenceClassifier(Network):
    def __init__(self, pretrained: Pretrained, prompt: str | None) -> None:
        super().__init__()
        stored, folder = _config(pretrained), pretrained.folder
        if not any(name.endswith("ForSequenceClassification") for name in stored.get("architectures") or ()):
            raise UserError(
                f"{pretrained.name} is not a text classifier. To train one on it: "
                f"sentilab train DATA --model embed --encoder {pretrained.name}"
            )
        with _loading(pretrained) as options:
            load = transformers.AutoModelForSequenceClassification.from_pretrained
            self.model = load(folder, trust_remote_code=False, **options).eval()
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        config = self.model.config
        if config.num_labels < 2 or config.problem_type in ("regression", "multi_label_classification"):
            raise UserError(f"{pretrained.name} gives scores or several labels for a text, not one label.")
        self.labels = tuple(str(config.id2label[code]) for code in range(config.num_labels))
        positions = getattr(config, "max_position_embeddings", 512)
        positions -= 2 * (positions % 8 == 2)  # RoBERTa's kind counts them from 2
        self.prompt, self.max_tokens = prompt or "", min(self.tokenizer.model_max_length, positions, MOST_TOKENS)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.model(input_ids=ids, attention_mask=mask).logits


def _config(pretrained: Pretrained) -> dict[str, Any]:
    try:
        return dict(json.loads((pretrained.folder / "config.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"The config.json of {pretrained.name} cannot be read: {error}") from error


@contextmanager
def _loading(pretrained: Pretrained) -> Iterator[dict[str, Any]]:
    """Gives `from_pretrained` its options. They overrule the config's attention, which could be a kernel on the hub."""
    config = _config(pretrained)
    if config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise UserError(f"{pretrained.name} needs code of its own, which sentilab never runs. Choose another model.")
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    try:
        yield {"use_safetensors": True, "dtype": torch.float32, "attn_implementation": None}
    except Exception as error:
        raise UserError(f"{pretrained.name} cannot be loaded. {describe(error).splitlines()[0]}") from error
