"""Replies that cost something, and prices for them."""

import json
from pathlib import Path

from inspect_ai.model import ModelCost, ModelInfo, set_model_info

from .servers import say

RATES = {"input": 0, "output": 1000, "input_cache_write": 0, "input_cache_read": 0}  # a dollar a thousand tokens out


def billed(reply, prompt, output, cached=0):
    response = say(reply) if isinstance(reply, str) else reply
    response.body["usage"] = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    response.body["usage"]["prompt_tokens_details"] = {"cached_tokens": cached}
    return response


def costing(dollars, reply):
    return billed(reply, 10, round(1000 * dollars))


def a_dollar_a_thousand(*models):
    for model in models:
        set_model_info(model, ModelInfo(cost=ModelCost(**RATES)))


def prices_file(*models):
    Path("prices.json").write_text(json.dumps(dict.fromkeys(models, RATES)))
    return ["--model-cost-config", "prices.json"]
