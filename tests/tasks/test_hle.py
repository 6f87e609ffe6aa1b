import base64
import io
import itertools
from pathlib import Path

import pytest
from PIL import Image

from inspect_benchmarks import hle

from ..images import data_uri, picture
from ..provider_errors import IMAGE_TOO_LARGE
from ..runs import JUDGE, evaluate, fair_judge, grades, item, marking, metrics, questions, write_rows
from ..servers import call

pytestmark = pytest.mark.slow


def test_the_calibration_test_vector(lab):
    def reply(chat):
        confidence, right = [(20, 10), (50, 30), (90, 40)][item(chat) % 3]
        return f"Explanation: none.\nAnswer: {item(chat) if item(chat) // 3 < right else -1}\nConfidence: {confidence}%"

    lab.models |= {"model": reply, "judge": fair_judge}
    scores = metrics(evaluate(hle(questions(300), judge_model=JUDGE)))
    names = ("accuracy", "calibration_error_official", "calibration_error")
    assert [round(scores[name], 4) for name in names] == [0.2667, 0.1291, 0.3162]


def test_calibration_is_taken_over_attempts_before_epochs_are_reduced(lab):
    replies = itertools.cycle(["Answer: 0\nConfidence: 100%", "Answer: 9\nConfidence: 0%"])
    lab.models["model"] = lambda chat: next(replies)
    scores = metrics(evaluate(hle(questions(1), grading="rules"), epochs=200))
    assert (scores["accuracy"], scores["calibration_error"]) == (0.5, 0)


@pytest.mark.parametrize(("reply", "heard", "recorded"), [("Confidence: 30%", 90, 30), ("Four in five.", 80, 80)])
def test_the_stated_confidence_comes_before_the_judges_reading(lab, reply, heard, recorded):
    lab.models |= {"model": f"Answer: 0\n{reply}", "judge": marking(True, confidence=heard)}
    assert grades(evaluate(hle(questions(1), judge_model=JUDGE)))["q0"].metadata["confidence"] == recorded


def test_images_go_by_path_under_their_real_type_and_only_when_asked_for(lab):
    image = picture("WEBP")
    data = questions(2, image=lambda n: data_uri(image, declared="jpeg") if n else "")
    assert [sample.id for sample in hle(data).dataset] == ["q0"]
    assert not Path("cache").exists()

    task = hle(data, multimodal=True, judge_model=JUDGE)
    path = Path(task.dataset[1].input[0].content[1].image)
    written = path.stat().st_mtime_ns
    lab.models |= {"model": "Answer: 1", "judge": fair_judge}
    evaluate(hle(data, multimodal=True, judge_model=JUDGE), sample_id="q1")

    text, sent = lab.chats("model")[0].messages[-1]["content"]
    assert (text["text"], sent["image_url"]["url"]) == ("Item 1?", data_uri(image, declared="webp"))
    assert (path.suffix, path.stat().st_mtime_ns) == (".webp", written)
    assert "base64" not in str(lab.chats("judge")[0].body)


def test_the_rationale_reaches_no_model_and_no_log(lab):
    lab.models |= {"model": "Answer: 0", "judge": fair_judge}
    log = evaluate(hle(questions(1, rationale="WORKED-SOLUTION"), judge_model=JUDGE))
    assert len(lab.requests) == 3 and not any(b"WORKED-SOLUTION" in request.body for request in lab.requests)
    assert "WORKED-SOLUTION" not in log.model_dump_json()
    assert all(
        label in lab.chats("model")[0].texts("system")[0] for label in ("Explanation:", "Answer:", "Confidence:")
    )


def test_filters_and_accuracy_by_category(lab):
    lab.models |= {"model": "Answer: 0", "judge": fair_judge}
    data = questions(6, category=lambda n: ["Math", "Biology/Medicine", "Other"][n % 3], answer_type="exactMatch")
    log = evaluate(hle(data, category=["math", "Biology/Medicine"], answer_type="exactMatch", judge_model=JUDGE))
    assert (len(log.samples), metrics(log)["Math"], metrics(log)["Biology/Medicine"]) == (4, 0.5, 0)
    assert len(hle("sample", answer_type="multipleChoice").dataset) == 3


