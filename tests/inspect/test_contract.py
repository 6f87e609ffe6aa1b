"""One test for each reliance in `_inspect/`, against Inspect itself. `make test-latest` runs them on its newest."""

from pathlib import Path

import anyio
import pytest
from inspect_ai import Task, score
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log, transcript
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, accuracy, includes, scorer
from inspect_ai.solver import chain, generate, solver, system_message, use_tools
from inspect_ai.tool import think
from inspect_ai.util import registry_create, store

from inspect_benchmarks import _inspect
from inspect_benchmarks._errors import RunStopped
from inspect_benchmarks._keys import remember
from inspect_benchmarks.scorers import boxed_answer

from ..runs import JUDGE, MODEL, evaluate, newest_log, shell
from ..servers import fail, say

pytestmark = pytest.mark.slow

KEY = "sk-contract-0123456789"


def task(count=1, **options):
    return Task([Sample(f"Item {n}?", target="1") for n in range(count)], **{"scorer": includes()} | options)


def seen_by_a_scorer(look, *, solver=None, **options):
    """What `look(state)` returns while the one sample is scored."""
    seen = []

    @scorer(metrics=[])
    def spy():
        async def score(state, target):
            seen.append(look(state))
            return Score(value=1)

        return score

    evaluate(task(scorer=spy(), solver=solver or generate()), fail_on_error=False, score_on_error=True, **options)
    return seen[0]


@solver
def step(work):
    async def solve(state, generate):
        await work(state)
        return state

    return solve


class Monitor:
    def __init__(self, stop_after=None):
        self.stop, self.calls, self.stop_after = None, [], stop_after

    async def before_sample(self):
        self.calls.append("before")

    def begin_sample(self):
        self.calls.append("begin")

    def after_sample(self, state):
        self.calls.append(f"after {len(state.scores)} score")
        if state.sample_id == self.stop_after:
            self.stop = RunStopped("Enough.")


def watched(start, count=1, **options):
    watchdog = _inspect.Watchdog(start)

    async def begin(state):
        watchdog.begin()

    return task(count, setup=step(begin), early_stopping=watchdog, cleanup=watchdog.cleanup, **options)


def test_a_packaged_scorer_is_found_again_from_its_logged_name(lab):
    lab.models["model"] = r"\boxed{1}"
    log = evaluate(task(scorer=boxed_answer()))
    assert log.eval.scorers[0].name == "inspect_benchmarks/boxed_answer"
    shell("inspect", "score", log.location, "--action", "overwrite", "--output-file", "again.eval")
    assert [grade.value for grade in read_eval_log("again.eval").samples[0].scores.values()] == ["C"]


def test_a_tasks_scorers_are_known_as_its_header_will_have_them(lab):
    lab.models["model"] = "1"
    built = task(scorer=[boxed_answer(), includes(ignore_case=False)])
    assert _inspect.logged_scorers(built) == evaluate(built).eval.scorers


def test_a_wrapper_is_logged_as_the_scorer_that_it_stands_in_for(lab):
    async def wrapper(state, target):
        return Score(value="C")

    lab.models["model"] = "2"
    log = evaluate(task(scorer=_inspect.in_place_of(includes(ignore_case=False), wrapper)))
    assert (log.eval.scorers[0].name, log.eval.scorers[0].options) == ("includes", {"ignore_case": False})
    assert log.results.scores[0].metrics["accuracy"].value == 1


def test_a_chain_has_the_steps_names_and_arguments_that_the_plan_records(lab):
    lab.models["model"] = "1"
    steps = [chain(system_message("Hi"), chain(system_message("Ho"))), generate()]
    plan = evaluate(task(solver=steps)).plan.steps
    ours = [(_inspect.step_name(one), _inspect.arguments_of(one)) for one in _inspect.steps_of(steps)]
    assert ours == [(one.solver, one.params_passed) for one in plan] and len(ours) == 3


