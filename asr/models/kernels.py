"""Fast x86 kernels. Every use of torch's private operators is in this file."""

import ctypes
import logging
import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from xxhash import xxh3_64_hexdigest

from asr.errors import first_line

Linear = Callable[[Tensor], Tensor]

ROW_TRAILER = 8  # bytes after each quantized row: its float32 scale and minimum
_POINTWISE = (1, 1), (0, 0), (1, 1), 1  # strides, padding, dilations and groups
_LOGIT_RANGE = 70  # nats above their mean; the logits of Whisper's encoders reach about 55


def has_packed_kernels(device: torch.device) -> bool:
    """Whether oneDNN's and FBGEMM's x86 kernels can run. All else takes the portable path."""
    return (
        device.type == "cpu"
        and platform.system() != "Darwin"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and _kernels_work()
    )


def _multiply(
    inputs: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none"
) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, activation, [], "")


def float_linear(weight: Tensor, bias: Tensor | None) -> Linear:
    """x @ weight.T + bias, on packed oneDNN weights where the CPU has kernels for them."""
    packable = has_packed_kernels(weight.device) and (
        weight.dtype == torch.float32
        or (weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )
    return _packed_linear(weight, bias) if packable else partial(F.linear, weight=weight, bias=bias)


def _packed_linear(weight: Tensor, bias: Tensor | None) -> Linear:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, None)
    return partial(_multiply, weight=packed, bias=bias)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the CPU multiplies bfloat16 faster than float32.

    Intel's do so only with AMX, which a virtual machine may hide. Their AVX-512 instruction for it
    has two thirds of the speed of float32.
    """
    if not (has_packed_kernels(device) and has_bfloat16_instructions()):
        return False
    capabilities = torch.cpu.get_capabilities()
    is_amd = capabilities["sse4a"]  # which Intel never had
    return is_amd or capabilities["amx_bf16"]


def _has_avx512() -> bool:
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def has_bfloat16_instructions() -> bool:
    return (
        _has_avx512()
        and torch.cpu.get_capabilities()["avx512_bf16"]
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def attend_in_bfloat16(queries: Tensor, memory: Tensor, heads: int, bias: Tensor) -> Tensor:
    """Attention of [batch, queries, width] over keys and values [batch, positions, 2 * width].

    `bias` [batch, positions] is added to the logits. Head by head, this takes a third of the time
    of torch's attention, which gains nothing from bfloat16.
    """
    keys, values = memory.unflatten(2, (2, heads, -1)).permute(2, 0, 3, 1, 4)
    by_head = queries.unflatten(2, (heads, -1)).transpose(1, 2)
    # A softmax ignores what all keys share. Without that, each query's logits average 0.
    centred = (keys - keys.mean(2, keepdim=True)).mul_(keys.shape[3] ** -0.5)
    to_bfloat16 = partial(Tensor.to, dtype=torch.bfloat16, memory_format=torch.contiguous_format)
    lefts, rights, summands = (
        to_bfloat16(each).flatten(0, 1) for each in (by_head, centred, values)
    )
    # Far below 0 a sigmoid is the exponential, and oneDNN takes it inside the multiplication.
    shifts = (bias.float() - _LOGIT_RANGE).repeat_interleave(heads, 0)
    sums, totals = [], []
    for left, right, summand, shift in zip(lefts, rights, summands, shifts, strict=True):
        weights = _multiply(left, right, shift, "sigmoid")
        sums.append(_multiply(weights, summand.T))
        totals.append(weights.sum(1, keepdim=True))
    divisors = torch.stack(totals).to(queries.dtype)
    if divisors.min() > 1e-32 and divisors.max() < 0.01:
        attended = (torch.stack(sums) / divisors).view(by_head.shape)
    else:  # weights vanished, or reached the bend of the sigmoid
        attended = F.scaled_dot_product_attention(by_head, keys, values, bias[:, None, None])
    return attended.transpose(1, 2).flatten(2)


def quantize_rows(rows: Tensor) -> Tensor:
    """float32 [rows, size] as uint8 [rows, size + ROW_TRAILER], in one pass.

    Each row has its own range, so its result doesn't depend on the rest of the batch.
    """
    return torch.ops.quantized.embedding_bag_byte_prepack(rows)


def weighted_row_sums(table: Tensor, indices: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Sum weights[i] * table[indices[i]] over the runs that begin at `starts`.

    `table` comes from `quantize_rows`, and is read once, without being expanded to floats.
    """
    return torch.ops.quantized.embedding_bag_byte_rowwise_offsets(
        table, indices, starts, False, 0, False, weights, None, False
    )


