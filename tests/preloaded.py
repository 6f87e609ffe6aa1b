"""What the fork server imports."""

import gc
from importlib import import_module

from .forking import SHARD

for name in (SHARD, "inspect_benchmarks._registry", "inspect_ai._cli.main", "openai.resources", "genai_prices.data"):
    import_module(name)
for provider in ("openai", "openai_compatible"):
    import_module(f"inspect_ai.model._providers.{provider}")
gc.freeze()