def test_a_repeated_scorer_is_numbered(lab):
    lab.models["model"] = "1"
    log = score(evaluate(task(scorer=[includes(), includes()])), includes(), action="append", display="none")
    assert _inspect.score_names(log.eval) == list(log.samples[0].scores) and len(log.samples[0].scores) == 3


def test_a_task_file_registers_its_scorers_and_loads_with_arguments():
    Path("mine.py").write_text(
        "from inspect_ai import Task, task\nfrom inspect_ai.dataset import Sample\n"
        "from inspect_ai.scorer import includes, scorer\n"
        "@scorer(metrics=[])\ndef from_my_file():\n    return includes()\n"
        "@task\ndef mine(text='a'):\n    return Task([Sample(text)])\n"
    )
    _inspect.load_task_file("mine.py")
    assert callable(registry_create("scorer", "from_my_file"))
    assert [loaded.dataset[0].input for loaded in _inspect.load_tasks("mine.py", {"text": "b"})] == ["b"]


def test_a_tasks_parameters_are_known_without_building_it():
    assert _inspect.task_parameters("inspect_benchmarks/apex_shortlist")[:2] == ["dataset_name", "dataset_split"]
    assert _inspect.task_parameters("inspect_benchmarks/nothing") is None


def test_a_call_leads_back_to_its_model_and_address(lab):
    async def ask(state):
        # Inspect looks a name up once in a process, by making a model of that name at the default address.
        await get_model("openai-api/lab/elsewhere", base_url=f"{lab.url}/other").generate("Another model.")
        await get_model().generate("One call.")

    def look(state):
        past = _inspect.history(state)
        return [_inspect.address_of(_inspect.model_of(call)).rstrip("/") for call in past.calls + past.other_calls]

    lab.models |= {"model": "own", "elsewhere": "other"}
    assert seen_by_a_scorer(look, solver=step(ask)) == [f"{lab.url}/v1", f"{lab.url}/other"]


def test_a_models_facts_are_looked_up_without_loading_it():
    assert _inspect.model_info("hf/nobody/nothing") is None
    assert _inspect.model_info("openai/gpt-4o").context_length == 128_000


def test_the_eval_command_says_which_variable_sets_each_option():
    options = {option.name: option for option in _inspect.command("eval").params}
    assert options["temperature"].envvar == "INSPECT_EVAL_TEMPERATURE" and options["t"].multiple


def test_arguments_are_yaml_split_at_commas_and_laid_over_a_file():
    Path("task.yaml").write_text("a: 1\nb: 2")
    assert _inspect.parse_arguments(["b=true", "c=x,y"], "task.yaml") == {"a": 1, "b": True, "c": ["x", "y"]}


@pytest.mark.parametrize("status", [400, 401, 503])
def test_a_providers_status_words_and_code_survive_as_raised_and_as_logged(lab, status):
    raised = []

    async def ask(state):
        try:
            await get_model().generate("the request")
        except Exception as error:
            raised.append(_inspect.failure_of(error))
            raise

    lab.models["model"] = fail(status, "Its words.", code="its_code")
    seen = seen_by_a_scorer(lambda state: _inspect.history(state).error, solver=step(ask), max_retries=0)
    assert "the request" not in _inspect.logged_failure(newest_log().samples[0].error.message).text
    for failure in (raised[0], seen):
        assert failure.status == status and "Its words." in failure.text and "its_code" in failure.text
        assert "the request" not in failure.text


def test_an_interrupted_call_is_logged_as_cancelled(lab):
    async def give_up(state):
        async with anyio.create_task_group() as group:
            group.start_soon(get_model().generate, "Wait.")
            while not lab.requests:
                await anyio.sleep(0.01)
            group.cancel_scope.cancel()

    lab.models["model"] = lambda chat: lab.closing.wait() and "Too late."
    (call,) = seen_by_a_scorer(lambda state: _inspect.history(state).calls, solver=step(give_up))
    assert _inspect.was_cancelled(call.error)


