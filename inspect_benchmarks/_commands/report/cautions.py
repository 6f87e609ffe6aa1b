"""What a reader must know beside a score, in words."""

from ..._cost.prices import dollars
from ..._record.run import Run
from ..json_types import ReviewedJson, ReviewersJson, RunJson, ScoresJson, TrackJson
from ..tables import percent, some_ids, with_interval

NOT_SHUFFLED = "not shuffled, so these questions are no fair sample: use --limit with --sample-shuffle SEED"
MOST_UNANSWERED = 0.1  # beyond this share, the prompt or the reader is more likely at fault than the model


def warnings_of(scores: TrackJson, run: Run) -> list[str]:
    """As the JSON has them. A table says of a deliberate limit that it is no fair sample once, for its column."""
    return doubts_of(scores, run) + ([NOT_SHUFFLED] if run.is_limited and not run.is_shuffled else [])


def doubts_of(scores: TrackJson, run: Run) -> list[str]:
    said = [*_failure_warnings(scores, run), *_data_warnings(run)]
    if run.stop_code == "budget" and not run.is_shuffled:
        said.append(NOT_SHUFFLED)
    return said + review_warnings(scores.get("reviewed"), scores.get("reviewers"))


def _failure_warnings(scores: ScoresJson, run: Run) -> list[str]:
    fallbacks = ", ".join(sorted({attempt.fallback for attempt in run.attempts if attempt.fallback}))
    unanswered = scores["no_answer"]
    server = "the judge's server" if any(a.prompt_cut and a.judge for a in run.attempts) else "the server"
    shares = {
        "of the tool calls failed or were blocked": scores.get("tool_errors"),
        "of the replies wrote a tool call as text, so none ran: check the server's tool parser": (
            scores.get("tool_calls_as_text")
        ),
        f"of the attempts are ungraded, as {server} cut their prompts: raise its context": scores.get("prompt_cut"),
        "of the attempts are ungraded, as the server cut them at a cap of its own: pass --max-tokens": (
            scores.get("hidden_cap")
        ),
        f"of the replies came from a fallback model: {fallbacks}": scores.get("fallback"),
        "of the prompts were longer than the model's context, and were scored without their start": (
            scores.get("cut_to_fit")
        ),
        "of the replies held no answer that could be read": unanswered if unanswered > MOST_UNANSWERED else 0,
    }
    said = [f"{percent(share)} {phrase}" for phrase, share in shares.items() if share]
    if cached := round(scores.get("cached", 0) * scores["attempts"]):
        said.append(f"{cached:,} of {scores['attempts']:,} replies came from Inspect's cache, and not from the model")
    if scores["cut_off"]:
        sampling = run.settings.sampling.items()
        limits = ", ".join(f"{name} {value:,}" for name, value in sampling if name.endswith(("_limit", "max_tokens")))
        said.append(
            f"{percent(scores['cut_off'])} of the replies were cut off{f' ({limits})' if limits else ''}, "
            f"and {scores['cut_off_correct']:,} of those still gave the right answer"
        )
    if endings := scores.get("endings"):
        said.append(f"made to answer at a limit: {', '.join(f'{name} {count:,}' for name, count in endings.items())}")
    return said


def _data_warnings(run: Run) -> list[str]:
    """Of a user's own data. A published benchmark's text-only part is its usual setting."""
    said, loaded = [], run.dataset_size
    if run.manifest.private and (left_out := run.metadata.get("image_questions_left_out")):
        said.append(
            f"only {loaded:,} of {loaded + left_out:,} questions, as the rest have images: pass multimodal=true"
        )
    if encodings := run.metadata.get("encodings"):
        said.append(f"the questions are not in Unicode, and were read as {', '.join(encodings)}")
    return said


