"""MessagePack for records and state. An array is its shape and its little-endian bytes."""

from functools import cache
from typing import Annotated, Any, get_args

import msgspec
import numpy as np

from rillfit import limits
from rillfit.arrays import Floats

Packed = tuple[Annotated[list[int], msgspec.Meta(max_length=4)], memoryview]
MANY_NAMES = msgspec.Meta(max_length=1000)  # bounds what an imported file may decode to


def unpacked(packed: Packed | float, dtype: Any = "<f8") -> Floats:
    """A view of the bytes. A number is an array of no dimensions."""
    if isinstance(packed, int | float):
        return np.asarray(packed, float)
    shape, data = packed
    if not data and max(shape) > 2 * limits.SGD_COLUMNS:
        raise ValueError("an empty array claims a vast shape")
    return np.frombuffer(data, dtype).reshape(shape)


def _encode_array(array: Any) -> object:
    return (array.shape, array.ravel().data) if array.ndim else array.item()


@cache
def _dtype(annotation: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(get_args(get_args(annotation)[1])[0])
    return dtype.newbyteorder("<")


def _decode_array(annotation: Any, packed: Any) -> object:
    shape, data = packed
    return unpacked((shape, data), _dtype(annotation)).copy()


encode = msgspec.msgpack.Encoder(enc_hook=_encode_array).encode


def decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_decode_array)