def test_submit_answer_ends_the_episode_and_is_what_the_judge_sees(lab):
    lab.models |= {
        "model": call("submit_answer", answer="0", explanation="Why not.", confidence=35),
        "judge": fair_judge,
    }
    score = grades(evaluate(hle(questions(1), submit_tool=True, judge_model=JUDGE)))["q0"]
    assert (score.value, score.metadata["confidence"]) == ("C", 35)
    assert [chat.tools for chat in lab.chats("model")] == [["submit_answer"]]


OPTIONS = "\n\nAnswer Choices:\nA. salt\nB. sugar\nC. sand"
CASES = [  # reference, reply, the value by rules alone, whether cascade can settle it
    ("B", "Answer: B", "C", True),
    ("B", "**Answer:** C. sand", "I", True),
    ("B", "Answer: B. sand", "I", False),
    ("B", "Answer: A or B", "I", False),
    ("B", "I would go with sugar.", "C", False),
    ("Co", "Answer: Co", "C", True),
    ("Co", "Answer: CO", "I", False),
    ("Paris", "Explanation: x\nAnswer: **paris**.\nConfidence: 9%", "C", True),
    (r"\frac{\sqrt{2}}{2}", r"Answer: $1/\sqrt{2}$", "C", True),
    ("12", "Answer: 13", "I", False),
    ("12", "Answer: 12\nor perhaps 13", "I", False),
]


@pytest.fixture
def cases(lab):
    rows = [
        {"id": n, "question": f"Item {n}?" + OPTIONS * (reference == "B"), "answer": reference}
        for n, (reference, *_) in enumerate(CASES)
    ]
    lab.models |= {"model": lambda chat: CASES[item(chat)][1], "judge": marking(True)}
    return write_rows("cases.jsonl", rows)


def test_rules_need_no_judge_and_the_log_calls_the_score_a_lower_bound(lab, cases):
    log = evaluate(hle(cases, grading="rules"))
    assert [grades(log)[str(n)].value for n in range(len(CASES))] == [case[2] for case in CASES]
    assert "lower bound" in log.eval.metadata["note"] and len(lab.requests) == len(CASES)


def test_cascade_settles_only_what_is_beyond_doubt(lab, cases):
    log = evaluate(hle(cases, grading="cascade", judge_model=JUDGE))
    settled = [n for n, case in enumerate(CASES) if case[3]]
    assert sorted(map(item, lab.chats("judge"))) == sorted(set(range(len(CASES))) - set(settled))
    assert [grades(log)[str(n)].value for n in settled] == [CASES[n][2] for n in settled]
    assert metrics(log)["judge_calls_saved"] == pytest.approx(len(settled) / len(CASES))


def test_an_image_over_a_providers_limit_is_scaled_on_request_and_the_log_says_so(lab):
    def anthropic(chat):
        sent = Image.open(
            io.BytesIO(base64.b64decode(chat.messages[-1]["content"][1]["image_url"]["url"].split(",")[1]))
        )
        return "Answer: 0" if max(sent.size) <= 8000 and sent.format == "PNG" else IMAGE_TOO_LARGE

    Image.new("L", (14_950, 40)).save("wide.gif")
    lab.models["model"], data = anthropic, questions(1, image="wide.gif")
    whole = evaluate(hle(data, multimodal=True, grading="rules"))
    fitted = evaluate(hle(data, multimodal=True, grading="rules", image_max_pixels=8000, image_formats="png,jpeg"))
    assert "image_max_pixels" in whole.samples[0].error.message and metrics(fitted)["accuracy"] == 1
    assert (fitted.eval.metadata["images_changed"], fitted.eval.metadata["image_limits"]["max_pixels"]) == (1, 8000)
    assert fitted.eval.metadata["dataset_sha256"] == whole.eval.metadata["dataset_sha256"]
