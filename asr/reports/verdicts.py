"""A diagnosis in words. The terminal and the page say the same."""

from asr.diagnosis.results import Diagnosis, Error, Fault, Pruned
from asr.diagnosis.trials import Tuning
from asr.reports.scores import counted, percent

_RULES = {
    "width": "the beam had no room for it",
    "stop": "it could no longer beat a finished text",
    "margin": "the `margin` shortcut did that, and --exact turns it off",
    "merge": "the `merge` shortcut did that, and --exact turns it off",
    "horizon": "the `horizon` shortcut did that, and --exact turns it off",
}
_SHARES = {"search": "search faults", "model": "model faults", "unscored": "unscored"}
_PREFERENCES = _SHARES | {
    "search": "model prefers the reference",
    "model": "model prefers the hypothesis",
}


def fault_name(fault: Fault, given: bool = False) -> str:
    """`given` says that the hypothesis is the user's, for which no search can be blamed."""
    return _PREFERENCES[fault] if given else _SHARES[fault].removesuffix("s")


def evidence(error: Error) -> list[str]:
    """Sentences on why an error happened, and what would cure it."""
    if error.reason:
        return [f"{error.reason[0].upper()}{error.reason[1:]}."]
    lines = ["It scores better only when it is fixed together with another error."] * error.together
    if error.fault == "search" and error.fall:
        lines.append(_where_dropped(error.fall))
    if error.mended_at_width:
        lines.append(f"Width {error.mended_at_width} fixes it.")
    elif error.wins_instead is not None:
        lines.append(f'Up to width {error.widths_tried[-1]}, this wins: "{error.wins_instead}"')
    if error.lost_tokens:
        tokens = ", ".join(f'"{each.text}" {each.logprob:.1f}' for each in error.lost_tokens)
        lines.append(f"The reference is least likely at {tokens}.")
    if error.fault == "model":
        flip = error.flips_at_alpha
        lines.append(
            "No alpha changes that." if flip is None else f"The two tie at alpha {flip:.2f}."
        )
    return lines


def _where_dropped(pruned: Pruned) -> str:
    if pruned.rule == "finished":
        return "The search did finish this text, and it lost by rounding or to a loop."
    return (
        f'The search dropped it at token {pruned.step + 1}, "{pruned.token}", '
        f"ranked {pruned.rank} and {pruned.behind:.1f} nats behind: {_RULES[pruned.rule]}."
    )


def shares(diagnosis: Diagnosis) -> str:
    total = sum(diagnosis.summary.values())
    names = _PREFERENCES if diagnosis.given_hypothesis else _SHARES
    parts = [
        f"{names[fault]} {count:,} ({count / total:.0%})"
        for fault, count in diagnosis.summary.items()
        if total
    ]
    return f"{counted(total, 'run')} of wrong words: {', '.join(parts)}" if total else "No errors."


def recommendation(tuning: Tuning) -> str:
    metric = tuning.evaluation.metric
    chosen, best = (
        f"--beam-size {trial.beam_size} --alpha {trial.alpha:g} "
        f"({metric.upper()} {percent(getattr(trial, metric))})"
        for trial in (tuning.recommended, tuning.best)
    )
    reason = "the fewest errors here"
    if tuning.recommended != tuning.best:
        reason = f"the cheapest that is about as good as the best, {best}"
    if not tuning.undecided:
        return f"Use {chosen}: {reason}."
    undecided = counted(len(tuning.undecided), "setting")
    return f"Too little data to tell {undecided} from the best.\nUse {chosen} for now: {reason}."
