"""Keys and ID tokens that no honest provider would make."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

ISSUER = "https://id.example"
CLIENT_ID = "cardclash"


class Signer:
    def __init__(self, key_id, private=None, algorithm="ES256"):
        self.key_id, self.algorithm = key_id, algorithm
        self.private = private or ec.generate_private_key(ec.SECP256R1())
        writer = jwt.get_algorithm_by_name(algorithm)
        self.jwk = writer.to_jwk(self.private.public_key(), as_dict=True) | {"kid": key_id}

    def token(self, header=None, **changes):
        header = {"kid": self.key_id} if header is None else header
        return jwt.encode(claims(**changes), self.private, self.algorithm, header)


def claims(**changes):
    """A claim that is None is left out."""
    now_s = int(time.time())
    usual = {"iss": ISSUER, "aud": CLIENT_ID, "sub": "ada", "iat": now_s, "exp": now_s + 3600}
    return {name: value for name, value in (usual | changes).items() if value is not None}
