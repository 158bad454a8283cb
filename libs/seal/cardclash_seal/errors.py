"""Why something is not believed."""


class SealError(Exception):
    pass


class MalformedError(SealError):
    """It is not in the format, or is over a limit."""


class UnknownKeyError(SealError):
    """No trusted key has signed it."""


class SignatureError(SealError):
    """It claims a trusted key's signature, which does not hold."""


class ProofError(SealError):
    """The hashes do not lead to the root."""
