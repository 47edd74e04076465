"""Behaviours of real providers, for `FakeProvider(answer, habits=[...])`.

A habit takes a request's body and a function that gives the usual response, and returns a status and a body.
Each habit in the list sees the responses of those after it. Errors are worded as their providers word them.
"""

import json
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


def _error(status: int, message: str, **fields: Any) -> Response:
    return status, {"error": {"message": message, **fields}}


def _cap(request: Body) -> float:
    return float(request.get("max_tokens") or request.get("max_completion_tokens") or "inf")


def _roles(request: Body) -> list[str]:
    return [turn["role"] for turn in request["messages"]]
