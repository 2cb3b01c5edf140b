"""From a torch network to an `Encoder`, which predicts without torch.

In int8, a linear layer's weights have a scale for each block of inputs, and so have its activations, which ONNX Runtime
quantises as they come. One scale for a whole tensor would be quicker, but its few huge values would drown the rest.
"""

import copy
import logging
import warnings
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from sentilab.backend.errors import UserError, describe
from sentilab.backend.models.base import Arrays
from sentilab.backend.models.encoder.network import Network
from sentilab.backend.models.encoder.pretrained import Pretrained
from sentilab.backend.models.encoder.runtime import Description, Encoder
from sentilab.backend.models.neural.gpus import readable_tf32_flag

BLOCK = 128
LARGE_TABLE = 10_000  # rows; smaller embedding tables stay in float32
OPSET = 23  # the first with one operator for attention
PROBES = ["Fine.", "Where is my parcel? It was due on 3 May, and nobody answers the telephone."]
LEAST_COSINE = 0.97


class Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.outputs, self.inputs = layer.weight.shape
        blocks = nn.functional.pad(layer.weight.detach(), (0, -self.inputs % BLOCK)).view(self.outputs, -1, BLOCK)
        codes, scales = _quantised(blocks)
        self.codes, self.scales = nn.Buffer((codes + 128).to(torch.uint8)), nn.Buffer(scales[..., 0])
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.onnx.ops.symbolic(
            "com.microsoft::MatMulNBits",
            (x, self.codes, self.scales, None, None, self.bias),
            {"K": self.inputs, "N": self.outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4},
            dtype=x.dtype, shape=(*x.shape[:-1], self.outputs), version=1,
        )  # fmt: skip


class Int8Embedding(nn.Module):
    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        codes, scales = _quantised(table.weight.detach())
        self.codes, self.scales = nn.Buffer(codes.to(torch.int8)), nn.Buffer(scales)

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.codes).float() * nn.functional.embedding(ids, self.scales)


def export(network: Network, pretrained: Pretrained, precision: str) -> Encoder:
    """The graph is left unoptimised, so that it holds no weight and `with_weights_of` can change them all."""
    tokenizer, example = network.tokenizer, torch.tensor([network.tokenizer(PROBES[-1])["input_ids"][:9]])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad(), readable_tf32_flag():
            width, converted = network(example).shape[1], _converted(network, precision)
            shapes = ({1: torch.export.Dim.DYNAMIC},)
            program = torch.onnx.export(
                converted, (example,), input_names=["ids"], dynamic_shapes=shapes, opset_version=OPSET,
                optimize=False, verbose=False,
            )  # fmt: skip
        graph, weights = _without_weights(program, _weights(converted))
        description = Description(
            pretrained.name, pretrained.revision, network.prompt, network.max_tokens, width, tokenizer.unk_token_id,
        )  # fmt: skip
        encoder = Encoder(description, tokenizer.backend_tokenizer.to_str().encode(), graph, weights)
        encoder.start()
    except Exception as error:
        raise _unfit(pretrained.name, precision, describe(error.__cause__ or error).splitlines()[0]) from error
    return _checked(encoder, network, precision)


def with_weights_of(encoder: Encoder, network: Network, precision: str) -> Encoder:
    """The encoder that was exported from this network, after more training."""
    weights = _weights(_converted(network, precision))
    changed = replace(encoder, weights={name: weights[name] for name in encoder.weights}, cache=None)
    return _checked(changed, network, precision)


@torch.no_grad()
def restore_weights(network: nn.Module, weights: Arrays, prefix: str = "") -> set[str]:
    """The way back, from int8 where they are stored so. Returns the names of the arrays that it has used."""
    used = set()
    for name, tensor in (*network.named_parameters(remove_duplicate=False), *network.named_buffers()):
        stored = prefix + name
        codes, scales = (f"{stored.removesuffix('.weight')}.{part}" for part in ("codes", "scales"))
        if codes in weights:
            values = _dequantised(weights[codes], weights[scales])[:, : tensor.shape[1]]
            used |= {codes, scales}
        elif stored in weights:
            values = weights[stored]
            used.add(stored)
        else:
            continue
        tensor.copy_(torch.tensor(values))
    return used


def are_alike(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return bool(ours @ theirs >= LEAST_COSINE * np.linalg.norm(ours) * np.linalg.norm(theirs))


def _dequantised(codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
    if codes.ndim == 2:  # of an embedding table
        return codes * scales
    return ((codes - np.float32(128)) * scales[..., None]).reshape(len(codes), -1)


def _quantised(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers from -127 to 127, and a scale for each run along the last axis."""
    scales = weights.abs().amax(-1, keepdim=True).clamp(min=1e-12) / 127
    return (weights / scales).round_(), scales


def _converted(network: Network, precision: str) -> nn.Module:
    if precision == "float32":
        return network
    replacements: dict[int, object] = {id(network.tokenizer): network.tokenizer}  # for `deepcopy`, by the originals
    for module in network.modules():
        if type(module) is nn.Linear and module.out_features >= 16:
            replacements[id(module)] = Int8Linear(module)
        elif type(module) is nn.Embedding and module.num_embeddings >= LARGE_TABLE:
            replacements[id(module)] = Int8Embedding(module)
    return copy.deepcopy(network, replacements).eval()


def _weights(network: nn.Module) -> Arrays:
    return {name: tensor.contiguous().numpy().copy() for name, tensor in network.state_dict().items()}


def _without_weights(program: torch.onnx.ONNXProgram | None, weights: Arrays) -> tuple[bytes, Arrays]:
    """The graph, and those of the weights that it refers to."""
    import onnx_ir
    from onnx_ir.passes.common import ClearMetadataAndDocStringPass

    assert program
    used = {name: value for name, value in program.model.graph.initializers.items() if name in weights}
    for name, value in used.items():
        assert value.dtype and value.shape
        value.const_value = onnx_ir.ExternalTensor(
            "weights", 0, weights[name].nbytes, value.dtype, shape=value.shape, name=name
        )
    ClearMetadataAndDocStringPass()(program.model)  # they hold paths on this computer
    return onnx_ir.to_proto(program.model).SerializeToString(), {name: weights[name] for name in used}


@torch.no_grad()
def _checked(encoder: Encoder, network: Network, precision: str) -> Encoder:
    for ids in encoder.token_ids(PROBES):
        if not are_alike(encoder.run(ids), network(torch.tensor(ids)[None])[0].numpy()):
            raise _unfit(encoder.description.name, precision, "Its results differ from torch's.")
    return encoder


def _unfit(name: str, precision: str, cause: str) -> UserError:
    remedy = "Try --precision float32." if precision == "int8" else "Choose another model."
    return UserError(f"{name} cannot be converted for ONNX Runtime. {cause.rstrip('.')}. {remedy}")
