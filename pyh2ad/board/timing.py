"""When to send a request again, and when to give up."""

from time import monotonic

from pyh2ad._abi import lib

BITS_A_BYTE = 10

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 1.0
# With one byte in 10,000 flipped and one lost, a 1 KB echo fails one time in three; 17 in a row is
# once in 10^8.
PROMPT_RETRIES = 16


class RetryTimer:
    """The board has `timeout_s` to answer. Time that bytes spend on the wire does not count."""

    def __init__(self, baud: int, timeout_s: float) -> None:
        self._byte_s, self._timeout_s = BITS_A_BYTE / baud, timeout_s
        self._answer_s = 0.0  # how long the board last took, so that a slow one is not nagged
        self._backlog_s = 0.0  # of the last request's copies, which may still be on their way
        self.start(0, False)

    def start(self, count: int, prompt: bool, ahead_s: float = 0.0) -> None:
        """A request of `count` bytes is sent, behind others that take `ahead_s`. If `prompt`,
        damage is answered at once."""
        self.received = 0
        self._start, self._sending_s = monotonic() + ahead_s, count * self._byte_s
        self._prompt_retries = PROMPT_RETRIES * prompt
        self._most_bytes = lib.H2AD_MAX_FRAME * (1 + self._prompt_retries)
        self._pause_s = max(_FIRST_PAUSE_S, min(2 * self._answer_s, _LONGEST_PAUSE_S))
        self._sent_by = self._start + self._backlog_s + self._sending_s
        # A lost delimiter shows only when a second copy has crossed the wire too.
        self._deadline = self._sent_by + self._sending_s + self._timeout_s
        self._backlog_s = 0.0

    def arrived(self, count: int) -> None:
        """Endless garbage buys no more time than the replies could have needed."""
        seconds = self._byte_s * max(0, min(count, self._most_bytes - self.received))
        self.received += count
        self._sent_by += seconds
        self._deadline += seconds

    def answered(self) -> None:
        on_the_wire = self._sending_s + self.received * self._byte_s
        self._answer_s = monotonic() - self._start - on_the_wire

    def expired(self) -> bool:
        return monotonic() > self._deadline

    def retry(self, damage: bool) -> bool:
        """Whether to send another copy now."""
        now = monotonic()
        if damage and self._prompt_retries > 0:
            self._prompt_retries -= 1
            self._deadline += self._sending_s
        elif self._sent_by + self._pause_s < now <= self._deadline:
            self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        else:
            return False
        self._sent_by = max(self._sent_by, now) + self._sending_s
        self._backlog_s += self._sending_s
        return True
