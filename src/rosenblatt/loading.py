"""Opening a model file of any kind."""

from typing import Any

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.kinds import MODELS, TRAINED_FROM_FILES, resolve
from rosenblatt.files.model_file import read_model


def load(path: StrPath) -> Any:
    """The model that `model.save` or the command line wrote. No code in the file is ever run."""
    with read_model(path) as saved:
        home = TRAINED_FROM_FILES if "features" in saved.values else MODELS[saved.kind]
        return resolve(home).from_saved(saved)
