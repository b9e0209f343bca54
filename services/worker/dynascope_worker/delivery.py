"""Sending webhooks: signed, retried with backoff, and never redirected."""

import threading
from datetime import UTC, datetime

import httpx
import standardwebhooks
from cachetools import TTLCache

import dynascope
from dynascope_jobs.backend import Backend
from dynascope_jobs.logs import log_event
from dynascope_jobs.records import Record, decode, encode
from dynascope_jobs.settings import Settings
from dynascope_jobs.webhooks import allowed_url

# The seconds to wait after each failed attempt: about 28 hours in all.
PAUSES = (1, 5, 15, 60, 300, 1_800, 7_200, 18_000, 36_000, 36_000)
_TIMEOUT_SECONDS = 10


class Courier:
    def __init__(self, transport: httpx.BaseTransport | None = None) -> None:
        self._http = httpx.Client(
            transport=transport, timeout=_TIMEOUT_SECONDS, follow_redirects=False
        )
        # Waiting on a dead receiver for each of its many deliveries would hold up all the others.
        self._timed_out: TTLCache[tuple[str, bytes], str] = TTLCache(1_000, _TIMEOUT_SECONDS)
        self._lock = threading.Lock()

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
        receiver = delivery["owner"], url.netloc
        with self._lock:
            if lately := self._timed_out.get(receiver):
                return "pending", lately
        try:
            response = self._http.send(
                _signed_request(delivery, url, webhook["secret"]), stream=True
            )
            response.close()
        except httpx.HTTPError as error:
            if isinstance(error, httpx.TimeoutException):
                with self._lock:
                    self._timed_out[receiver] = type(error).__name__
            return "pending", type(error).__name__
        answer = f"HTTP {response.status_code}"
        if response.status_code == httpx.codes.GONE:
            return "disabled", answer
        return "delivered" if response.is_success else "pending", answer


def _signed_request(delivery: Record, url: httpx.URL, secret: str) -> httpx.Request:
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
        "webhook-signature": standardwebhooks.Webhook(secret).sign(id, now, body),
    }
    # Built apart from the client, so that no receiver's cookies travel with it.
    return httpx.Request("POST", url, content=body, headers=headers)
