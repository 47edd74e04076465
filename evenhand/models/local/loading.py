"""Telling what kind of model a config describes, and loading it with transformers."""

import torch
from transformers import AutoConfig, AutoTokenizer, PreTrainedConfig

from evenhand.compute import choose_device
from evenhand.compute.devices import supports_bfloat16
from evenhand.compute.quiet import loading
from evenhand.compute.sources import Folder, HubRepo
from evenhand.core.errors import UsageError
from evenhand.models.local.causal import CausalRunner
from evenhand.models.local.nli import NliRunner
from evenhand.models.local.seq2seq import Seq2SeqRunner
from evenhand.models.local.torch_runner import TorchRunner

RUNNERS: tuple[type[TorchRunner], ...] = (NliRunner, Seq2SeqRunner, CausalRunner)
SUGGESTION = (
    "Use an NLI classifier such as facebook/bart-large-mnli, a sequence-to-sequence model such as "
    "google/flan-t5-base, or a chat model such as ibm-granite/granite-3.3-2b-instruct."
)


def load(name: str, source: Folder | HubRepo, device_name: str | None) -> TorchRunner:
    device = choose_device(device_name)
    with loading(name, SUGGESTION):
        config = AutoConfig.from_pretrained(source.config.parent, trust_remote_code=False)
        runner = _runner_for(name, config)
        folder = source.fetch()
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # A chat model's weights may not fit otherwise.
        halve = runner is CausalRunner and (supports_bfloat16(device) or device.type == "mps")
        network, found = runner.auto_class.from_pretrained(
            folder,
            dtype=torch.bfloat16 if halve else torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        if missing := found["missing_keys"]:  # transformers would fill them with random numbers.
            raise UsageError(f"{name} lacks some of its weights, such as {min(missing)}. {SUGGESTION}")
        return runner(name, network.to(device), tokenizer)


def _runner_for(name: str, config: PreTrainedConfig) -> type[TorchRunner]:
    architecture = config.architectures[0] if config.architectures else config.model_type
    for runner in RUNNERS:
        if runner.supports(architecture, config):
            return runner
    raise UsageError(f"Evenhand cannot run {name} ({architecture}). {SUGGESTION}")
