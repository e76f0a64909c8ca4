"""MessagePack for records and state. An array is its shape and its little-endian bytes."""

from functools import cache
from typing import Any, get_args

import msgspec
import numpy as np

from rillfit import limits

FORMAT = 1


def _encode_array(array: Any) -> object:
    if isinstance(array, np.generic):
        return array.item()
    return array.shape, array.tobytes()


@cache
def _dtype(annotation: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(get_args(get_args(annotation)[1])[0])
    return dtype.newbyteorder("<")


def _decode_array(annotation: Any, packed: Any) -> object:
    shape, data = packed
    if not data and max(shape) > 2 * limits.SGD_COLUMNS:
        raise ValueError("an empty array claims a vast shape")
    return np.frombuffer(data, _dtype(annotation)).reshape(shape).copy()


encode = msgspec.msgpack.Encoder(enc_hook=_encode_array).encode


def decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_decode_array)
