"""The one hash by which logs, run folders and caches name a prompt, a setting or a request. Stored files rely on it."""

import hashlib
import json


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
