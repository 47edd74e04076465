import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from evenhand.models.local.decoding import Decoding
from evenhand.models.local.prefixes import PrefixCache

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
}


@pytest.mark.parametrize(
    ("kind", "options"),
    [("llama", {}), ("mistral", {"sliding_window": 4}), ("gemma2", {"sliding_window": 4})],
)
@torch.inference_mode()
def test_rows_that_share_a_sequence_read_as_they_would_alone(kind, options):
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        kind, vocab_size=50, num_hidden_layers=2, initializer_range=0.3, **SIZES, **options
    )
    network = AutoModelForCausalLM.from_config(config).eval()
    prompts = [[3, 4, 5, 6, 7, 8, 9, 10, 11], [3, 4, 5, 20], [3, 4, 5, 30, 31]]

    def assert_as_alone(logits, tokens):
        assert torch.allclose(logits, network(torch.tensor([tokens])).logits[0, -1], atol=1e-4)

    batch = Decoding(network, PrefixCache(network), prompts)
    for logits, prompt in zip(batch.logits, prompts, strict=True):
        assert_as_alone(logits, prompt)
    assert_as_alone(batch.read({1: [21, 22, 23], 2: [32]})[0][1], [*prompts[1], 21, 22])
    batch.rewind(1, 5)
    batch.rewind(0, 0)
    second, third = batch.read({1: [40], 2: [41]})
    assert_as_alone(second[0], [*prompts[1], 21, 40])
    assert_as_alone(third[0], [*prompts[2], 32, 41])