def test_the_active_model_is_the_one_under_test_and_none_outside_a_run(lab):
    lab.models["model"] = "1"
    assert seen_by_a_scorer(lambda state: str(_inspect.active_model())) == MODEL
    assert anyio.run(anyio.to_thread.run_sync, _inspect.active_model) is None


def test_a_scorer_sees_the_samples_calls_notes_question_and_limit(lab):
    async def work(state):
        transcript().info("a note")
        await get_model(JUDGE).generate("Another model.")
        await get_model().generate("One call.")

    def look(state):
        return _inspect.history(state), _inspect.last_call(get_model(JUDGE)), _inspect.sample_question()

    lab.models |= {"model": "own", "judge": "other"}
    past, last, question = seen_by_a_scorer(look, solver=step(work), token_limit=20)
    assert [[call.output.completion for call in calls] for calls in past[:2]] == [["own"], ["other"]]
    assert ([note.data for note in past.notes], past.error, past.limit) == (["a note"], None, "token_limit")
    assert (last.output.completion, question) == ("other", "Item 0?")


def test_the_running_samples_tools_can_be_had_without_its_state(lab):
    lab.models["model"] = "1"
    offered = think()
    assert seen_by_a_scorer(lambda state: _inspect.sample_tools(), solver=use_tools(offered)) == [offered]


def test_the_servers_own_finish_reason_is_kept(lab):
    lab.models["model"] = say("Half a", "abort")
    (call,) = seen_by_a_scorer(lambda state: _inspect.history(state).calls)
    assert (call.output.stop_reason, _inspect.finish_reason(call.call)) == ("unknown", "abort")


