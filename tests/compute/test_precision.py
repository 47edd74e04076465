"""What a GPU would meet, brought about on the CPU: bfloat16, and a lack of memory."""

import asyncio

import pytest
import torch

from evenhand import explain_sync
from evenhand.compute import Batcher, devices
from evenhand.explainers.training import Trainer

EXAMPLES = [(f"the mayor passed the {word} plan.", float(word == "vile")) for word in ["vile", "new"] * 8]


@pytest.mark.parametrize("saliency", ["gradient", "gradcam", "integrated"])
def test_saliency_in_mixed_precision(trained, tmp_path, monkeypatch, saliency):
    from evenhand import Explainer

    def explained(out):
        return explain_sync(
            [EXAMPLES[0][0]], Explainer(trained, saliency=saliency), out=tmp_path / out, progress=False
        ).rows[0][1]

    full = explained("full")
    monkeypatch.setattr(devices, "supports_bfloat16", lambda device: True)
    kinds = []

    def note(layer, _, output):
        kinds.extend([output.dtype] if isinstance(layer, torch.nn.Linear) else [])

    with torch.nn.modules.module.register_module_forward_hook(note):
        mixed = explained("mixed")
    assert set(kinds) == {torch.bfloat16} and mixed.probability == pytest.approx(full.probability, abs=0.02)
    assert mixed.ranked()[0].word == full.ranked()[0].word


def test_a_step_is_the_same_in_smaller_parts(tiny_bert):
    def stepped(room):
        trainer = Trainer(tiny_bert, EXAMPLES, epochs=1, learning_rate=1e-3, seed=0)
        for layer in trainer._encoder.network.modules():
            if isinstance(layer, torch.nn.Dropout):
                layer.p = 0.0
        read = trainer._log_odds

        def cramped(windows):
            if len(windows) > room:
                raise torch.OutOfMemoryError("CUDA out of memory.")
            return read(windows)

        trainer._log_odds = cramped
        trainer.step(trainer.batches()[0])
        return trainer.predict([text for text, _ in EXAMPLES])

    assert stepped(5) == pytest.approx(stepped(16), abs=1e-5)


async def test_batches_stay_small_after_memory_runs_out():
    sizes = []

    def cramped(items):
        sizes.append(len(items))
        if len(items) > 10:
            raise RuntimeError("CUDA out of memory.")
        return items

    batcher = Batcher(cramped, length=lambda _: 1, max_tokens=32)
    assert await asyncio.gather(*map(batcher.submit, range(200))) == list(range(200))
    assert sum(size > 10 for size in sizes) <= 3
