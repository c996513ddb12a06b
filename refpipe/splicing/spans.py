"""Treat all that lasts for a while in a motion alike: its contacts, hand shapes and props."""

from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any

from refpipe.core.contacts import Span
from refpipe.core.motion import Motion


def spans_of(motion: Motion) -> dict[str, tuple[Any, ...]]:
    """Return each kind of span that the motion has any of, by the name of its field."""
    values = {field.name: getattr(motion, field.name) for field in fields(motion)}
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, tuple) and value and isinstance(value[0], Span)
    }


def with_spans(motion: Motion, spans: dict[str, Iterable[Any]]) -> Motion:
    ordered: dict[str, Any] = {
        name: tuple(sorted(some, key=lambda span: span.start)) for name, some in spans.items()
    }
    return replace(motion, **ordered)


def respanned(motion: Motion, change: Callable[[Any], Iterable[Span]]) -> Motion:
    """Put any number of spans in the place of each."""
    changed = {name: (new for one in some for new in change(one)) for name, some in spans_of(motion).items()}
    return with_spans(motion, dict(changed))
