"""Machines on which llama.cpp cannot run, simulated by a stand-in for its package."""

import pytest
from structlog.testing import capture_logs

from evenhand import Call, LocalModel, UsageError
from evenhand.core.models import Report
from evenhand.models.local.llama import support

PACKAGE = """
class ggml_backend_dev_type:
    GGML_BACKEND_DEVICE_TYPE_GPU = 1
get_system_info = lambda: "CPU : AVX2 = {avx2} | "
get_device_info = lambda: [dict(type={kind}, description={gpu!r})]
"""
WHEEL = PACKAGE.format(avx2=1, kind=0, gpu="")
NO_LIBGOMP = "raise ImportError('libgomp.so.1: cannot open shared object file')"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def simulate(package, avx2=True):
        (tmp_path / "xllamacpp.py").write_text(package)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.setattr(support.platform, "machine", lambda: "x86_64")
        monkeypatch.setattr(support, "_cpu_features", lambda: {"AVX2": avx2})
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        support.llama_support.cache_clear()

    yield simulate
    support.llama_support.cache_clear()


@pytest.mark.parametrize(
    ("package", "avx2", "advice"),
    [(WHEEL, False, "AVX2"), ("import os; os._exit(132)", False, "AVX2"), (NO_LIBGOMP, True, "libgomp1")],
)
@pytest.mark.parametrize(("name", "quantization"), [("owner/m-GGUF", None), ("owner/m", "q4_0")])
async def test_a_need_is_named_before_any_download(machine, package, avx2, advice, name, quantization):
    machine(package, avx2)
    with pytest.raises(UsageError, match=advice):
        await LocalModel(name, quantization=quantization).identify()


async def test_without_avx2_a_model_runs_on_transformers(machine, tiny):
    machine(WHEEL, avx2=False)
    model = LocalModel(tiny("llama"))
    with capture_logs() as logs:
        reply = await model.complete(weigh("yes", "no"), Report())
    await model.close()
    assert not reply.model.endswith("q8_0")
    assert "AVX2" in logs[0]["event"]


def test_a_build_without_avx2_needs_none(machine):
    machine(PACKAGE.format(avx2=0, kind=0, gpu=""), avx2=False)
    assert support.llama_support().problem is None


@pytest.mark.parametrize(
    ("kind", "gpu", "is_used"),
    [
        (1, "NVIDIA GeForce RTX 4090", True),
        (1, "Apple M2", True),
        (1, "AMD Radeon RX 7900 XTX", True),
        (1, "Intel(R) Arc(TM) A770 Graphics", True),
        (1, "Intel(R) Iris(R) Xe Graphics", False),
        (1, "AMD Radeon 780M Graphics", False),
        (2, "Mali-G610", False),
    ],
)
def test_an_integrated_gpu_is_not_used(machine, kind, gpu, is_used):
    machine(PACKAGE.format(avx2=1, kind=kind, gpu=gpu))
    assert support.llama_support().has_gpu == is_used


def weigh(*answers):
    return Call([{"role": "user", "content": "the text"}], answers=answers)


async def test_emoji_are_weighed_as_the_original_model_weighs_them(tiny):
    folder, scores = tiny("llama"), []
    for quantization in ("q8_0", "none"):
        model = LocalModel(folder, quantization=quantization)
        scores.append(float((await model.complete(weigh("✅", "👎"), Report())).text))
        await model.close()
    assert scores[0] == pytest.approx(scores[1], abs=0.1)
