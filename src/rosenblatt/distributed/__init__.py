"""Training on a Dask cluster. The method itself is in `mixing.py`."""

from rosenblatt.core.errors import needs_extra

with needs_extra("dask"):
    import distributed  # noqa: F401

from rosenblatt.distributed.blocks import fit_on_cluster
from rosenblatt.distributed.files import train_on_cluster

__all__ = ["fit_on_cluster", "train_on_cluster"]
