"""Whether other fits are using the other cores, so that threads would only get in their way."""

from contextvars import ContextVar

crowded = ContextVar("crowded", default=False)
