"""Prompts and reward functions, called as TRL's GRPO trainer calls them."""

import asyncio
import pickle
import sys

import pytest
from inspect_ai import Task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import match

import inspect_benchmarks
from inspect_benchmarks import apex_shortlist, hle, mmlu
from inspect_benchmarks.rewards import prompts, reward_function

from .runs import JUDGE, evaluate, fair_judge, item, questions, shell
from .servers import fail


def rewards(task, completions, reward=None):
    rows = prompts(task)[: len(completions)]
    extras = {"completion_ids": [[0]] * len(completions), "trainer_state": None, "log_metric": print}
    return (reward or reward_function(task))(prompts=rows.pop("prompt"), completions=completions, **rows, **extras)


@pytest.mark.parametrize("name", inspect_benchmarks.__all__)
def test_the_prompts_are_those_of_an_evaluation(lab, name):
    lab.models["model"] = "A"
    make = getattr(inspect_benchmarks, name)
    evaluate(make("sample", system_prompt="Be {brief}."), score=False, epochs=1, max_samples=1)
    dataset = prompts(make("sample", system_prompt="Be {brief}."))
    assert list(dataset["prompt"]) == [chat.messages for chat in lab.chats("model")]


def test_text_and_conversations_are_graded_by_the_tasks_rules():
    conversation = [{"role": "assistant", "content": r"<think>\boxed{9}</think>\boxed{\sqrt{1}}"}]
    assert rewards(apex_shortlist(questions(4)), [r"\boxed{0}", conversation, r"\boxed{0}", ""]) == [1, 1, 0, 0]
    task = mmlu(questions(2, choices=["red", "blue"], answer="B"))
    assert rewards(task, ["The answer is blue.", "A or B"]) == [1, 0]


def test_a_judged_reward_is_none_where_the_judge_fails_and_works_inside_a_running_loop(lab):
    async def in_a_notebook():
        return rewards(task, ["Answer: 0", "Answer: 0", "Answer: 2"], reward)

    lab.models["judge"] = lambda chat: fail(400) if item(chat) == 2 else fair_judge(chat)
    task = hle(questions(3), judge_model=JUDGE)
    reward = reward_function(task)
    assert asyncio.run(in_a_notebook()) == asyncio.run(in_a_notebook()) == [1, 0, None]


def test_images_are_a_column():
    dataset = prompts(hle("sample", multimodal=True))
    assert [len(images) for images in dataset["images"]] == [0] * 9 + [1] and dataset[9]["images"][0].size


def test_an_id_from_another_task_is_refused():
    with pytest.raises(ValueError, match="'q9' is not in this task"):
        reward_function(apex_shortlist(questions(1)))(completions=["x"], id=["q9"])


END = 9  # the token that ends a turn
SUPPOSING = r"Suppose it were \boxed{0}. Then we would get a contradiction since"


def tokenizer(generation_prompt):
    """One whose only special token is `END`."""
    tokenizers, transformers = pytest.importorskip("tokenizers"), pytest.importorskip("transformers")
    words = tokenizers.models.WordLevel({f"w{n}": n for n in range(END)} | {"<|im_end|>": END}, unk_token="w0")
    template = "{{ messages[0].content }}<|im_end|>\n<|im_start|>assistant\n" + generation_prompt
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(words), eos_token="<|im_end|>", chat_template=template
    )


def first_question(reward, *completions, **others):
    """The rewards for pairs of a completion and its tokens."""
    texts, tokens = zip(*completions, strict=True)
    return reward(completions=texts, completion_ids=tokens, id=["q0"] * len(texts), **others)


def test_a_completion_that_is_cut_off_is_told_from_its_batch():
    reward, whole = reward_function(apex_shortlist(questions(1))), r"So it is \boxed{0}, as required."
    batch = [(SUPPOSING, [1, 2, 3]), (whole, [1, END]), (whole, [1, 2, END]), (r"So it is \boxed{0}", [1, 2, 4])]
    assert first_question(reward, *batch) == [0, 1, 1, 1]
    assert first_question(reward, (SUPPOSING, [1, 2, 3]), (SUPPOSING, [1, 2, 3])) == [0, 0]


