import pytest
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from evenhand.compute.deberta import only_distances_within


@pytest.mark.parametrize("length", [3, 12, 15, 16, 40])
def test_hiding_far_positions_changes_no_result(length):
    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        pooler_hidden_size=16,
        initializer_range=0.5,
        relative_attention=True,
        position_buckets=16,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
    )
    network, tokens = DebertaV2ForSequenceClassification(config).eval(), torch.randint(1, 50, (2, length))
    with only_distances_within(network, length):
        shortened = network(tokens).logits
        assert len(network.deberta.encoder.get_rel_embedding()) == 2 * min(length, 16)
    assert torch.allclose(shortened, network(tokens).logits, atol=1e-4)
