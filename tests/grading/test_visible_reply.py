"""The markers follow vLLM 0.35's reasoning parsers and the families' chat templates."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspect_benchmarks.grading import grade_math, read_choice, read_confidence, read_points, read_verdict
from inspect_benchmarks.grading._visible import visible_reply

# What stands before the reasoning, between it and the reply, and after the reply.
TURNS = {
    "qwen": ("<think>\n", "\n</think>\n\n", "<|im_end|>"),
    "deepseek": ("<think>", "</think>", "<｜end▁of▁sentence｜>"),
    "claude": ("<thinking>", "</thinking>", ""),
    "seed": ("<seed:think>", "</seed:think>", "<seed:eos>"),
    "minimax": ("<mm:think>", "</mm:think>", "[e~["),
    "hunyuan": ("<think:opensource>", "</think:opensource>", "<|eos|>"),
    "hunyuan a13b": ("<think>\n", "\n</think>\n<answer>\n", "\n</answer><|eos|>"),
    "exaone": ("<thought>\n", "\n</thought>\n", "[|endofturn|]"),
    "ernie": ("<think>\n", "\n</think>\n<response>\n", "\n</response>\n<|im_end|>"),
    "glm": ("<think>", "</think>", "<|user|>"),
    "mistral": ("[THINK]", "[/THINK]", "</s>"),
    "gpt-oss": ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>", "<|return|>"),
    "gpt-oss json": (
        "<|start|>assistant<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>",
        "<|end|>",
    ),
    "gpt-oss without tokens": ("analysisWe see. ", "assistantfinal", ""),
    "gemma": ("<|channel>thought\n", "<channel|>", "<turn|>"),
    "medgemma": ("<unused94>thought\n", "<unused95>", "<end_of_turn>"),
    "kimi": ("◁think▷", "◁/think▷", "<|im_end|>"),
    "kimi k3": (
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        "<|close|>response<|sep|><|close|>message<|sep|>",
    ),
    "cohere": ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|><|END_OF_TURN_TOKEN|>"),
    "openthinker": ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>", "<|end_of_solution|><|eot_id|>"),
    "plamo": ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>", "<|plamo:tag|>"),
    "inkling": ("<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>", "<|end_message|>"),
    "muse": ("to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>", "<|eot|>"),
}
GRANITE = ("Here is my thought process: ", "Here is my response: ", "<|end_of_text|>")
ANSWERS = ["Answer: A\n", r"\boxed{3}", "VERDICT: INCORRECT\n", "VERDICT: 2\n", "Confidence: 5%\n"]
REPLIES = ["B", '"B"', "`B`", r"So \boxed{7}.", "VERDICT: CORRECT", "VERDICT: 9", "Confidence: 80%", "No idea.", ""]
reasonings = st.lists(st.sampled_from([*ANSWERS, *"\"'`{\n ", "```", "<think>", "<|im_end|>"]) | st.text(), max_size=8)


def grades(text):
    readings = [read(text) for read in (read_verdict, read_points, read_confidence)]
    return read_choice(text, ["Lima", "Oslo"]), grade_math(text, "7"), grade_math(text, "3"), *readings


@pytest.mark.parametrize("markers", [*TURNS.values(), GRANITE], ids=[*TURNS, "granite"])
@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(reasonings.map("".join), st.sampled_from(REPLIES))
def test_reasoning_never_changes_a_grade(markers, reasoning, reply):
    before, between, after = markers
    text = before + reasoning + between + reply + after
    assert visible_reply(text) == reply
    assert grades(text) == grades(reply)


@pytest.mark.parametrize("family", TURNS)
def test_reasoning_may_be_opened_by_the_prompt_or_never_closed(family):
    before, between, after = TURNS[family]
    assert visible_reply("".join(ANSWERS) + between + "B" + after) == "B"
    assert visible_reply(before + "".join(ANSWERS)) == ""


@pytest.mark.parametrize(
    "end",
    [
        *("<|im_end|>", "<|endoftext|>", "\n<|im_start|>user", "<｜end▁of▁sentence｜>", "<｜User｜>", "<|eot_id|>"),
        *("<|eom_id|>", "<|end_of_text|>", "</s>", "[INST]", "<|return|>", "<|call|>", "<|end|>", "<end_of_turn>"),
        *("<turn|>", "<eos>", "<|end_of_msg|>", "<|user|>", "<|observation|>", "\n[END FINAL RESPONSE]"),
        "<|end_of_turn|>",
    ],
)
def test_what_follows_the_end_of_a_turn_is_not_the_reply(end):
    assert visible_reply(f"Answer: B{end}\nNext one.<think>Easy.</think>Answer: C") == "Answer: B"


@pytest.mark.parametrize(
    "text",
    [
        "`<|im_end|>` closes a turn.",
        'Reasoning sits between "<think>" and "</think>". Answer: B',
        "It writes `<think>...</think>` first, then '<eos>' and **`</s>`**.",
        "```\n<|im_start|>user\nHello<|im_end|>\n```\nAnswer: B",
        "The <think> tag and the <|endoftext|> token are special.",
        "It is <s>A</s> B.",
        "The box is `<|begin_of_box|>` to `<|end_of_box|>`.",
        "analysis of the data gives B.",
        "Here's my thought process: it is north.\nAnswer: B",
    ],
)
def test_a_quoted_marker_is_only_text(text):
    assert visible_reply(text) == text


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("<think>It asks about `</think>`. Answer: A", ""),
        ("One.<think>Hm.</think>Two.", "One.\nTwo."),
        ("Answer: A\n[BEGIN FINAL RESPONSE]\nB\n[END FINAL RESPONSE]<|end|>", "B"),
        ("finalB", "B"),
        ("thought\nB", "B"),
        ("It is <|begin_of_box|>7<|end_of_box|>.", r"It is \boxed{7}."),
    ],
)
def test_visible_reply(text, reply):
    assert visible_reply(text) == visible_reply(reply) == reply


@pytest.mark.parametrize("box", ["7", "$7$", r"\boxed{7}", r"\(\frac{14}{2}\)"])
def test_glm_boxes_hold_maths(box):
    assert grades(f"It is <|begin_of_box|>{box}<|end_of_box|>.")[1:3] == (True, False)
