"""Choosing whether llama.cpp or transformers runs a model. All of this may block."""

import shutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from evenhand.compute import choose_device
from evenhand.compute.sources import Folder, HubRepo, Source
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.models.local.llama.support import llama_support

if TYPE_CHECKING:
    from evenhand.models.local.runner import Runner

Quantization = Literal["q4_0", "q8_0", "none"]


@dataclass(frozen=True)
class Runtime:
    """How one model is run. A ready-made GGUF file is run as it is, so its `quantization` is `none`."""

    name: str
    source: Source
    device: str | None
    quantization: Quantization
    fingerprint: str

    @classmethod
    def choose(cls, name: str, source: Source, device: str | None, asked: Quantization | None) -> Self:
        needs_llama = asked not in (None, "none") or not isinstance(source, Folder | HubRepo)
        if needs_llama and (problem := llama_support().problem):  # Before anything is downloaded.
            raise UsageError(
                f'Cannot run {name}: {problem}. Or give a safetensors model, with quantization = "none".'
            )
        if asked == "none" or not isinstance(source, Folder | HubRepo):
            return cls(name, source, device, "none", source.fingerprint)
        from evenhand.models.local.llama.quantizing import usual_quantization

        usual = usual_quantization(source)
        if asked and not usual:
            raise UsageError(f"Evenhand cannot quantise {name}. Leave quantization out, or give a GGUF file.")
        if not asked and (not usual or _only_torch_reaches(device)):
            return cls.choose(name, source, device, "none")
        if problem := llama_support().problem:
            get_logger().warning(f"{name} runs unquantised, slower and in far more memory, because {problem}")
            return cls.choose(name, source, device, "none")
        chosen: Quantization = asked or usual  # type: ignore[assignment]
        return cls(name, source, device, chosen, f"{source.fingerprint}:{chosen}")

    def load(self) -> "Runner":
        source = self.source
        if not isinstance(source, Folder | HubRepo):
            path = source.fetch()
        elif self.quantization == "none":
            from evenhand.models.local.loading import load

            return load(self.name, source, self.device)
        else:
            from evenhand.models.local.llama.quantizing import quantized

            path = quantized(self.name, source, self.quantization)
        from evenhand.models.local.llama.runner import LlamaRunner

        has_gpu = llama_support().has_gpu
        if self.device not in (None, "cpu") and not has_gpu:
            raise UsageError(
                f"This build of xllamacpp cannot use {self.device}. Install its GPU build, or use the CPU."
            )
        return LlamaRunner(self.name, path, on_gpu=self.device != "cpu" and has_gpu)


def _only_torch_reaches(device: str | None) -> bool:
    """Whether the device is one that llama.cpp cannot use. Its build on PyPI has no CUDA."""
    if device is not None:
        return device != "cpu" and (":" in device or not llama_support().has_gpu)
    return bool(shutil.which("nvidia-smi")) and not llama_support().has_gpu and choose_device().type == "cuda"
