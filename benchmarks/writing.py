"""A referee's constrained reply from a local chat model, beside plain `transformers` on the same model."""

import argparse
import asyncio
import resource
import time
from importlib import resources

import psutil

from evenhand import BriefReferee, Call, Lineup, LocalModel
from evenhand.config.presets import GRANITE
from evenhand.core.models import Report
from evenhand.corpus import read_table
from support.processes import in_fresh_process
from support.report import print_table

WARM_UP = Call([{"role": "user", "content": "Hello."}], sampling={"max_tokens": 1})


def votes(count):
    texts = read_table(resources.files("evenhand") / "data" / "demo.csv").column("text")
    referee = BriefReferee("referee", LocalModel(GRANITE))
    for start in range(0, 4 * count, 4):
        lineup = Lineup(bias="political", texts=tuple(texts[start : start + 4]))
        turns = {"system": referee.instructions, "user": referee.prompt(lineup)}
        messages = [{"role": role, "content": content} for role, content in turns.items()]
        yield Call(messages, referee.schema(lineup), {"max_tokens": 128})


def peak_bytes():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def ours(name, count):
    async def run():
        model = LocalModel(name)
        await model.complete(WARM_UP, Report())
        began = time.perf_counter()
        replies = await asyncio.gather(*(model.complete(call, Report()) for call in votes(count)))
        seconds = time.perf_counter() - began
        served = sum(child.memory_info().rss for child in psutil.Process().children())
        await model.close()
        return seconds / count, sum(reply.usage.output for reply in replies) / count, peak_bytes() + served

    return asyncio.run(run())


def plain(name, count):
    """One reply at a time in float32, which is the faster type on most CPUs, held to the same schema."""
    import torch
    from llguidance import LLMatcher
    from llguidance.hf import from_tokenizer
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from evenhand.models.local.jobs import grammar_for

    tokenizer = AutoTokenizer.from_pretrained(name)
    network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    vocabulary = from_tokenizer(tokenizer, n_vocab=network.config.vocab_size)

    def write(call):
        prompt = tokenizer.apply_chat_template(
            call.messages, add_generation_prompt=True, enable_thinking=False, return_tensors="pt"
        )
        matcher, read = LLMatcher(vocabulary, grammar_for(call.schema)), prompt["input_ids"].shape[1]

        def constrain(tokens, logits):
            if tokens.shape[1] > read:
                matcher.consume_token(int(tokens[0, -1]))
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            return logits.masked_fill(allowed == 0, -torch.inf)

        options = {"max_new_tokens": call.max_tokens, "do_sample": False, "logits_processor": [constrain]}
        return network.generate(**prompt, **options).shape[1] - read

    network(torch.tensor([[0]]))
    began = time.perf_counter()
    written = sum(map(write, votes(count)))
    return (time.perf_counter() - began) / count, written / count, peak_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=GRANITE)
    parser.add_argument("--votes", type=int, default=8, help="Evenhand's votes, which share a batch.")
    parser.add_argument("--plain-votes", type=int, default=2)
    options = parser.parse_args()
    rows = []
    for name, measure, count in ("Evenhand", ours, options.votes), ("Plain", plain, options.plain_votes):
        seconds, tokens, peak = in_fresh_process(measure, options.model, count)
        rows.append([name, count, f"{seconds:.1f}", round(tokens), f"{peak / 1e9:.1f}"])
    print_table(["Runtime", "Votes", "Seconds a vote", "Tokens written a vote", "Memory, GB"], rows)


if __name__ == "__main__":
    main()