def review_warnings(reviewed: ReviewedJson | None, reviewers: ReviewersJson | None) -> list[str]:
    said = []
    if reviewed and reviewed["labels"]:
        phrases = {
            "regraded since the review: the reviewed score stands, but its error rates no longer apply": (
                reviewed["regraded"]
            ),
            "a verdict has no random label, so the reviewed interval lets all of it be mistaken": (
                reviewed["unlabelled_strata"]
            ),
            "the reviewer passed over {:,} drawn rows: the reviewed score assumes they are like the rest": (
                reviewed["passed_over"]
            ),
            "{:,} answers were graded after the sample was drawn, so the interval lets them all be mistaken": (
                reviewed["left_out"]
            ),
        }
        said = [phrase.format(count) for phrase, count in phrases.items() if count]
    if reviewers and (rows := reviewers["to_settle"]):
        ids = some_ids(list(dict.fromkeys(row["id"] for row in rows)))
        said.append(f"the reviewers differ on {len(rows):,} answers, which `review --disputed` settles: {ids}")
    return said


def review_remarks(reviewed: ReviewedJson | None, reviewers: ReviewersJson | None) -> list[str]:
    phrases = []
    if reviewed and reviewed["labels"]:
        phrases.append(
            f"reviewed {with_interval(reviewed['accuracy'], reviewed['ci'])} from {reviewed['labels']:,} labels"
        )
        phrases.append(f"the judge alone gave {percent(reviewed['judge_accuracy'])}")
        rates = {
            "false accepts": (reviewed["false_accept"], reviewed["false_accept_ci"]),
            "false rejects": (reviewed["false_reject"], reviewed["false_reject_ci"]),
        }
        phrases += [f"{name} {with_interval(*rate)}" for name, rate in rates.items() if rate[0] is not None]
    if reviewers:
        kappa = "undefined" if reviewers["kappa"] is None else f"{reviewers['kappa']:.2f}"
        agreement = f"agree on {percent(reviewers['agreement'])} of {reviewers['answers']:,} answers, kappa {kappa}"
        phrases.append(f"{' and '.join(reviewers['names'])} {agreement}")
    return phrases


def remarks_of(scores: TrackJson, summary: RunJson, run: Run) -> list[str]:
    """The metrics that only some runs have, as short phrases."""
    phrases = [f"judge {run.judge}"] if run.judge else []
    if (split := scores.get("judge_disagreement")) is not None:
        phrases.append(f"judges split on {percent(split)}")
    phrases += review_remarks(scores.get("reviewed"), scores.get("reviewers"))
    if verified := summary.get("verified"):
        phrases.append(
            f"verified {with_interval(verified['accuracy'], verified['ci'])} on {verified['questions']:,} questions"
        )
    pass_at = scores.get("pass_at", {})
    phrases += [f"pass@{k} {percent(pass_at[k])}" for k in pass_at if k in ("2", "4", "8", "16", str(len(pass_at)))]
    phrases += [f"majority@{k} {percent(share)}" for k, share in scores.get("majority_at", {}).items()]
    if scores["ungraded"]:
        phrases.append(f"{percent(scores['accuracy_all'])} if ungraded is wrong")
    if run.manifest.rubric and (points := scores.get("mean_points")) is not None:
        low, high = scores["mean_points_ci"]
        phrases.append(f"{points:.2f} [{low:.2f}, {high:.2f}] of {run.manifest.rubric.out_of:g} points")
    others = {"macro": scores.get("macro_accuracy"), "calibration error": scores.get("calibration_error")}
    return phrases + [f"{name} {percent(share)}" for name, share in others.items() if share is not None]


def money_remarks(scores: TrackJson, summary: RunJson) -> list[str]:
    said = []
    own, judging = scores["model_cost"], scores["judge_cost"]
    if judging or (judging is None and own is not None):
        parts = ["unknown" if cost is None else dollars(cost) for cost in (own, judging)]
        said.append(f"cost of the model {parts[0]}, of the judge {parts[1]}")
    if judge_tokens := scores["judge_tokens"]:
        said.append(f"the judge used {judge_tokens:,} tokens besides")
    if summary.get("cost_estimated"):
        said.append("cost estimated from token counts, if the calls went to the vendor")
    if whole := summary.get("projected_cost"):
        cost, low, high = map(dollars, (whole["cost"], *whole["ci"]))
        spread = f"roughly {low} to {high}, or more, as no token cap bounds the replies"
        if whole["ceiling"] is not None:
            spread = f"95% interval {low} to {high}; {dollars(whole['ceiling'])} if every reply ran to the token cap"
        said.append(f"all {whole['questions']:,} questions would cost about {cost} ({spread})")
    return said
