"""Converts a recommender's embeddings to NumPy, and rejects any that cannot be used for ranking."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from abm.errors import InputError
from abm.recommenders.recommender import Recommender


def checked_embeddings(
    recommender: Recommender, user_count: int, creator_count: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """`recommender.embeddings()` after a fit to so many users and creators, as new arrays of finite floats.

    The shapes are (users, width) and (creators, width). Float32 stays float32; all else becomes float64.
    """
    name = type(recommender).__name__
    returned = recommender.embeddings()
    wanted = (
        f"{name}.embeddings() must return matrices of shape ({user_count}, width) and "
        f"({creator_count}, width)"
    )
    try:
        users, creators = map(as_floats, returned)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{wanted}, as two dense arrays or tensors of real numbers: {error}") from None
    width = users.shape[1] if users.ndim == 2 else 0
    shapes = (user_count, width), (creator_count, width)
    if width == 0 or (users.shape, creators.shape) != shapes:
        raise InputError(f"{wanted}, not {users.shape} and {creators.shape}.")
    if not (np.isfinite(users).all() and np.isfinite(creators).all()):
        raise InputError(f"{name} learned vectors that are not finite. Lower recommender.learning_rate.")
    # No score or squared length exceeds width · largest², which must not overflow to infinity.
    for matrix in (users, creators):
        largest = max(matrix.max(initial=0), -matrix.min(initial=0))
        if largest > np.sqrt(np.finfo(matrix.dtype).max / width):
            raise InputError(
                f"{name} learned vectors too large to multiply ({largest:.0e}). "
                "Lower recommender.learning_rate."
            )
    return users, creators


def as_floats(matrix: Any) -> NDArray[Any]:
    torch = sys.modules.get("torch")  # Whoever made a tensor has imported PyTorch.
    if torch is not None and isinstance(matrix, torch.Tensor):
        # NumPy has no bfloat16. `force` detaches the tensor and brings it to the CPU.
        matrix = (matrix.double() if matrix.dtype == torch.bfloat16 else matrix).numpy(force=True)
    array = np.asarray(matrix)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"it has a {type(matrix).__name__}, which NumPy reads as {array.dtype.name}.")
    return array.astype(np.float32 if array.dtype == np.float32 else np.float64)
