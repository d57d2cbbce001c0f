"""What Prometheus is told. Every label's values are fixed when the server starts."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REPLY_BUCKETS = 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 5


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "hybrid", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "hybrid", registry=registry)

        self.calls = counter("calls", "Calls and uploads taken", "path")
        self.finals = counter("finals", "Results given", "path", "status")
        self.refusals = counter("refusals", "Requests and calls refused", "reason")
        self.faults = counter("faults", "Requests that failed through a fault of the server's")
        self.lost_recordings = counter("lost_recordings", "Requests that --record could not keep")
        self.active = gauge("active_calls", "Calls and uploads under way")
        self.stale = gauge("stale", "1 while a path's files have changed and are refused", "path")
        self.reply_seconds = Histogram(
            "hybrid_reply_seconds",
            "From taking up a message of audio to having its reply",
            buckets=REPLY_BUCKETS,
            registry=registry,
        )
