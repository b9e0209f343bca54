"""Sending webhooks: signed, retried with backoff, and never redirected."""

from datetime import UTC, datetime

import httpx
import standardwebhooks

import dynascope
from dynascope_jobs.backend import Backend
from dynascope_jobs.logs import log_event
from dynascope_jobs.records import Record, decode, encode
from dynascope_jobs.settings import Settings
from dynascope_jobs.webhooks import allowed_url

# The seconds to wait after each failed attempt: about a day in all.
PAUSES = (1, 5, 15, 60, 300, 1_800, 7_200, 18_000, 36_000, 36_000)
_TIMEOUT_SECONDS = 10


class Courier:
    def __init__(self, transport: httpx.BaseTransport | None = None) -> None:
        self._http = httpx.Client(
            transport=transport, timeout=_TIMEOUT_SECONDS, follow_redirects=False
        )

    def __call__(self, backend: Backend) -> bool:
        """Attempt one delivery that is due, and say whether there was one."""
        delivery = backend.database.call("claim_delivery", lease=3 * _TIMEOUT_SECONDS)
        if delivery is None:
            return False
        status, answer = self.attempt(delivery, backend.settings)
        attempts = int(delivery["attempts"])
        if status == "pending" and attempts > len(PAUSES):
            status = "failed"
        pause = PAUSES[min(attempts, len(PAUSES)) - 1]
        backend.database.call(
            "settle_delivery", id=delivery["id"], status=status, answer=answer, pause=pause
        )
        log_event(f"webhook {status}", delivery=delivery["id"], answer=answer)
        return True

    def attempt(self, delivery: Record, settings: Settings) -> tuple[str, str]:
        """The delivery's new status, and what the attempt met."""
        webhook = decode(delivery, "webhook")
        try:
            # Checked again, since the operator may have withdrawn the host.
            url = allowed_url(webhook["url"], settings)
        except dynascope.InputError as error:
            return "failed", str(error)
        happened = datetime.fromtimestamp(float(delivery["created"]), UTC)
        body = encode(
            {"type": delivery["type"], "timestamp": happened, "data": decode(delivery, "data")}
        )
        id, now = f"msg_{delivery['id']}", datetime.now(UTC)
        headers = {
            "user-agent": f"Dynascope/{dynascope.__version__}",
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(webhook["secret"]).sign(id, now, body),
        }
        try:
            # Built apart from the client, so that no receiver's cookies travel with it.
            request = httpx.Request("POST", url, content=body, headers=headers)
            response = self._http.send(request, stream=True)
            response.close()
        except httpx.HTTPError as error:
            return "pending", type(error).__name__
        answer = f"HTTP {response.status_code}"
        if response.status_code == httpx.codes.GONE:
            return "disabled", answer
        return "delivered" if response.is_success else "pending", answer
