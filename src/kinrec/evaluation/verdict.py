"""A comparison in plain words."""

from typing import Any

Result = dict[str, Any]

_PARTS = {
    "friends": "Friends",
    "domains": "Domain labels",
    "other-domains": "Other domains",
    "times": "Times",
}


def which_to_trust(
    overall: list[Result], by_domain: list[Result], metric: str, baseline: str, wholes: dict[str, str]
) -> list[str]:
    """Return a headline, then the sentences that back it.

    `wholes` maps each fit that lacked a part of the data to the one that had it all. Such a fit is spoken
    of only if it comes out best, and is to be trusted only if it is clearly ahead of that one.
    """
    best = overall[0]["versus_best"]["best"]
    overall = [result for result in overall if result["model"] not in wholes.keys() - {best}]
    figures = {result["model"]: result["metrics"][metric] for result in overall}
    tied = [result["model"] for result in overall if result["versus_best"]["verdict"] == "tied"]
    if len(overall) == 1:
        return ["Only popularity was scored.", "Name a model to compare with it."]
    if not figures[best]:
        lines = ["This test cannot tell the models apart.", f"Each scores 0 on {metric}."]
    elif figures[best] == figures[baseline]:
        lines = ["No model beats popularity here.", f"None exceeds its {metric}, {figures[best]:.4f}."]
    elif baseline in tied:
        lines = [
            "No model is clearly better than popularity.",
            f"{best} leads on {metric}, {figures[best]:.4f} to {figures[baseline]:.4f}, perhaps by chance.",
        ]
    else:
        trusted = tied if wholes.get(best) in tied else [best, *tied]
        lines = [f"Trust {_joined(trusted, 'or')}.", _lead(best, figures, metric, baseline, bool(tied))]
        lines.append(
            _ties(tied, [r for r in overall if r["model"] in trusted])
            if tied
            else "Its lead over every other model is beyond chance."
        )
    return lines + _exceptions(best, by_domain)


def what_helps(ablation: dict[str, Any]) -> str:
    model, part, metric, gain = (ablation[key] for key in ("model", "without", "metric", "gain"))
    if ablation["verdict"] == "no effect":
        return f"{_PARTS[part]} make no difference to {model}."
    claim = {"helps": "help", "hurts": "hurt", "unclear": "make no clear difference to"}[ablation["verdict"]]
    interval = "" if ablation["low"] is None else " ({low:+.4f} to {high:+.4f})".format(**ablation)
    if ablation["verdict"] == "unclear" and interval and ablation["low"] * ablation["high"] > 0:
        # The interval alone looks decisive, but only the p-value allows for several tests or few users.
        interval += f", but p is {p_text(ablation['p_value'])} once corrected"
    return f"{_PARTS[part]} {claim} {model}: {gain:+.4f} {metric}{interval}."


def p_text(p_value: float | None) -> str:
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def seconds_text(seconds: float | None) -> str:
    return "" if seconds is None else "<0.1 s" if seconds < 0.1 else f"{seconds:,.1f} s"


def _lead(best: str, figures: dict[str, float], metric: str, baseline: str, named: bool) -> str:
    lead = f"{best if named else 'It'} has the highest {metric}, {figures[best]:.4f}"
    if not figures[baseline]:
        return f"{lead}, where popularity finds nothing."
    ratio = figures[best] / figures[baseline]
    margin = f"{ratio:.1f} times" if ratio >= 2 else f"{ratio - 1:.0%} above"
    return f"{lead}, which is {margin} popularity's."


def _ties(tied: list[str], trusted: list[Result]) -> str:
    seconds = {result["model"]: result["fit_seconds"] for result in trusted}
    sentence = f"This test cannot tell {_joined(tied, 'or')} from it"
    if len(seconds) < 2 or None in seconds.values():
        return f"{sentence}."
    return f"{sentence}, and {min(seconds, key=lambda name: seconds[name])} is the quickest to fit."


def _exceptions(best: str, by_domain: list[Result]) -> list[str]:
    return [
        f"In {result['domain']}, {result['versus_best']['best']} is clearly better than {best}."
        for result in by_domain
        if result["model"] == best and result["versus_best"]["verdict"] == "behind"
    ]


def _joined(names: list[str], word: str) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {word} {names[-1]}"
