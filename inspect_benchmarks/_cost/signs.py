"""Signs, in a reply that came back as a success, that the set-up has spoilt it. Such an attempt is left ungraded."""

import math
import re
from collections import defaultdict

import anyio.to_thread
from inspect_ai.event import ModelEvent
from inspect_ai.model import Model, ModelOutput

from .._faults import Failure
from .._manifest import TOKENS_CUT
from ..grading import _readers as readers
from .prices import output_limit, prompt_tokens
from .room import Unchosen

SIGN = "sign"  # in a call's metadata: one of the keys below
PROMPT_CUT, HIDDEN_CAP, CALL_AS_TEXT = "prompt_cut", "hidden_cap", "tool_calls_as_text"
CAUSES = {
    PROMPT_CUT: "The server counted too few tokens for this prompt, so it has cut it. Raise the server's context.",
    HIDDEN_CAP: "The server cut the reply at a token cap of its own. Pass a higher --max-tokens if it allows one, or "
    "else that very number, to count such replies as the model's failures.",
    CALL_AS_TEXT: "A tool call arrived as text, so no tool ran. Check the server's tool parser.",
}
ANSWER_TOOLS = ("answer", "submit_answer")  # a call of these is read from the text just as well

FEWEST_TOKENS = 200  # no context is smaller, so a lower count is no real one
CHARACTERS_A_TOKEN = 8  # text takes 3 to 5, so over 5 is enough where the count is also the size of a context
FEWEST_BYTES_A_TOKEN = 3  # in any script
AMPLE_REPLY = 32_000  # tokens. A model whose limit is not known has itself to blame for a longer one.
_OWN_CAPS = {"max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict"}  # in `extra_body`


def spoilt(call: ModelEvent) -> Failure | None:
    sign = (call.metadata or {}).get(SIGN)
    return Failure(None, CAUSES[sign]) if sign in CAUSES else None


class Signs:
    """What one model's server has shown in one run."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._parses_calls = False
        self._shortest: dict[int, float] = defaultdict(lambda: math.inf)  # prompt, by its count of tokens
        self._longest: dict[int, int] = {}  # the counts of the three longest prompts, by their lengths

    async def of_answer(self, call: ModelEvent, output: ModelOutput) -> str | None:
        if sign := self.of_prompt(call, output):
            return sign
        if not output.choices:
            return None
        if self._met_hidden_cap(call, output):
            return HIDDEN_CAP
        return CALL_AS_TEXT if await self._is_unparsed_call(call, output) else None

    def of_prompt(self, call: ModelEvent, output: ModelOutput) -> str | None:
        """Some servers, such as Ollama, drop what does not fit their context and say nothing."""
        tokens = prompt_tokens(output.usage) if output.usage else 0
        if tokens < FEWEST_TOKENS or (output.metadata or {}).get(TOKENS_CUT):  # a checkpoint says when it cuts
            return None
        text = "".join(message.text for message in call.input)
        if len(text.encode(errors="replace")) <= FEWEST_BYTES_A_TOKEN * tokens:
            return None
        fills_context = tokens > 1000 and abs(tokens - 2 ** round(math.log2(tokens))) <= 4
        most = tokens * (5 if fills_context else CHARACTERS_A_TOKEN)
        # Tokenizers pack a run of one character, as in a drawing or a table, into few tokens.
        too_long = len(text) > most and len(re.sub(r"(.)\1{3,}", r"\1", text)) > most
        return PROMPT_CUT if self._stays_fixed(len(text), tokens) or too_long else None

    def _stays_fixed(self, length: int, tokens: int) -> bool:
        """Whether the three longest prompts all have this count, and so has one that is clearly shorter."""
        self._shortest[tokens] = min(length, self._shortest[tokens])
        self._longest = dict(sorted((self._longest | {length: tokens}).items())[-3:])
        shared = len(self._longest) == 3 and set(self._longest.values()) == {tokens}
        return shared and max(self._longest) > 1.05 * self._shortest[tokens]

    def _met_hidden_cap(self, call: ModelEvent, output: ModelOutput) -> bool:
        """A cap is a round number of tokens. A reply that fills the context is cut anywhere."""
        config, tokens = call.config, output.usage.output_tokens if output.usage else 0
        if output.stop_reason != "max_tokens" or not tokens or (tokens % 256 and tokens % 500):
            return False
        chosen = not isinstance(config.max_tokens, Unchosen | None) or _OWN_CAPS & set(config.extra_body or {})
        return not chosen and tokens < (output_limit(self._model) or AMPLE_REPLY)

    async def _is_unparsed_call(self, call: ModelEvent, output: ModelOutput) -> bool:
        """Once the server has passed on a call, one that arrives as text is the model's own mistake."""
        self._parses_calls = self._parses_calls or bool(output.message.tool_calls)
        names = [tool.name for tool in call.tools if tool.name not in ANSWER_TOOLS]
        if self._parses_calls or not names or call.tool_choice == "none":
            return False
        return await anyio.to_thread.run_sync(readers.calls_tool_as_text, output.completion, names)
