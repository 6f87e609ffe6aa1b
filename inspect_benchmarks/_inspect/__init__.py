"""Every reliance on behaviour that Inspect does not document. tests/inspect/test_contract.py tests each."""

from .batches import SentBatches, is_batching, mend_batchers
from .commands import command, load_task_file, load_tasks, parse_arguments, resuming, task_parameters
from .errors import failure_of, logged_failure, was_cancelled
from .logs import outside_loop, run_coroutine, sample_reader, sample_writer, score_sample
from .models import (
    active_model,
    address_of,
    answered_by,
    has_own_key,
    loaded_by_hf,
    model_info,
    model_of,
    replace_default_cap,
)
from .registry import (
    PACKAGE,
    arguments_of,
    in_place_of,
    logged_scorers,
    packaged_scorer,
    score_names,
    step_name,
    steps_of,
)
from .samples import (
    History,
    current_call,
    finish_reason,
    history,
    last_call,
    mask_in_transcript,
    sample_question,
    sample_tools,
)
from .scheduling import scheduling
from .watchdog import Probe, Watchdog, probe_scorer
