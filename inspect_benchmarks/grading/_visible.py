"""The part of a reply that is meant for the reader, whatever the model family's markers."""

import re
from typing import NamedTuple


class Markers(NamedTuple):
    """Regular expressions for one family. Reasoning runs from `opens` to `closes`; a `wrapper` is dropped."""

    opens: str = ""
    closes: str = ""
    ends_turn: str = ""
    wrapper: str = ""


_THINK = r"(?i:(?:\w{1,9}[:|_])?(?:think(?:ing)?|thought)(?:[:_]\w{1,16})?)>"
_HEADER = r"[^\n]{0,80}?<\|message\|>"
FAMILIES = {
    # Also <seed:think>, MiniMax's <mm:think>, Hunyuan's <think:suffix>, EXAONE's <thought> and ERNIE's <response>.
    "think tags": Markers(f"<{_THINK}", f"</{_THINK}", wrapper="</?response>"),
    "Qwen": Markers(ends_turn=r"<\|(?:im_end|endoftext)\|>|<\|im_start\|>user", wrapper=r"<\|im_start\|>assistant"),
    "DeepSeek": Markers(ends_turn="<[｜|](?:end▁of▁sentence|User)[｜|]>"),
    "Llama, OpenChat": Markers(ends_turn=r"<\|(?:eot|eot_id|eom_id|end_of_text|end_of_turn)\|>"),
    "Mistral": Markers(r"(?i:\[THINK\])", r"(?i:\[/THINK\])", r"</s>|\[INST\]"),
    "gpt-oss": Markers(
        r"<\|channel\|>analysis",
        rf"<\|channel\|>(?:final|commentary){_HEADER}",
        r"<\|(?:return|call|end)\|>",
        r"(?:<\|end\|>\s{0,2})?<\|start\|>assistant",
    ),
    "gpt-oss, special tokens dropped": Markers(
        r"\Aanalysis(?=[^\s:,.;])",
        r"assistantfinal|assistantcommentary to=\S{1,80} (?:json)?",
        wrapper=r"\Afinal(?=[A-Z*])",
    ),
    "Gemma": Markers(
        r"<\|channel>|<unused94>", r"<channel\|>|<unused95>", r"<end_of_turn>|<turn\|>|<eos>", r"\Athought\n"
    ),
    "Kimi": Markers("◁think▷", "◁/think▷"),
    "Kimi K3": Markers(
        r"<\|open\|>think<\|sep\|>",
        r"<\|close\|>think<\|sep\|>",
        r"<\|close\|>message<\|sep\|>|<\|end_of_msg\|>",
        r"<\|(?:open|close)\|>response<\|sep\|>",
    ),
    "GLM": Markers(ends_turn=r"<\|(?:user|observation)\|>"),
    "Seed, Hunyuan, MiniMax, EXAONE": Markers(ends_turn=r"<seed:eos>|<\|eos\|>|\[e~\[|\[\|endofturn\|\]"),
    "Cohere": Markers(
        r"<\|START_THINKING\|>",
        r"<\|END_THINKING\|>",
        r"<\|END_OF_TURN_TOKEN\|>",
        r"<\|(?:START|END)_(?:RESPONSE|TEXT)\|>",
    ),
    # Any model may write these words, so they mark reasoning only as a pair.
    "Granite": Markers(wrapper=r"\AHere(?: is|'s) my thought process:(?s:.*?)Here(?: is|'s) my response:"),
    "Apriel": Markers(closes=r"\[BEGIN FINAL RESPONSE\]", ends_turn=r"\[END FINAL RESPONSE\]"),
    "OpenThinker": Markers(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>", "", r"<\|(?:begin|end)_of_solution\|>"),
    "PLaMo": Markers(r"<\|plamo:begin_think:plamo\|>", r"<\|plamo:end_think:plamo\|>", r"<\|plamo:tag\|>"),
    "Inkling": Markers(
        r"<\|content_thinking\|>",
        r"<\|content_(?:text|invoke_tool_json)\|>",
        "",
        r"<\|(?:message_model|end_message)\|>",
    ),
    "Muse": Markers(r"to=self<\|message\|>", r"to=(?!self)\w{1,80}<\|message\|>", wrapper=r"<\|eom\|>"),
}
# GLM's box becomes the one that every reader knows.
_GLM_BOX = re.compile(r"<\|begin_of_box\|>(?![`'\"”]\W)((?:(?!<\|begin_of_box).)*?)<\|end_of_box\|>", re.DOTALL)
_HUNYUAN_REPLY = re.compile(r"\A<answer>\n(.*)\n</answer>\Z", re.DOTALL)


def _any(field: str) -> str:
    return "|".join(filter(None, (getattr(markers, field) for markers in FAMILIES.values())))


def _quoted(inside: str) -> str:
    """`inside` between quotation marks or backticks. In it, QUOTE stands for the closing one."""
    spans = (rf"{left}(?!\s){inside.replace('QUOTE', right)}(?<!\s){right}" for left, right in ("``", '""', "''", "“”"))
    return rf"(?<![^\s(\[*])(?:{'|'.join(spans)})(?!\w)"


# A marker is only text in quotation marks, in code, as HTML's strike-out, or as a word in the middle of a sentence.
_TEXT = (
    _quoted(r"[^QUOTE\n]{1,200}+")
    + r"|```(?s:.*?)```|(?<=\s)<s>[^<\n]{1,200}</s>"
    + rf"|(?<=[a-z] )(?:{_any('opens')}|{_any('ends_turn')})(?=[,.]| [a-z])"
)
_TOKEN = re.compile(
    r"(?=[^\w\s]|\A|assistant|to=)"  # where a marker can start: much faster than trying each everywhere
    rf"(?:(?P<text>{_TEXT})|(?P<wrapper>{_any('wrapper')})|(?P<opens>{_any('opens')})"
    rf"|(?P<closes>{_any('closes')})|(?P<ends_turn>{_any('ends_turn')}))"
)
_SPANS = [
    (re.compile(markers.opens), re.compile(f"{_quoted(f'(?:{markers.closes})')}|(?P<closes>{markers.closes})"))
    for markers in FAMILIES.values()
    if markers.opens
]


def visible_reply(text: str) -> str:
    """The reply without its reasoning, and up to the end of its turn.

    All before a lone closing marker is reasoning, since the prompt may have opened it. So is all after an unclosed one.
    """
    text, position = text.strip(), 0
    kept: list[str] = []
    while (token := _TOKEN.search(text, position)) and token.lastgroup != "ends_turn":
        kept.append(text[position : token.start()])
        position = token.end()
        if token.lastgroup == "closes":
            kept.clear()
        elif token.lastgroup == "opens":
            kept.append("\n")
            position = _end_of_reasoning(text, token)
        elif token.lastgroup == "text":
            kept.append(token[0])
    reply = ("".join(kept) + text[position : token.start() if token else None]).strip()
    return _GLM_BOX.sub(r"\\boxed{\1}", _HUNYUAN_REPLY.sub(r"\1", reply)).strip()


def opens_reasoning(prompt: str) -> bool:
    """Whether a rendered prompt ends with a marker that opens reasoning."""
    return bool(re.search(rf"(?:{_any('opens')})\Z", prompt.rstrip()))


def _end_of_reasoning(text: str, opening: re.Match[str]) -> int:
    """Only its own family's marker closes it, so that reasoning may hold anything else."""
    closing = next(closing for opens, closing in _SPANS if opens.match(text, opening.start()))
    return next((found.end() for found in closing.finditer(text, opening.end()) if found["closes"]), len(text))
