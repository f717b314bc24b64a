"""The options that the `train` and `evaluate` commands share."""

from pathlib import Path
from typing import Annotated

import typer

_DATA = typer.Option("--data", exists=True, file_okay=False, help="The folder of public data sets.")
_EPOCHS = typer.Option(min=1, help="Passes over the data, for each model trained.")

DataOption = Annotated[Path | None, _DATA]
RequiredDataOption = Annotated[Path, _DATA]
OutOption = Annotated[Path | None, typer.Option(dir_okay=False, help="The weights file to write.")]
OutArgument = Annotated[Path, typer.Argument(dir_okay=False, help="The weights file to write.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
EpochsOption = Annotated[int, _EPOCHS]
OptionalEpochsOption = Annotated[int | None, _EPOCHS]
