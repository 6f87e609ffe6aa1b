"""What the fork server imports."""

import gc
from importlib import import_module

for name in ("_commands.run.process", "_registry"):
    import_module(f"inspect_benchmarks.{name}")
for name in ("inspect_ai._cli.main", "openai.resources", "genai_prices.data"):
    import_module(name)
for provider in ("openai", "openai_compatible"):
    import_module(f"inspect_ai.model._providers.{provider}")
# What Inspect and the tasks import only once a run has begun.
for name in ("agent._acp.server", "model._providers.anthropic", "hooks._startup", "_cli._scanner", "_control.server"):
    import_module(f"inspect_ai.{name}")
for name in ("chardet", "fastapi", "uvicorn", "httpcore2", "numpy", "IPython", "rich.markdown", "scipy.stats"):
    import_module(name)
for name in ("_math.grade", "_choice.read", "_final_answer", "_confidence", "_verdict"):
    import_module(f"inspect_benchmarks.grading.{name}")
gc.freeze()
