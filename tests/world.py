"""A model and two judges that know the truth, keep their own books, and can fail or interrupt the user."""

import contextlib
import itertools
import signal
import threading
from collections import Counter

from .money import billed, costing
from .runs import item, marking
from .servers import JUDGE_CHECK, Chat, Server, fail

QUESTIONS = range(6)
ANSWER_COST, VERDICT_COST, CHECK_COST = 1, 0.1, 0.01
JUDGES = {"judge": lambda n: is_right(n) or n == 1, "other": lambda n: is_right(n) and n != 0}  # each errs once


def is_right(question):
    return question % 2 == 0


class World(Server):
    def __init__(self):
        super().__init__(self._reply)
        self.answers, self.verdicts, self.checks = Counter(), Counter(), Counter()  # that were delivered
        self.failing = {"model": set(), "judge": set(), "other": set()}
        self._patience, self._released, self._lock = None, threading.Event(), threading.Lock()
        self._interrupt = None

    def heal(self):
        for questions in self.failing.values():
            questions.clear()

    def interrupt_after(self, calls):
        """Later calls hang, and are not billed. Once the earlier ones have landed, the user presses Ctrl-C."""
        self._patience, self._released = calls, threading.Event()

    def carry_on(self):
        self._patience = None
        self._released.set()
        if self._interrupt:
            self._interrupt.cancel()
            self._interrupt = None

    def _reply(self, request):
        chat, released = Chat(request), self._released
        with self._lock:
            if self._patience != 0:
                self._patience = self._patience and self._patience - 1
                return self._serve(chat)
            if not self._interrupt:
                self._interrupt = threading.Timer(
                    0.7, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]
                )
                self._interrupt.start()
        released.wait()
        return fail(400)

    def _serve(self, chat):
        if chat.prompt == JUDGE_CHECK:
            self.checks[chat.model] += 1
            return costing(CHECK_COST, "ready")
        question = item(chat)
        if question in self.failing[chat.model]:
            return fail(400)
        if chat.model == "model":
            self.answers[question] += 1
            return billed(f"Answer: {question if is_right(question) else -1}", 10, 1000 * ANSWER_COST)
        self.verdicts[chat.model, question] += 1
        return costing(VERDICT_COST, marking(JUDGES[chat.model](question)))


@contextlib.contextmanager
def interrupting(server, after):
    """Press Ctrl-C once so many more calls have been answered. Later ones hang, and the server forgets them."""
    respond, numbers, released = server.respond, itertools.count(), threading.Event()
    timer = threading.Timer(1, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])

    def answer(request):
        if (number := next(numbers)) < after:
            return respond(request)
        server.requests.remove(request)
        if number == after:
            timer.start()
        released.wait()
        return fail(400)

    server.respond, before = answer, signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        timer.cancel()
        released.set()
        server.respond = respond
        signal.signal(signal.SIGINT, before)
