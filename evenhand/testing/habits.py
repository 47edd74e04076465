"""Behaviours of real providers, for `FakeProvider(answer, habits=[...])`.

A habit takes a request's body and a function that gives the usual response, and returns a status and a body.
Each habit in the list sees the responses of those after it. Errors are worded as their providers word them.
"""

import json
import re
from collections.abc import Callable
from typing import Any

Body = dict[str, Any]
Response = tuple[int, Any]
Respond = Callable[[], Response]
Habit = Callable[[Body, Respond], Response]


def only_when(applies: Callable[[Body], object], habit: Habit) -> Habit:
    """A habit that shows only on the requests for which `applies` is true."""
    return lambda request, respond: habit(request, respond) if applies(request) else respond()


def retired_model(request: Body, respond: Respond) -> Response:
    """OpenAI's 404 for a model that was shut down."""
    return _error(404, f"The model `{request['model']}` has been deprecated.", code="model_not_found")


def cache_writes(request: Body, respond: Respond) -> Response:
    """OpenAI's report that the whole prompt was written to its cache, which costs more."""
    status, body = respond()
    if status == 200:
        body["usage"]["prompt_tokens_details"] = {"cache_write_tokens": body["usage"]["prompt_tokens"]}
    return status, body


def output_limit_error(needs: int) -> Habit:
    """OpenAI's and Azure's 400 for a request whose cap is below the tokens that the model `needs`."""
    message = (
        "Could not finish the message because max_tokens or model output limit was reached."
        " Please try again with higher max_tokens."
    )
    return only_when(lambda request: _cap(request) < needs, lambda *_: _error(400, message))


def unfinished_json_error(needs: int) -> Habit:
    """Groq's 400 for a request whose cap is below the tokens that the model `needs`."""
    error = _error(
        400,
        "Failed to generate JSON. Please adjust your prompt. See 'failed_generation' for more details.",
        code="json_validate_failed",
        failed_generation="max completion tokens reached before generating a valid document",
    )
    return only_when(lambda request: _cap(request) < needs, lambda *_: error)


def wrapped_errors(request: Body, respond: Respond) -> Response:
    """OpenRouter's "Provider returned error", with the real error as a string inside it."""
    status, body = respond()
    if status == 200:
        return status, body
    return _error(status, "Provider returned error", code=status, metadata={"raw": json.dumps(body)})


def low_credit(request: Body, respond: Respond) -> Response:
    """Anthropic's 400 for an account without credit."""
    return _error(400, "Your credit balance is too low to access the Anthropic API.")


def usage_limit_reached(request: Body, respond: Respond) -> Response:
    """Anthropic's 400 for an account at its own spending limit."""
    return _error(400, "You have reached your specified API usage limits.")


def billing_not_active(request: Body, respond: Respond) -> Response:
    """OpenAI's 429 for an account that cannot be billed."""
    return _error(429, "Your account is not active.", code="billing_not_active")


def key_limit_exceeded(request: Body, respond: Respond) -> Response:
    """OpenRouter's 403 for a key at its spending limit."""
    return _error(403, "Key limit exceeded", code=403)


def daily_quota_spent(request: Body, respond: Respond) -> Response:
    """Gemini's 429 that lists a quota for the minute before the one for the day."""
    violations = [{"quotaId": f"GenerateRequestsPer{span}PerProjectPerModel"} for span in ("Minute", "Day")]
    status, body = _error(429, "You exceeded your current quota.", details=[{"violations": violations}])
    return status, [body]


def long_input_forbidden(characters: int) -> Habit:
    """Together's 403 for a prompt of more than so many `characters`."""
    message = "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4097."
    return only_when(
        lambda request: sum(len(turn.get("content") or "") for turn in request["messages"]) > characters,
        lambda *_: _error(403, message),
    )


def no_system_role(request: Body, respond: Respond) -> Response:
    """The 400 that Gemma 2's chat template gives a system turn."""
    return _error(400, "System role not supported") if "system" in _roles(request) else respond()