@cache
def _rotation() -> Linear:
    """By a 32 x 32 Hadamard matrix. Mixed signs keep a mean from piling up in one output."""
    matrix = reduce(torch.kron, [torch.tensor([[1.0, 1.0], [1.0, -1.0]])] * 5) / 32**0.5
    signs = torch.tensor([1 - 2 * (index**3 % 37 % 2) for index in range(32)])
    return _packed_linear(matrix * signs, None)


def spread_outliers(rows: Tensor) -> Tensor:
    """Rotate each block of 32 values, so that one large value doesn't set its whole row's range.

    The rotation is orthogonal: applied to both inputs and weights, it leaves products unchanged.
    """
    return _rotation()(rows.reshape(-1, 32)).view(rows.shape)


class QuantizedWeight(NamedTuple):
    levels: Tensor  # int8 [outputs, inputs + ROW_TRAILER]
    scales: Tensor  # [outputs]
    sums: Tensor  # [outputs], of each output's weights

    def facts(self) -> dict[str, Tensor]:
        """All but the levels themselves."""
        return {"shape": torch.tensor(self.levels.shape), "scales": self.scales, "sums": self.sums}


def quantize_weight(weight: Tensor) -> QuantizedWeight:
    """A weight [outputs, inputs] in 8 bits, with a scale for each output.

    Without VNNI, CPUs add two neighbouring uint8 * int8 products in 16 bits, and saturate.
    Keeping the sum of each pair of weights within 128 rules that out, and costs less than the
    usual remedy of giving up a whole bit.
    """
    weight = weight.float()
    pairs = (weight[:, 0::2] + weight[:, 1::2]).abs().amax(1)
    scales = torch.maximum(pairs, weight.abs().amax(1)).clamp(min=1e-12) / 127
    levels = (weight / scales[:, None]).round_()
    # Zero weights meet the trailer of each activation row, which then needs no copy to remove.
    padded = F.pad(levels.to(torch.int8), (0, ROW_TRAILER))
    return QuantizedWeight(padded, scales, levels.sum(1) * scales)


@dataclass(frozen=True)
class PackedWeight:
    """An int8 matrix in the order that oneDNN's kernels read it.

    With AVX2, oneDNN's matrix multiplication packs the weights anew at every call, which doubles
    the time of a decoding step. Its 1 x 1 convolution does the same sums, and keeps them packed.
    """

    opaque: Tensor

    @classmethod
    def of(cls, levels: Tensor) -> PackedWeight:
        if _has_avx512():
            return cls(torch.ops.onednn.qlinear_prepack(levels, None))
        kernel, scales = levels[:, :, None, None], torch.ones(len(levels))
        return cls(torch.ops.onednn.qconv_prepack(kernel, scales, 1.0, 0, *_POINTWISE, None))

    @classmethod
    def example(cls, outputs: int, inputs: int) -> tuple[PackedWeight, str]:
        """A matrix of this shape, and a name for the order that this machine packs it in.

        The name is a hash of the packed bytes, since oneDNN's own description varies between runs.
        """
        random = torch.Generator().manual_seed(0)
        rows, columns = (
            torch.randint(-60, 60, shape, generator=random, dtype=torch.int8)
            for shape in ((outputs, 1), (inputs,))
        )
        packed = cls.of(rows + columns)
        return packed, xxh3_64_hexdigest(packed._view().numpy().data)

    def to_bytes(self) -> Tensor:
        return self._view().clone()

    def with_bytes(self, content: Tensor) -> PackedWeight:
        """Another matrix of this layout, from its `to_bytes`."""
        other = PackedWeight(self.opaque.clone())
        other._view().copy_(content)
        return other

    def multiplier(self, scales: Tensor) -> Linear:
        """uint8 [rows, inputs] times this matrix, scaled to float32 [rows, outputs]."""
        weight = self.opaque, scales, torch.zeros(len(scales), dtype=torch.long), None
        output = 1.0, 0, torch.float32, "none", (), ""
        if _has_avx512():
            multiply = torch.ops.onednn.qlinear_pointwise.default
            return lambda rows: multiply(rows, 1.0, 0, *weight, *output)
        convolution = torch.ops.onednn.qconv_pointwise.default

        def convolve(rows: Tensor) -> Tensor:
            count, size = rows.shape  # as one line of pixels, with its channels last
            image = rows.as_strided((1, size, 1, count), (count * size, 1, count * size, size))
            convolved = convolution(image, 1.0, 0, *weight, *_POINTWISE, *output)
            return convolved.permute(0, 2, 3, 1).view(count, -1)

        return convolve

    def _view(self) -> Tensor:
        """Its memory as uint8, valid for as long as the matrix lives."""
        memory = ctypes.c_uint8 * torch.ops.mkldnn._nbytes(self.opaque)
        address = torch.ops.mkldnn.data_ptr(self.opaque)
        return torch.frombuffer(memory.from_address(address), dtype=torch.uint8)


