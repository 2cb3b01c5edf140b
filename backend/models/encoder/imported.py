"""A classifier that was trained elsewhere, as one of ours."""

import numpy as np

from sentilab.backend.errors import UserError
from sentilab.backend.models.calibration import Calibration
from sentilab.backend.models.classifier import Classifier
from sentilab.backend.models.encoder.config import ImportedConfig
from sentilab.backend.models.encoder.model import EncoderModel, Head
from sentilab.backend.models.encoder.pretrained import Pretrained
from sentilab.backend.progress import Progress
from sentilab.backend.targets.single_label import SingleLabel
from sentilab.backend.wording import listed


def convert(found: Pretrained, config: ImportedConfig, renames: dict[str, str], progress: Progress) -> Classifier:
    """Its probabilities stay as they are: there are no rows to calibrate them on."""
    progress("Loading the model", None)
    from sentilab.backend.models.encoder.export import export
    from sentilab.backend.models.encoder.network import SequenceClassifier

    network = SequenceClassifier(found, config.prompt)
    if unknown := [name for name in renames if name not in network.labels]:
        raise UserError(f"--map: the model has no label '{unknown[0]}'. It has {listed(network.labels)}.")
    names = [renames.get(name, name) for name in network.labels]
    if len(set(names)) < len(names):
        raise UserError(f"Each label needs a name of its own, and these are {listed(names)}.")

    progress("Converting the model", None)
    encoder = export(network, found, config.precision).limited_to(config.max_tokens or network.max_tokens)
    labels = sorted(names)
    head = Head((np.array(names)[:, None] == np.array(labels)).astype(np.float32), np.zeros(len(labels), np.float32))
    priors = [1 / len(labels)] * len(labels)
    return Classifier(config, SingleLabel(labels), EncoderModel(encoder, head), Calibration(), priors)