def alternating_roles(request: Body, respond: Respond) -> Response:
    """The 400 that Mistral's chat template gives any chat but user, assistant, user and so on."""
    if any(role != ("user", "assistant")[place % 2] for place, role in enumerate(_roles(request))):
        return _error(400, "Conversation roles must alternate user/assistant/user/assistant/...")
    return respond()


def answer_in_reasoning(request: Body, respond: Respond) -> Response:
    """SGLang's reply with the whole answer in `reasoning_content`, and no `content`."""
    status, body = respond()
    if status == 200:
        message = body["choices"][0]["message"]
        message |= {"content": None, "reasoning_content": message["content"]}
    return status, body


def finish_reason(reason: str) -> Habit:
    """A billed reply with no text, which ends for a `reason` such as `guardrail_intervened` or `error`."""

    def habit(request: Body, respond: Respond) -> Response:
        status, body = respond()
        if status == 200:
            body["choices"][0] |= {"message": {"role": "assistant", "content": ""}, "finish_reason": reason}
        return status, body

    return habit


def no_thinking(request: Body, respond: Respond) -> Response:
    """Ollama's 400 for `reasoning_effort` on a model that does not reason."""
    if "reasoning_effort" in request:
        return _error(400, f'"{request["model"]}" does not support thinking')
    return respond()


def tools_without_reasoning(request: Body, respond: Respond) -> Response:
    """OpenAI's 400 for tools, unless `reasoning_effort` is `none`."""
    if "tools" in request and request.get("reasoning_effort") != "none":
        return _error(
            400,
            f"Function tools with reasoning_effort are not supported for {request['model']} in"
            " /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort"
            " to 'none'.",
        )
    return respond()


def signed_tool_calls(request: Body, respond: Respond) -> Response:
    """Gemini's call of the first tool offered, with a signature that later requests must send back."""
    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    made = [call for turn in request["messages"] for call in turn.get("tool_calls", ())]
    if any(call.get("extra_content") != signature for call in made):
        return _error(400, "Function call is missing a thought_signature in functionCall parts.")
    status, body = respond()
    if status == 200 and "tools" in request and not made:
        function = {"name": request["tools"][0]["function"]["name"], "arguments": "{}"}
        call = {"id": "call-1", "type": "function", "function": function, "extra_content": signature}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        body["choices"][0] |= {"message": message, "finish_reason": "tool_calls"}
    return status, body


def answer_in_reasoning_with(content: str) -> Habit:
    """LM Studio's reply with the whole answer in `reasoning_content`, beside an empty or blank `content`."""

    def habit(request: Body, respond: Respond) -> Response:
        status, body = answer_in_reasoning(request, respond)
        if status == 200:
            body["choices"][0]["message"]["content"] = content
        return status, body

    return habit