def test_a_tokenizer_tells_whether_a_lone_completion_is_cut_off():
    reward = reward_function(apex_shortlist(questions(1)), tokenizer(""))
    assert first_question(reward, (r"So it is \boxed{0}, as required.", [1, 2, END])) == [1]
    assert first_question(reward, (SUPPOSING, [1]), (r"So it is \boxed{0}", [1, 2])) == [0, 1]


def test_reasoning_that_the_template_opened_earns_nothing_until_it_is_closed():
    task = apex_shortlist(questions(1))
    unclosed, closed = (r"Let me try \boxed{0}", [1, 2, 3]), (r"Hm.</think>\boxed{0}", [1, END])
    assert first_question(reward_function(task, tokenizer("<think>\n")), unclosed) == [0]
    assert first_question(reward_function(task, tokenizer("<think>\n\n</think>\n")), unclosed) == [1]
    assert first_question(reward_function(task), unclosed, closed) == [0, 1]
    assert first_question(reward_function(task), unclosed, prompts=["Item 0?<|im_end|>assistant<think>\n"]) == [0]
    assert first_question(reward_function(task), unclosed, prompts=["Item 0?<|im_end|>assistant"]) == [1]


def calling(name, *arguments):
    calls = [{"type": "function", "function": {"name": name, "arguments": given}} for given in arguments]
    return [
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "name": name, "content": "Answer received."},
        {"role": "assistant", "content": "Done."},
    ]


def test_the_first_well_formed_call_of_the_answer_tool_is_the_answer():
    right, wrong = {"answer": "B"}, {"answer": "A"}
    expected = [
        (calling("answer", right), 1),
        (calling("answer", right)[:1], 1),
        (calling("answer", '{"answer": "B"}'), 1),
        (calling("answer", wrong, right), 0),
        (calling("answer", {"letter": "A"}, {"answer": 1}, "{", right), 1),
        (calling("other", right), 0),
        ("The answer is B.", 1),
    ]
    completions, values = map(list, zip(*expected, strict=True))
    path = questions(len(expected), choices=["red", "blue"], answer="B")
    assert rewards(mmlu(path, submit_tool=True), completions) == values
    assert rewards(mmlu(path), completions[:1]) == [0]


def test_hles_answer_tool_hands_in_an_answer():
    completion = calling("submit_answer", {"answer": "0", "explanation": "It is.", "confidence": 90})
    assert rewards(hle(questions(2), submit_tool=True, grading="rules"), [completion] * 2) == [1, 0]


def test_a_judged_reward_is_pickled_after_use_and_without_its_key(lab, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "a-secret-key")
    lab.models["judge"] = fair_judge
    task = hle(questions(2), judge_model="judge", judge_base_url=f"{lab.url}/v1", judge_api_key_var="JUDGE_KEY")
    reward = reward_function(task)
    assert rewards(task, ["Answer: 0"] * 2, reward) == [1, 0]
    pickled = pickle.dumps(reward)
    assert b"a-secret-key" not in pickled and pickle.loads(pickled).__name__ == "hle_reward"
    assert rewards(task, ["Answer: 0"] * 2, pickle.loads(pickled)) == [1, 0]


@pytest.mark.slow
def test_pickled_rewards_work_in_a_new_process(tmp_path):
    own = Task(dataset=[Sample("Item 0?", target="0", id="q0")], scorer=match("any"))
    functions = [reward_function(apex_shortlist(questions(1))), reward_function(own)]
    (tmp_path / "rewards").write_bytes(pickle.dumps(functions))
    script = (
        "import pickle, sys\n"
        "for reward in pickle.load(open(sys.argv[1], 'rb')):\n"
        r"    print(reward(completions=[r'\boxed{0} it is', 'No.'], id=['q0', 'q0']))"
    )
    assert shell(sys.executable, "-c", script, tmp_path / "rewards").stdout.split("\n")[:2] == ["[1.0, 0.0]"] * 2
