"""A watch's scores in plain NumPy, for a steady feed without times or holes."""

import numpy as np

_BASELINE, _HOPS = 20, 4


def scores(pushes, window):
    """The score of each window after the baseline. Every push holds whole quarters of a window."""
    history, shares = [], 0.0
    learnt = waiting = mean = deviations = moves = 0
    found = []
    for counts, amplitudes in _windows(pushes, window):
        seen = counts.sum(axis=1, keepdims=True)
        usual = np.maximum(np.sum(shares, axis=-1, keepdims=True), 1e-9)
        gaps = (np.sqrt(counts / seen) - np.sqrt(shares / usual)) ** 2 * np.minimum(seen / usual, 1)
        row, score = np.concatenate([amplitudes, np.sqrt(gaps.sum(axis=1) / 2)]), 0.0
        if learnt > _HOPS * (_BASELINE - 1):
            wander = 20 * _HOPS * deviations / (learnt * moves)
            found.append(score := _score(row, history[: len(history) - waiting], wander, window))
        kept = history[-(2 * _HOPS * _BASELINE + waiting) :]
        history = np.concatenate([kept, [row]]) if learnt else row[None]
        if score > 2 or (score > 1 and waiting < 3 * _HOPS):
            waiting += 1
            continue
        learnt, waiting = learnt + 1, min(waiting + 1, _HOPS - 1)
        shares = shares + (counts - shares) / min(learnt, _HOPS * _BASELINE)
        deviations += (row[0] - mean) ** 2 * (1 - 1 / learnt)
        mean += (row[0] - mean) / learnt
        moves += (row[0] - history[-_HOPS - 1 :][0, 0]) ** 2
        if learnt == _HOPS * (_BASELINE - 1) + 1:
            history[: learnt // 4, 3:] = history[-(learnt // 4) :, 3:]
    return found


def _windows(pushes, window):
    """Each window's pattern counts at each lag; and its level, log spread and log mean step."""
    size, lags = window // _HOPS, 2 ** np.arange(min(window // 6, 64).bit_length())
    tail, rows = np.full(3 * lags[-1], np.nan), np.empty((0, 25 * len(lags) + 3))
    for push in pushes:
        values, hops = np.concatenate([tail, push]), push.reshape(-1, size)
        ends = np.arange(len(tail), len(values))
        a, b, c, d = (values[ends - back * lags[:, None]] for back in (3, 2, 1, 0))
        a_rank = (b > a).view(np.uint8) + (c > a) + (d > a)
        codes = np.where(a == a, 6 * a_rank + 2 * ((c > b).view(np.uint8) + (d > b)) + (d > c), 24)
        places = np.arange(len(push)) // size * len(lags) + np.arange(len(lags))[:, None]
        counts = np.bincount((25 * places + codes).ravel(), minlength=25 * len(lags) * len(hops))
        ordered, spikes = np.sort(hops), size // 32 + 1
        hops = np.clip(hops, ordered[:, spikes, None], ordered[:, -1 - spikes, None])
        means = hops.mean(axis=1), hops.var(axis=1), np.abs(np.diff(hops)).sum(axis=1) / size
        rows = np.vstack([rows[1 - _HOPS :], np.c_[counts.reshape(len(hops), -1), *means]])
        tail = values[-len(tail) :]
        if len(rows) >= _HOPS:
            sums = sum(rows[hop : len(rows) + 1 + hop - _HOPS] for hop in range(_HOPS))
            level, variance, step = sums[:, -3:].T / _HOPS
            amplitudes = np.column_stack([level, np.log(variance) / 2, np.log(step)])
            yield from zip(
                sums[:, :-3].reshape(len(sums), -1, 25)[..., :24], amplitudes, strict=True
            )


def _score(row, history, wander, window):
    moves = np.sort(np.abs(history[_HOPS:] - history[:-_HOPS]), axis=0)
    ordered, tail, levels = np.sort(history, axis=0), len(history) // 6, history[:, 0]
    least = np.maximum(moves[len(moves) // 2], [0.05] * 3 + [0.5 / window**0.5] * (len(row) - 3))
    up = np.maximum(ordered[-tail:].mean(axis=0) - ordered[-tail - 1], least)
    down = np.maximum(ordered[tail] - ordered[:tail].mean(axis=0), least)
    lately = len(levels) * levels.var() / (12 * moves[:, 0] @ moves[:, 0])
    latest = abs(levels[-1] - levels[-2 * _HOPS - 1]) / 2 * (lately > 1)
    room = max(3 * min(max(wander, lately), 1) ** 1.5, 0.45)
    wide = max(moves[len(moves) * 4 // 5, 0], latest)
    up[0] = down[0] = max(room * wide, np.exp(history[:, 1].mean()) / 4)
    return max(0, ((row - ordered[-1]) / up).max(), ((ordered[0] - row) / down)[:3].max())
