"""The client's errors. Where the service gave a reason, that reason is the message."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dynascope_client.jobs import Job


class ClientError(Exception):
    """The base of every error raised on purpose."""


class UnreachableError(ClientError):
    """No answer came, however often the request was sent."""


class ServiceError(ClientError):
    """The service refused a request. `problem` is its whole problem document."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.problem = problem
        self.status: int = problem["status"]

    def __str__(self) -> str:
        return str(self.problem["detail"])


class AmbiguousFileError(ServiceError):
    """Upload the file again with `option` set to one of `choices`, and with `also`."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self.option: str = problem["option"]
        self.choices: list[str] = problem.get("choices", [])
        self.also: dict[str, str] = problem.get("also", {})


class JobError(ClientError):
    """A job that was run for its result failed, or was cancelled."""

    def __init__(self, job: "Job") -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        return self.job.error.detail if self.job.error else f"Job {self.job.id} was cancelled."
