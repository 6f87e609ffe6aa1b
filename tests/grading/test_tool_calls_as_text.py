"""The forms follow vLLM 0.35's tool parsers."""

import pytest

from inspect_benchmarks.grading._choice.read import read_option
from inspect_benchmarks.grading._tool_calls import calls_tool_as_text

CALLS = {
    "hermes": '<tool_call>\n{"name": "answer", "arguments": {"answer": "B"}}\n</tool_call>',
    "name last": '<tool_call>\n{"arguments": {"answer": "B"}, "name": "answer"}\n</tool_call>',
    "bare json": 'Here it is.\n```json\n{\n  "name": "answer",\n  "arguments": {"answer": "B"}\n}\n```',
    "openai": r'{"type": "function", "function": {"name": "answer", "arguments": "{\"answer\": \"B\"}"}}',
    "llama 3": '<|python_tag|>{"name": "answer", "parameters": {"answer": "B"}}<|eom_id|>',
    "llama 3 tag": '<function=answer>{"answer": "B"}</function>',
    "llama 4": '<|python_start|>[answer(answer="B")]<|python_end|>',
    "olmo": "<function_calls>answer(answer='B')</function_calls>",
    "python": 'So I call it.\nanswer("B")',
    "gemma 3": '```tool_code\nprint(default_api.answer(answer="B"))\n```',
    "gemma 4": '<|tool_call>call:answer{answer:<|"|>B<|"|>}<tool_call|>',
    "functiongemma": "<start_function_call>call:answer{answer:<escape>B<escape>}<end_function_call>",
    "qwen coder": "<tool_call>\n<function=answer>\n<parameter=answer>\nB\n</parameter>\n</function>\n</tool_call>",
    "mistral list": '[TOOL_CALLS][{"name": "answer", "arguments": {"answer": "B"}}]',
    "mistral": '[TOOL_CALLS]answer[ARGS]{"answer": "B"}',
    "mistral without tokens": 'answer{"answer": "B"}',
    "harmony": "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.answer "
    '<|constrain|>json<|message|>{"answer":"B"}<|call|>',
    "harmony, recipient first": "<|start|>assistant to=functions.answer<|channel|>commentary json<|message|>"
    '{"answer":"B"}<|call|>',
    "harmony without tokens": 'analysisHm.assistantcommentary to=functions.answer json{"answer":"B"}',
    "deepseek v3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>answer\n```json\n"
    '{"answer": "B"}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>',
    "deepseek v3.1": '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>answer<｜tool▁sep｜>{"answer": "B"}',
    "deepseek v3.2": '<｜DSML｜function_calls>\n<｜DSML｜invoke name="answer">\n'
    '<｜DSML｜parameter name="answer" string="true">B</｜DSML｜parameter>\n</｜DSML｜invoke>',
    "kimi k2": "<|tool_calls_section_begin|><|tool_call_begin|>functions.answer:0<|tool_call_argument_begin|>"
    '{"answer": "B"}<|tool_call_end|><|tool_calls_section_end|>',
    "kimi k3": '<|open|>tools<|sep|><|open|>call tool="answer" index="1"<|sep|>'
    '<|open|>argument key="answer" type="string"<|sep|>B<|close|>argument<|sep|><|close|>call<|sep|>',
    "glm": "<tool_call>answer\n<arg_key>answer</arg_key>\n<arg_value>B</arg_value>\n</tool_call>",
    "minimax": '<minimax:tool_call>\n<invoke name="answer">\n<parameter name="answer">B</parameter>\n</invoke>',
    "cohere": '<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "answer", "parameters": {"answer": "B"}}]',
    "apertus": '<|tools_prefix|>[{"answer": {"answer": "B"}}]<|tools_suffix|>',
    "react": 'Thought: done.\nAction: answer\nAction Input: {"answer": "B"}',
}


@pytest.mark.parametrize("family", CALLS)
def test_a_call_is_seen_only_for_its_own_tool(family):
    assert calls_tool_as_text(CALLS[family], ["python", "answer"])
    assert not calls_tool_as_text(CALLS[family], ["python", "ans", "swer", "submit_answer"])
    assert not calls_tool_as_text(CALLS[family], [])


@pytest.mark.parametrize("family", CALLS)
def test_a_call_of_the_answer_tool_is_an_explicit_answer(family):
    assert read_option(CALLS[family], ["Lima", "Oslo"]) == ("B", "explicit")
    assert (
        read_option(CALLS[family].replace("answer", "web_search").replace("B", "vitamin B"), ["Lima", "Oslo"]) is None
    )


@pytest.mark.parametrize(
    "text",
    [
        "I would call the answer tool, or python, but I have neither.",
        'The format is `<function=answer>` or `answer(answer="B")`.',
        "```python\ndef answer(x=1):\n    return x\n```",
        '{"answer": "B"}',
        '{"name": "python", "family": "Pythonidae"}',
        "My answer (B) follows from web_search results.",
        "answer(s) may vary",
    ],
)
def test_a_mention_is_no_call(text):
    assert not calls_tool_as_text(text, ["answer", "python", "web_search"])
