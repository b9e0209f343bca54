"""The Celery queues. A message holds only an id, and may be lost or repeated without harm."""

import ssl

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from dynascope_jobs.database import key
from dynascope_jobs.logs import log


def queue_name(kind: str) -> str:
    return key("queue", kind)


def task_name(kind: str) -> str:
    return f"dynascope.run_{kind}"


def celery_app(redis_url: str) -> Celery:
    app = Celery("dynascope", broker=redis_url.replace("unix://", "redis+socket://", 1), fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        # Leases recover lost work. Late acknowledgements would rerun long and crashing jobs.
        task_acks_late=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_use_ssl=redis_url.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
        broker_transport_options={
            # Otherwise each message is also noted, and struck off, in two more synced writes.
            "ack_emulation": False,
            "queue_order_strategy": "priority",
            "priority_steps": [0],
            "socket_timeout": 10,
            "socket_connect_timeout": 2,
        },
    )
    return app


class Queues:
    def __init__(self, redis_url: str) -> None:
        self.app = celery_app(redis_url)

    def wake(self, kind: str, id: str) -> None:
        """Ask a worker to look at a record. If this fails, the sweeper asks again."""
        try:
            self.app.send_task(task_name(kind), [id], queue=queue_name(kind), ignore_result=True)
        except (OperationalError, RedisError) as error:
            log.warning("The message for %s %s was not sent: %s", kind, id, error)
