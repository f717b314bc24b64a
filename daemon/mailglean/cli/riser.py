"""`mailglean train` and `mailglean evaluate` for the categories and the fields."""

from pathlib import Path
from typing import Annotated

import typer

from mailglean.cli.app import ConfigOption, evaluate_app, train_app
from mailglean_models.errors import UserError

PublicData = Annotated[
    Path | None, typer.Option("--data", exists=True, file_okay=False, help="The folder of public data sets.")
]
OutOption = Annotated[Path | None, typer.Option(dir_okay=False, help="The weights file to write.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same weights.")]
EpochsOption = Annotated[int, typer.Option(min=1, help="Passes over the data, for each model trained.")]


@train_app.command("riser")
def train_riser(
    archive: Annotated[list[Path] | None, typer.Argument(help="Your own mail: it needs no labels.")] = None,
    data: PublicData = None,
    out: OutOption = None,
    epochs: EpochsOption = 8,
    seed: SeedOption = 0,
    config: ConfigOption = None,
) -> None:
    """Adapt the category model to your own archive, or with --data train it from scratch."""
    from mailglean.config import load_config
    from mailglean.sources.files import MailFiles
    from mailglean_models.riser.classifier import adapted_weights
    from mailglean_models.riser.training import adaptation, recipe
    from mailglean_models.runtime import resolve_device

    if bool(archive) == bool(data):
        raise UserError("Give either your mail, as in `mailglean train riser ~/Maildir`, or --data.")
    settings, files = load_config(config).settings, MailFiles(archive or [])
    device = resolve_device(settings.device)
    if data:
        model = recipe.train(data, seed, device, print, epochs)
    elif adapted := adaptation.adapt((mail.data for mail in files), seed, device, print):
        model = adapted
    else:
        raise UserError("The adapted model does worse than the shipped one, so nothing was changed.")
    path = out or adapted_weights(settings.model_dir)
    model.save(path)
    print(f"Wrote {path}")
    files.raise_faults()


@train_app.command("lexicon")
def train_lexicon(out: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    """Rebuild the word vectors from a multilingual encoder, which is downloaded (470 MB)."""
    from mailglean_models.riser.training.distil import distil_lexicon

    distil_lexicon(out)


@train_app.command("fields")
def train_fields(out: Annotated[Path, typer.Argument(dir_okay=False)], seed: SeedOption = 0) -> None:
    """Rebuild the field extractor from the written corpus."""
    from mailglean_models.corpus.records import read_records
    from mailglean_models.fields import training

    training.save(training.train(read_records("train"), seed), out)


@evaluate_app.command("riser")
def evaluate_riser(
    data: PublicData = None,
    variants: Annotated[
        bool, typer.Option(help="Also train W, WA, WX and WXA for the paper's table.")
    ] = True,
    curves: Annotated[Path, typer.Option(dir_okay=False, help="Where their PR curves go.")] = Path(
        "riser-curves.svg"
    ),
    epochs: EpochsOption = 8,
    seed: SeedOption = 0,
    config: ConfigOption = None,
) -> None:
    """Score the categories on the written test set; with --data, on real mail and in variants too."""
    from mailglean.config import load_config
    from mailglean.terminal import printable
    from mailglean_models.riser.training import paper_table, scoring
    from mailglean_models.runtime import resolve_device

    settings = load_config(config).settings
    for line in scoring.report(data, settings):
        print(printable(line), flush=True)
    if data and variants:
        comparison = paper_table.Comparison(data, seed, epochs, resolve_device(settings.device), print)
        print(*comparison.table(), sep="\n")
        curves.write_text(comparison.curves())
        print(f"Wrote {curves}")


@evaluate_app.command("fields")
def evaluate_fields(config: ConfigOption = None) -> None:
    """Score the fields on the written test set, with the categories that the model gives."""
    from mailglean.config import load_config
    from mailglean_models.analysis import analyze
    from mailglean_models.corpus.records import read_records
    from mailglean_models.corpus.rendering import render
    from mailglean_models.fields.training import score

    records = read_records("test")
    results = analyze(list(map(render, records)), load_config(config).settings, ("fields",))
    for name, counts in score(zip(records, (result.fields for result in results), strict=True)).items():
        print(f"{name:13}{counts}")