def calls_first_tool(arguments: Any = "{}", **fields: Any) -> Habit:
    """A call of the first tool offered, once in each chat. Its turn has any further `fields`."""

    def habit(request: Body, respond: Respond) -> Response:
        status, body = respond()
        if status == 200 and "tools" in request and not _tool_turns(request):
            function = {"name": request["tools"][0]["function"]["name"], "arguments": arguments}
            call = {"id": "call-1", "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call], **fields}
            body["choices"][0] |= {"message": message, "finish_reason": "tool_calls"}
        return status, body

    return habit


def tool_call_as_text(request: Body, respond: Respond) -> Response:
    """A call of the first tool that the server leaves in `content`, as llama.cpp does with SmolLM3's."""
    status, body = respond()
    if status == 200 and "tools" in request and not _tool_turns(request):
        call = json.dumps({"name": request["tools"][0]["function"]["name"], "arguments": {}})
        body["choices"][0]["message"]["content"] = f"\n<tool_call>\n{call}\n</tool_call>"
    return status, body


def wants_turn_back(**fields: Any) -> Habit:
    """DeepSeek's and OpenRouter's call of a tool, and their 400 unless its turn's `fields` come back."""

    def habit(request: Body, respond: Respond) -> Response:
        for name, value in fields.items():
            if any(turn.get(name) != value for turn in _tool_turns(request)):
                return _error(400, f"The `{name}` in the thinking mode must be passed back to the API.")
        return calls_first_tool(**fields)(request, respond)

    return habit


def rejects_turn_field(name: str) -> Habit:
    """A strict server's 400 for an earlier turn that has a field of this name."""
    return only_when(
        lambda request: any(name in turn for turn in request["messages"]),
        lambda *_: _error(400, f"For 'role:assistant', property '{name}' is unsupported"),
    )


def parses_earlier_arguments(request: Body, respond: Respond) -> Response:
    """The 400 that vLLM gives an earlier tool call whose arguments are empty or not JSON."""
    for turn in _tool_turns(request):
        for call in turn["tool_calls"]:
            try:
                json.loads(call["function"]["arguments"])
            except (TypeError, ValueError) as error:
                return _error(400, str(error))
    return respond()


def pads_to_the_cap(request: Body, respond: Respond) -> Response:
    """A reply from vLLM under a schema, which stops halfway and fills the cap with white space."""
    status, body = respond()
    if status == 200:
        choice, cap = body["choices"][0], int(min(_cap(request), 2**16))
        text = choice["message"]["content"]
        choice["message"]["content"] = text[: len(text) // 2] + " \n" * cap
        choice["finish_reason"] = "length"
        body["usage"] |= {"completion_tokens": cap, "total_tokens": body["usage"]["prompt_tokens"] + cap}
    return status, body


def thinks_first(token: str = "<think>", *, can_stop: bool = True) -> Habit:
    """A thinking model's logprobs, of a thought's first `token` unless it `can_stop` and is told to."""

    def habit(request: Body, respond: Respond) -> Response:
        status, body = respond()
        is_off = can_stop and request.get("chat_template_kwargs", {}).get("enable_thinking") is False
        if status == 200 and request.get("logprobs") and not is_off:
            top = [{"token": token, "logprob": 0.0}, {"token": "Yes", "logprob": -19.0}]
            body["choices"][0] |= {
                "message": {"role": "assistant", "content": f"{token} so the question is"},
                "finish_reason": "length",
                "logprobs": {"content": [{"top_logprobs": top}]},
            }
        return status, body

    return habit


def rejects_in_camel_case(setting: str) -> Habit:
    """A gateway's 400 for a `setting`, which it calls `topP` where the request had `top_p`."""
    name = re.sub(r"_(.)", lambda match: match[1].upper(), setting)
    error = _error(400, f"This model doesn't support the {name} field.")
    return only_when(lambda request: setting in request, lambda *_: error)


def tools_only_on_responses(request: Body, respond: Respond) -> Response:
    """OpenAI's 400s for tools on a model that cannot go without reasoning."""
    if request.get("reasoning_effort") == "none":
        return _error(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
    return tools_without_reasoning(request, respond)


def drops_earlier_turns(window: int) -> Habit:
    """Ollama's count of tokens, after it has left out the earlier turns that overflow its `window`."""

    def habit(request: Body, respond: Respond) -> Response:
        status, body = respond()
        if status == 200:
            sizes = [(turn["role"], len(turn.get("content") or "") // 4) for turn in request["messages"]]
            read = sum(size for _, size in sizes)
            for role, size in sizes[:-1]:
                if read > window and role != "system":
                    read -= size
            body["system_fingerprint"] = "fp_ollama"
            body["usage"] |= {
                "prompt_tokens": read,
                "total_tokens": read + body["usage"]["completion_tokens"],
            }
        return status, body

    return habit


def _tool_turns(request: Body) -> list[Body]:
    return [turn for turn in request["messages"] if turn.get("tool_calls")]


def _error(status: int, message: str, **fields: Any) -> Response:
    return status, {"error": {"message": message, **fields}}


def _cap(request: Body) -> float:
    return float(request.get("max_tokens") or request.get("max_completion_tokens") or "inf")


def _roles(request: Body) -> list[str]:
    return [turn["role"] for turn in request["messages"]]