class Int8Linear:
    """x @ weight.T + bias in 8-bit integers, from and to float32."""

    def __init__(
        self, weight: PackedWeight, scales: Tensor, sums: Tensor, bias: Tensor | None
    ) -> None:
        self._multiply, self._sums = weight.multiplier(scales.clone()), sums.clone()
        self._bias = torch.zeros_like(scales) if bias is None else bias.float()

    def __call__(self, inputs: Tensor) -> Tensor:
        rows = quantize_rows(inputs.reshape(-1, inputs.shape[-1]))
        _, scale, minimum = rows.view(torch.float32).tensor_split((-2, -1), 1)
        outputs = self._multiply(rows)
        # inputs = scale * levels + minimum, row by row.
        torch.addcmul(self._bias, outputs, scale, out=outputs)
        return outputs.addcmul_(minimum, self._sums).view(*inputs.shape[:-1], -1)


@cache
def _kernels_work() -> bool:
    """Private operators may change in any release of torch, so they are checked before use."""
    try:
        with torch.inference_mode():
            _check_kernels()
    except Exception as error:  # a changed operator can raise anything
        message = "The fast kernels don't work with this PyTorch, so float32 is used (%s)"
        logging.getLogger("asr").warning(message, first_line(error))
        return False
    return True


def _check_kernels() -> None:
    """Raise unless each kernel agrees with torch's public operators in float32."""
    random = torch.Generator().manual_seed(0)
    inputs, weight = torch.randn(2, 32, 64, generator=random)
    bias, indices = weight[:, 0].clone(), torch.arange(len(weight), dtype=torch.int32)
    levels, scales, totals = quantize_weight(spread_outliers(weight))
    copied = PackedWeight.example(*levels.shape)[0].with_bytes(PackedWeight.of(levels).to_bytes())
    rotated = Int8Linear(copied, scales, totals, bias)
    sums = weighted_row_sums(quantize_rows(inputs), indices, indices[:1], bias)
    results = {
        "float32": (_packed_linear(weight, bias)(inputs), F.linear(inputs, weight, bias)),
        "int8": (rotated(spread_outliers(inputs)), F.linear(inputs, weight, bias)),
        "8-bit keys": (sums, bias[None] @ inputs),
    }
    if has_bfloat16_instructions():
        memory = torch.cat([weight, inputs], 1)[None]
        expected = (inputs @ weight.T / 8 + bias).softmax(1) @ inputs
        results["bfloat16"] = attend_in_bfloat16(inputs[None], memory, 1, bias[None])[0], expected
    for name, (found, expected) in results.items():
        if not (found - expected).norm() < 0.1 * expected.norm():
            raise ArithmeticError(f"the {name} kernel gives wrong results")