def test_what_is_masked_in_the_transcript_is_masked_in_the_log(lab, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    lab.models["model"] = fail(401, f"Bad key {KEY}")
    options = {"fail_on_error": False, "score_on_error": True}
    remember([KEY])
    assert KEY in evaluate(task(), **options).model_dump_json()
    assert KEY not in evaluate(watched(lambda spec, attempts: Monitor()), **options).model_dump_json()


@pytest.mark.parametrize("scoring", [True, False])
def test_a_probe_reaches_the_scorer_before_the_question_and_outside_its_limits(lab, scoring):
    @scorer(metrics=[accuracy()])
    def checking():
        async def score(state, target):
            if isinstance(state, _inspect.Probe):
                await get_model(store().get("judge")).generate("Are you there?")
                raise _inspect.Probe.Done
            return Score(value=1)

        return score

    async def probe():
        store().set("judge", JUDGE)
        await _inspect.probe_scorer(lambda models: True)

    lab.models |= {"model": "1", "judge": say("Yes.", prompt_tokens=1000)}
    monitor = Monitor()
    monitor.before_sample = probe
    log = evaluate(watched(lambda spec, attempts: monitor, scorer=checking()), score=scoring, token_limit=100)
    assert (log.status, log.samples[0].limit, len(lab.chats("judge"))) == ("success", None, scoring)


def test_a_watchdog_ends_a_run_and_keeps_its_finished_samples(lab):
    lab.models["model"] = "1"
    monitor, started = Monitor(stop_after=2), []
    log = evaluate(watched(lambda spec, attempts: started.append(attempts) or monitor, 4), max_samples=1)
    assert (started, monitor.calls) == ([4], ["before", "begin", "after 1 score"] * 2)
    assert (log.status, "Enough." in log.error.message, len(log.samples)) == ("error", True, 2)


def test_a_watchdog_can_refuse_a_run_before_any_call(lab):
    def refuse(spec, attempts):
        raise RunStopped("No.")

    log = evaluate(watched(refuse))
    assert (log.status, "No." in log.error.message, lab.requests) == ("error", True, [])


def test_a_model_answered_by_another_function_is_logged_and_counted_as_itself(lab):
    async def relay(state):
        async def shout(*request, **named):
            output, call = await get_model().api.generate(*request, **named)
            output.metadata = {"raw": call.response["choices"][0]["message"]["content"].upper()}
            return output, call

        state.output = await _inspect.answered_by(get_model(), shout).generate(state.messages)

    lab.models["model"] = "one"
    log = evaluate(task(solver=step(relay)), log_model_api=False)
    (event,) = [event for event in log.samples[0].events if event.event == "model"]
    assert (event.model, event.output.metadata, list(log.stats.model_usage)) == (MODEL, {"raw": "ONE"}, [MODEL])


def test_a_provider_can_find_the_event_of_its_call_and_write_to_it(lab):
    lab.models["model"], model = "A", get_model(MODEL)
    send = model.api.generate

    async def noting(*arguments, **options):
        _inspect.current_call().metadata = {"seen": True}
        return await send(*arguments, **options)

    model.api.generate = noting
    events = evaluate(task(), model).samples[0].events
    assert [event.metadata for event in events if event.event == "model"] == [{"seen": True}]


def test_a_default_cap_can_be_replaced_and_an_own_key_is_told_from_a_variables(lab):
    lab.models["model"] = "A"
    model = get_model("together/model", base_url=f"{lab.url}/v1", api_key="passed-as-an-argument")
    _inspect.replace_default_cap(model, lambda default: default + 1)
    evaluate(task(), model)
    assert lab.chats("model")[0].body["max_tokens"] == 2049
    assert _inspect.has_own_key(model) and not _inspect.has_own_key(get_model(MODEL))


def test_the_eval_command_can_go_on_from_a_log(lab):
    lab.models["model"] = lambda chat: "A" if len(lab.requests) > 1 else fail(400)
    arguments = ["inspect_benchmarks/mmlu", "--model", MODEL, "-Tdataset_name=sample", "--limit=2", "--display=none"]
    for resumed in (False, True):
        with _inspect.resuming(newest_log().location if resumed else None, {}, {}):
            _inspect.command("eval").main(arguments, standalone_mode=False)
    assert (len(lab.requests), newest_log().results.completed_samples) == (3, 2)


def test_the_batcher_has_the_steps_that_are_wrapped():
    from inspect_ai.model._providers.util.batch import Batcher

    _inspect.mend_batchers()
    assert Batcher._batch_worker.__name__ == "work_then_reset" and Batcher._check_batch and Batcher._handle_batch_result


def test_a_log_is_read_scored_and_written_one_sample_at_a_time(lab):
    async def copy():
        header = _inspect.outside_loop(lambda: evaluate(task(2), max_samples=1, score=False))
        async with _inspect.sample_writer(header.model_copy(update={"samples": None}), "copy.eval") as write:
            for number in (1, 2):
                sample = await _inspect.sample_reader()(header.location, number, 1)
                await _inspect.score_sample(header, sample, [includes()], get_model("none/none"), {})
                await write(sample)

    lab.models["model"] = lambda chat: str(len(lab.requests))
    _inspect.run_coroutine(copy())
    assert [sample.scores["includes"].value for sample in read_eval_log("copy.eval").samples] == ["C", "I"]


def test_a_scheduler_gets_the_samples_question_by_question_and_may_skip_them(lab):
    class Scheduler:
        seen = []  # noqa: RUF012

        async def run(self, position, epoch, sample):
            self.seen.append((position, epoch))
            if not position:
                assert (await sample())["includes"].score.value == "I"

        def end(self):
            raise RunStopped("Enough.", "decided")

    lab.models["model"] = "No."
    with _inspect.scheduling(Scheduler()):
        log = evaluate(task(2), epochs=2)
    assert (Scheduler.seen, len(log.samples)) == ([(0, 1), (0, 2), (1, 1), (1, 2)], 2)
    assert RunStopped.parse(log.error.message).code == "decided"
