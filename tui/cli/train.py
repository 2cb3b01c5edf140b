from typing import Any

import click

from sentilab.backend.data.source import Source
from sentilab.backend.models.registry import DEFAULT_MODEL, FAMILIES, PRESETS, preset
from sentilab.backend.models.settings import SEED
from sentilab.tui.cli import watch
from sentilab.tui.cli.common import RUN_DEVICES, Command, data_options, json_option


def setting_options(command: Command) -> Command:
    """A flag for each setting of any family."""
    by_family = [family.config_type.settings() for family in FAMILIES.values() if family.config_type.is_trainable]
    settings = {name: setting for declared in by_family for name, setting in declared.items()}
    for name, setting in sorted(settings.items(), reverse=True):
        having = [declared[name] for declared in by_family if name in declared]
        models = [model for model, p in PRESETS.items() if not p.published and name in p.config.settings()]
        scope = f" [{', '.join(models)}]" if len(having) < len(by_family) else ""
        flag = "--" + name.replace("_", "-")
        choices = "|".join(dict.fromkeys(choice for s in having for choice in s.choices))
        flags = f"{flag}/--no-{flag[2:]}" if setting.kind is bool else flag
        metavar = None if setting.kind is bool else choices or setting.free_text or "N"
        command = click.option(flags, name, default=None, metavar=metavar, help=setting.help + scope)(command)
    return command


@click.command(
    "train",
    epilog="\b\nModels:\n"
    + "\n".join(f"  {name:<24}{p.summary}" for name, p in PRESETS.items())
    + """

\b
Examples:
  sentilab train demo
  sentilab train imdb --model lstm --epochs 3 --device cuda:1
  sentilab train imdb --model finetune --device cuda:0,1
  sentilab train tickets.xlsx --text subject --text body --label team --class-weights
""",
)
@data_options()
@click.option(
    "--model",
    default=DEFAULT_MODEL,
    show_default=True,
    metavar="NAME",
    help="One of the models below.",
    shell_complete=lambda ctx, param, typed: [name for name in PRESETS if name.startswith(typed)],
)
@click.option("--name", metavar="RUN", help="The run's name; by default the model's, with a number.")
@click.option("--seed", type=int, default=SEED, show_default=True, help="Seeds the validation split and the training.")
@click.option("--device", default="auto", show_default=True, help=f"{RUN_DEVICES}.")
@json_option
@setting_options
def command(source: Source, model: str, name: str | None, seed: int, device: str, as_json: bool, **flags: Any) -> None:
    """Train a model, score it on the test split, and save it.

    The run goes on if the terminal closes. Ctrl+C saves a checkpoint, from which `sentilab resume` continues.
    """
    from sentilab.backend.runs.run import Spec

    watch.outlive_the_terminal()
    config = preset(model).config.changed({flag: value for flag, value in flags.items() if value is not None})
    launch = watch.start([Spec(model, config, source, seed, device)], name)
    watch.train_watched(launch)
    watch.report(launch.runs[0], as_json)
