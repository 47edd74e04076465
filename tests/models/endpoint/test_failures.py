import pytest

from evenhand.models.endpoint.failures import Kind, classify
from evenhand.models.endpoint.response import Response


def error(**fields):
    return {"error": fields}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        *[(status, "", Kind.PASSING) for status in (408, 409, 498, 500, 503)],
        (200, error(code=502, message="Upstream failed"), Kind.PASSING),
        (200, {"choices": []}, Kind.PASSING),
        (200, None, Kind.PASSING),
        (429, [error(code=429, message="You exceeded your current quota")], Kind.THROTTLED),
        (429, "", Kind.THROTTLED),
        (429, error(message="Limit reached on tokens per day (TPD)"), Kind.DAILY_QUOTA),
        (429, [error(details=[{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}])], Kind.DAILY_QUOTA),
        (413, "", Kind.TOO_LONG),
        (429, error(type="insufficient_quota"), Kind.QUOTA_SPENT),
        (429, error(code="project_spend_limit_exceeded"), Kind.QUOTA_SPENT),
        (429, error(details={"error_code": "enforced_spend_limit_reached"}), Kind.QUOTA_SPENT),
        (400, error(code="blocked_api_access"), Kind.QUOTA_SPENT),
        (402, "", Kind.QUOTA_SPENT),
        (429, error(code="rate_limit_exceeded", message="Request too large for m"), Kind.TOO_LONG),
        (400, error(code="context_length_exceeded"), Kind.TOO_LONG),
        (400, error(type="exceed_context_size_error"), Kind.TOO_LONG),
        (400, error(code="json_validate_failed", failed_generation="invalid model"), Kind.PASSING),
        (400, error(code="content_filter"), Kind.REFUSED),
        (403, error(message="Your input was flagged"), Kind.REFUSED),
        (200, {"choices": [error(code=403, message="Requires moderation")]}, Kind.REFUSED),
        (500, error(message="Conversation roles must alternate"), Kind.REJECTED),
        (401, "", Kind.BAD_KEY),
        (403, "Forbidden", Kind.BAD_KEY),
        (400, [error(message="API key not valid.")], Kind.BAD_KEY),
        (404, {"message": "The model `m` does not exist."}, Kind.UNKNOWN_MODEL),
        (404, {"error": "model 'm' not found"}, Kind.UNKNOWN_MODEL),
        (404, {"detail": "Not Found"}, Kind.WRONG_PATH),
        (405, "", Kind.WRONG_PATH),
    ],
)
def test_each_failure_has_its_kind(status, body, kind):
    assert classify(Response(status, body), has_worked=True).kind is kind


def test_a_402_with_retry_after_passes():
    assert classify(Response(402, "", {"retry-after": "1"}), has_worked=True).kind is Kind.PASSING


def test_a_web_page_means_a_wrong_url_unless_the_server_has_worked():
    page = Response(200, "<!doctype html>")
    assert classify(page, has_worked=False).kind is Kind.WRONG_PATH
    assert classify(page, has_worked=True).kind is Kind.PASSING
