"""A worker's side of a job record: claim it, hold the lease, and commit or hand it back."""

import time
from dataclasses import dataclass, field
from typing import Any, Self

from dynascope_jobs.database import Database
from dynascope_jobs.errors import Problem, UnavailableError
from dynascope_jobs.records import Draft, Record, encode

_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Ending:
    """How an attempt ended: what goes into the record, and the things that it made."""

    status: str
    fields: Record
    products: list[Draft] = field(default_factory=list)

    @classmethod
    def failure(cls, problem: Problem) -> Self:
        return cls("failed", {"outcome": encode({"error": problem.model_dump(exclude_none=True)})})


class Ledger:
    def __init__(self, database: Database, lease: float) -> None:
        self._database = database
        self.lease = lease

    def claim(self, id: str) -> Record | None:
        job: Record | None = self._insist("claim", id=id, lease=self.lease)
        return job

    def claim_in_batch(self, batch: str) -> Record | None:
        job: Record | None = self._insist(
            "claim_in_batch", batch=batch, lease=self.lease, first=True
        )
        return job

    def renew(self, job: Record, progress: float) -> bool:
        """Extend the lease. False if the job was cancelled, deleted or given to another worker."""
        return bool(self._database.call("renew", **_held(job), lease=self.lease, progress=progress))

    def hand_back(self, job: Record) -> None:
        """Queue the job again, at no cost to its attempts."""
        self._database.call("hand_back", **_held(job))

    def commit(self, job: Record, ending: Ending, claim_next: bool = False) -> Record | None:
        """End the job if this attempt still holds it; in the same write, claim its batch's next."""
        following: Record | None = self._insist(
            "commit",
            **_held(job),
            status=ending.status,
            fields=ending.fields,
            products=[vars(product) for product in ending.products],
            then_claim={"batch": job["batch"], "lease": self.lease} if claim_next else None,
        )
        return following

    def _insist(self, operation: str, **arguments: Any) -> Any:
        while True:
            try:
                return self._database.call(operation, **arguments)
            except UnavailableError:
                time.sleep(_RETRY_SECONDS)


def _held(job: Record) -> dict[str, Any]:
    return {"id": job["id"], "attempt": job["attempt"]}
