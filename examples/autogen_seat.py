"""An AutoGen agent in a referee's seat. Run it as `python autogen_seat.py MODEL BASE_URL`."""

import sys

from autogen_agentchat.agents import AssistantAgent

from evenhand import AutoGenAgent, ComparingReferee, Endpoint, Panel, annotate_sync

model = Endpoint(sys.argv[1], base_url=sys.argv[2])
# The client that the factory is handed keeps the guest to our limits, budget and transcript.
guest = AutoGenAgent(ComparingReferee("guest", model), lambda client: AssistantAgent("guest", client))
panel = Panel([guest, ComparingReferee("own", model)])
print(annotate_sync("sentences.csv", "political", panel=panel, all_vote=True, out="runs/autogen"))
