"""How talking to a board goes wrong."""

from pyh2ad.board.codec import Failure, Message, text


class LinkError(OSError):
    """The link is down. The message gives the likely cause."""


class BoardError(ValueError):
    """The board refused or failed a request. `code` is the protocol's failure code."""

    def __init__(self, message: str, code: int = Failure.NONE) -> None:
        super().__init__(message)
        self.code = code


class SessionLost(Exception):
    """The board no longer knows this host, so it has reset."""


def failure(message: Message) -> Exception:
    code, reason = message.failure.code, text(message.failure.text)
    if code == Failure.NO_SESSION:
        return SessionLost()
    name = next((known.name.lower() for known in Failure if known == code), code)
    return BoardError(f"the board says: {reason or f'failure {name}'}", code)
