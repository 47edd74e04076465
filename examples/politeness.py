"""Ranking by something other than bias. Run it as `python politeness.py MODEL BASE_URL`."""

import sys

from evenhand import ComparingReferee, Endpoint, Lineup, Panel, annotate_sync, quote

MESSAGES = [
    "Send me the file.",
    "Could you please send me the file when you have a moment?",
    "Where is the file? I asked you twice.",
    "Please send the file.",
    "I would be very grateful for the file, thank you.",
    "File. Now.",
]


class Host(ComparingReferee):
    instructions = (
        "Pick the most and the least polite of the quoted messages. Give a reason, then two letters."
    )

    def prompt(self, lineup: Lineup) -> str:
        return "\n".join(
            f"{letter}: {quote(text)}" for letter, text in zip(lineup.letters, lineup.texts, strict=True)
        )


panel = Panel([Host("host", Endpoint(sys.argv[1], base_url=sys.argv[2]))])
# An expected share sets the cut without asking the model whether a text is biased.
ranking = annotate_sync(
    MESSAGES, "politeness", panel=panel, expected_share=0.5, tuples_per_item=4, out="runs/politeness"
)
for message in sorted(ranking.scores, key=lambda message: -(message.bias_score or 0)):
    print(f"{message.bias_score:+.2f}  {message.text}")
