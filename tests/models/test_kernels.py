import os
import subprocess
import sys

import pytest
import torch

from asr.models.kernels import (
    Int8Linear,
    PackedWeight,
    attend_in_bfloat16,
    has_bfloat16_instructions,
    has_fast_bfloat16,
    has_packed_kernels,
    quantize_weight,
    spread_outliers,
)

pytestmark = pytest.mark.skipif(not has_packed_kernels(torch.device("cpu")), reason="needs AVX2")


def int8_linear(weight, bias=None):
    levels, scales, sums = quantize_weight(weight)
    return Int8Linear(PackedWeight.of(levels), scales, sums, bias)


@pytest.mark.parametrize("shape", [(96, 136), (70, 72), (1030, 264)])
def test_a_matrix_made_from_stored_bytes_multiplies_exactly(shape):
    torch.manual_seed(0)
    first, second = torch.randint(-60, 60, (2, *shape), dtype=torch.int8)
    rows = torch.randint(0, 255, (9, shape[1]), dtype=torch.uint8)
    similar = PackedWeight.of(first)
    copied = similar.with_bytes(PackedWeight.of(second).to_bytes())
    for packed, levels in ((copied, second), (similar, first)):
        found = packed.multiplier(torch.ones(shape[0]))(rows)
        assert torch.equal(found.long(), rows.long() @ levels.long().T)


@pytest.mark.parametrize(
    "limits", [{}, {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}]
)
def test_a_second_process_finds_all_of_its_weights_in_the_cache(random_parakeet, tmp_path, limits):
    def load(seed):
        code = f"import asr; asr.load({str(random_parakeet)!r}, device='cpu')"
        # glibc fills new memory with this byte, so a name that depends on such memory shows.
        changes = limits | {"ASR_CACHE": str(tmp_path), "MALLOC_PERTURB_": str(seed)}
        subprocess.run([sys.executable, "-c", code], env=os.environ | changes, check=True)
        return {path: path.stat().st_ino for path in tmp_path.rglob("*.safetensors")}

    first = load(1)
    assert first and load(2) == first


@pytest.mark.parametrize("rows", [1, 7, 300])
def test_int8_product_is_close_and_ignores_the_other_rows(rows):
    torch.manual_seed(rows)
    weight, bias = torch.randn(96, 128), torch.randn(96)
    inputs = (torch.randn(rows, 128) + 1) * torch.logspace(0, 3, rows)[:, None]
    linear, expected = int8_linear(weight, bias), inputs @ weight.T + bias
    assert ((linear(inputs) - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.02
    assert torch.allclose(linear(inputs)[:1], linear(inputs[:1]), rtol=1e-5, atol=1e-4)


def test_largest_products_do_not_saturate():
    inputs, weight = torch.ones(4, 128), torch.ones(16, 128)
    inputs[:, 0] = 0
    found = int8_linear(weight)(inputs)
    assert torch.allclose(found, inputs @ weight.T, rtol=0.01)


def test_rotation_keeps_products_and_shrinks_an_outlier():
    inputs, weight = torch.eye(64) * 100, torch.randn(8, 64)
    rotated = spread_outliers(inputs)
    assert torch.allclose(rotated @ spread_outliers(weight).T, inputs @ weight.T, atol=1e-3)
    assert rotated.abs().max() < 20


@pytest.mark.skipif(not has_bfloat16_instructions(), reason="needs bfloat16")
@pytest.mark.parametrize(
    ("amd", "amx", "expected"), [(True, False, True), (False, True, True), (False, False, False)]
)
def test_bfloat16_is_chosen_only_where_it_beats_float32(monkeypatch, amd, amx, expected):
    capabilities = {**torch.cpu.get_capabilities(), "sse4a": amd, "amx_bf16": amx}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert has_fast_bfloat16(torch.device("cpu")) == expected


@pytest.mark.skipif(not has_bfloat16_instructions(), reason="needs bfloat16")
@pytest.mark.parametrize(
    ("sharpness", "shared", "shift"), [(0, 0, 0), (3, 0, 0), (3, 50, 0), (60, 0, 0), (1, 0, -200)]
)
def test_bfloat16_attention_is_a_softmax_for_logits_of_any_size(sharpness, shared, shift):
    torch.manual_seed(0)
    queries = torch.randn(2, 70, 3, 64) * sharpness
    keys, values = torch.randn(2, 90, 3, 64) + shared, torch.randn(2, 90, 3, 64)
    bias = torch.rand(2, 90) * 3 + shift
    bias[1, 80:] = -torch.inf
    logits = torch.einsum("bqhd,bkhd->bhqk", queries, keys) / 8 + bias[:, None, None]
    expected = torch.einsum("bhqk,bkhd->bqhd", logits.softmax(3), values).flatten(2)
    memory = torch.cat([keys.flatten(2), values.flatten(2)], 2)
    found = attend_in_bfloat16(queries.flatten(2), memory, 3, bias)
    assert ((found - expected).norm(dim=2) / expected.norm(dim=2)).max() < 0.03
