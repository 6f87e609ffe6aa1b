"""A budgeted run as a queue, with the real rules for sharing and admitting. For the tests and the benchmarks."""

import heapq
from dataclasses import replace

import numpy as np

from inspect_benchmarks._commands.run.sharing import Standing, share_out
from inspect_benchmarks._cost.budget import Costs, Window

CONNECTIONS = 100


def spent(costs, limit, shards, batch=False):
    """What a run of samples with these costs spends, and in how many waves. A dear sample is a slow one."""
    parts = [list(part) for part in np.array_split(costs, shards)]
    done, known, total, waves, first = [0] * shards, Costs(), 0.0, 0, True
    while True:
        waiting = [index for index in range(shards) if done[index] < len(parts[index])]
        standings = [Standing(0, shards, done[i], len(parts[i]) - done[i], known) for i in waiting]
        shares = share_out(standings, limit - total, limit, first) if waiting else []
        slots = len(costs) if batch else max(1, CONNECTIONS // shards)
        rounds = {
            index: _shard(parts[index][done[index] :], share, Window(replace(known)), slots, batch)
            for index, share in zip(waiting, shares, strict=True)
            if share
        }
        if not any(paid for paid, _ in rounds.values()):
            return total, waves
        for index, (paid, _) in rounds.items():
            done[index], total = done[index] + len(paid), total + sum(paid)
            for cost in paid:
                known.add(cost)
        waves, first = waves + max(count for _, count in rounds.values()), False


def _shard(costs, allowance, window, slots, batch):
    flying, paid, total, now, started = [], [], 0.0, 0.0, 0
    while True:
        while started < len(costs) and len(flying) < slots and window.has_room(allowance - total):
            heapq.heappush(flying, (now + (1 if batch else costs[started]), started))
            window.admit(started)
            started += 1
        if not flying:
            return paid, round(now)
        now, index = heapq.heappop(flying)
        paid.append(costs[index])
        window.end(index, costs[index])
        total += costs[index]


def trials(draw, samples, shards, batch, times):
    """The share of the budget that each seeded run spends, and its waves. The budget pays for about `samples`."""
    random = np.random.default_rng(1)
    for _ in range(times):
        costs = draw(random) * 1e-5
        total, waves = spent(costs, limit := samples * costs.mean(), shards, batch)
        yield total / limit, waves
