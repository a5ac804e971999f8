"""Numbers of things, in messages."""

from collections.abc import Iterable

_MOST_LISTED = 8


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def channel_list(channels: Iterable[int]) -> str:
    numbers = [str(channel) for channel in sorted(channels)]
    more = f" and {len(numbers) - _MOST_LISTED} more" * (len(numbers) > _MOST_LISTED)
    return f"channel{'s' * (len(numbers) > 1)} {', '.join(numbers[:_MOST_LISTED])}{more}"
