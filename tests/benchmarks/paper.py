"""The experiments of Chen et al.'s section 5, and the default planner's, as Markdown tables."""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from dpa.evaluation.cases import read_trace, trace_cases, with_flips
from dpa.evaluation.training import fit_cases
from dpa.evaluation.trial import run_trial
from dpa.planners import planner_for
from dpa.planners.allocation import allocate_batch, allocate_incremental, increments
from dpa.planners.voidp import Section
from dpa.settings import Settings
from tests.benchmarks.paper_footage import SHARED, cross_validate, folds, recorded, truthful

BUDGETS = ("5%", "10%", "15%", "20%", "25%")
PLANNERS = ("dpa", "uniform", "most-relevant", "most-uncertain")
TRACES = ("forum-july", "town-square", "taipei", "archie")
SEEDS = 3
RATES = (1.0, 2.0, 3.0, 6.0, 15.0)


def table(title, header, rows):
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header)):
        print("| " + " | ".join(row) + " |")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def both(scores):
    return [f"{precision:.3f} / {error:.2%}" for precision, error in np.atleast_2d(scores)]


def mean_of(cases, **settings):
    return both(cross_validate(cases, BUDGETS, **settings).mean(axis=0))[0]


def trace(name):
    return trace_cases(read_trace(SHARED / "data" / "traces" / f"{name}.txt"), Settings())


def trial(cases, budget, planner="priced", fitted=False):
    settings = Settings(budget=budget, planner=planner)
    return run_trial(cases, settings, fit_cases(cases, settings) if fitted else None)


def sections_of(case, size):
    """The sections of every test fold, as `dpa` builds them."""
    settings = Settings(planner="dpa", section_size=size)
    planner, sections = planner_for(settings), []
    for training, test in folds(case):
        track, answers = test.track("difference"), np.full_like(test.answers, -1)
        anchors = planner.anchors(track, None)
        answers[:, anchors] = test.answers[:, anchors]
        placed = planner.sections(track, answers, fit_cases(training, settings))
        sections += [entry.section for entry in placed]
    return sections


def comparison(footage):
    """Figure 5."""
    cases = footage()
    rows = [[name, *both(cross_validate(cases, BUDGETS, planner=name))] for name in PLANNERS]
    for feature in ("difference", "background"):
        scores = cross_validate(cases, BUDGETS, cheap_feature=feature)
        rows.append([f"priced, {feature}", *both(scores)])
    rows.append(["dense (100%)", *both(cross_validate(cases, ["100%"], planner="dense")) * 5])
    table("Planners: average precision / frame error", ["Planner", *BUDGETS], rows)


def detector_errors(footage):
    """Figure 8."""
    cases, shares = list(map(truthful, footage())), (0, 0.1, 0.2, 0.3, 0.4)
    rows = (
        [name, *(mean_of(with_flips(cases, share), planner=name) for share in shares)]
        for name in (*PLANNERS, "priced")
    )
    table("Wrong answers, mean over budgets", ["Planner", *(f"{s:.0%}" for s in shares)], rows)


def features(footage):
    """Figure 9."""
    variants = {
        "autoregressive": {},
        "independent": {"structure": "independent"},
        "constant": {"cheap_feature": "none"},
    }
    rows = (
        [name, *(mean_of(footage(r), planner="dpa", sample_rate=r, **variant) for r in RATES)]
        for name, variant in variants.items()
    )
    table("dpa by sample rate, mean over budgets", ["Feature", *(f"{r:g}/s" for r in RATES)], rows)


def section_sizes(footage):
    """Figures 10 and 11."""
    cases, rows = footage(), []
    for size in (10, 20, 40, 60):
        scores = cross_validate(cases, ("5%", "10%", "25%"), planner="dpa", section_size=size)
        times = []
        for allocate in (allocate_batch, allocate_incremental):
            cameras = [sections_of(case, size) for case in cases]
            started = time.process_time()
            while cameras:
                sections = cameras.pop()
                allocate(sections, int(len(sections) * (0.25 * size - 1)))
            times.append(f"{time.process_time() - started:.2f}")
        rows.append([size, *both(scores), *times])
    header = ["Section size", "5%", "10%", "25%", "Batch, CPU s", "Incremental, CPU s"]
    table("Section sizes; times are for the whole archive at 25%", header, rows)

    lengths, times = (20, 40, 80, 160), []
    for length in lengths:
        started = time.process_time()
        Section.whole(np.full(length, 0.01), np.full(length, 0.03)).reward(length // 4)
        times.append(f"{1000 * (time.process_time() - started):.1f}")
    table("VoIDP-SCP on one chain at 25%", ["Samples", *map(str, lengths)], [["CPU ms", *times]])


def concavity(footage):
    """Table 1. A curve's nonconcavity is the most that an increment exceeds the one before."""
    rows = []
    for case in footage():
        excess = np.array([np.diff(increments(s)).max(initial=0) for s in sections_of(case, 20)])
        rest = excess[excess > 0.01]
        shares = (f"{np.mean(excess <= most):.0%}" for most in (1e-6, 0.01))
        rows.append(
            [case.camera, len(excess), *shares, f"{np.median(rest):.3f}" if len(rest) else ""]
        )
    header = ["Camera", "Sections", "Concave", "Within 0.01", "Median of the rest"]
    table("Concavity of the reward curves", header, rows)


def traces(_):
    """The default calibrates itself. Its rivals do too, and are also fitted on the truth."""

    def rival(cases, budget, planner):
        own, fitted = (trial(cases, budget, planner, fit).frame_error for fit in (False, True))
        return f"{own:.2%} ({fitted:.2%})"

    def ours(cases, budget):
        return f"{trial(cases, budget).frame_error:.2%}"

    rows = []
    for name in TRACES:
        cases = trace(name)
        errors = [ours(cases, "25%"), *(rival(cases, "25%", planner) for planner in PLANNERS[:2])]
        recalls = (trial(cases, "15%", planner).event_recall for planner in ("priced", "uniform"))
        rows.append([name, *errors, *(f"{recall:.3f}" for recall in recalls)])
    header = ["Trace", "priced", "dpa", "uniform", "Recall: priced", "Recall: uniform"]
    table("Traces: frame error at 25%, event recall at 15%", header, rows)


def against_uniform(_):
    """Each seed moves the patrols and the flips."""

    def error(name, flipped, budget, planner):
        errors = []
        for seed in range(SEEDS):
            cases = [
                case._replace(tracks={"none": replace(case.track("none"), seed=n + 1000 * seed)})
                for n, case in enumerate(trace(name))
            ]
            errors.append(trial(with_flips(cases, flipped, seed), budget, planner).frame_error)
        return np.mean(errors)

    rivals = [*((budget, "uniform") for budget in ("2.5%", *BUDGETS)), ("25%", "dpa")]
    rows = (
        [
            name,
            f"{flipped:.0%}",
            *(f"{ours[b] / error(name, flipped, b, p):.2f}" for b, p in rivals),
        ]
        for name in TRACES
        for flipped in (0, 0.1)
        for ours in [{b: error(name, flipped, b, "priced") for b in dict(rivals)}]
    )
    header = ["Trace", "Flipped", *(budget for budget, _ in rivals[:-1]), "Of dpa's at 25%"]
    table(f"Frame error of priced over uniform's, on {SEEDS} seeds", header, rows)


def useless_features(_):
    cases, rng = trace(TRACES[0]), np.random.default_rng(0)
    made_up = {
        "none": lambda truth: np.full(len(truth), np.nan),
        "random": lambda truth: rng.random(len(truth)),
        "unrelated events": lambda truth: 0.1 * truth[::-1],
        "inverted": lambda truth: 0.1 * ~truth,
    }
    rows = []
    for name, make in made_up.items():
        own = []
        for case in cases:
            cheap = np.where(np.arange(case.truth.size) % 6, np.nan, make(case.truth[0]))
            own.append(case._replace(tracks={"none": replace(case.track("none"), cheap=cheap)}))
        scores = (trial(own, budget) for budget in BUDGETS[::2])
        rows.append([name, *(f"{s.frame_error:.2%} / {s.event_recall:.3f}" for s in scores)])
    table(f"Cheap features on {TRACES[0]}: frame error / recall", ["Feature", *BUDGETS[::2]], rows)


def missed_events(footage):
    budgets, archive = ("1%", "2.5%", "5%", "10%", "15%", "25%"), list(map(truthful, footage()))
    blinded = [case._replace(tracks={"none": case.tracks["none"]}) for case in archive]
    sets = {"archive": archive, "archive, no feature": blinded, **{n: trace(n) for n in TRACES}}
    rows = (
        [name, *(f"{s.expected_missed_events:.1f} / {s.missed_events}" for s in scores)]
        for name, cases in sets.items()
        for scores in [[trial(cases, budget) for budget in budgets]]
    )
    table("Missed events: expected / true", ["Footage", *budgets], rows)


EXPERIMENTS = {
    experiment.__name__: experiment
    for experiment in (
        comparison,
        detector_errors,
        features,
        section_sizes,
        concavity,
        traces,
        against_uniform,
        useless_features,
        missed_events,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--work", type=Path, default=Path("build/experiments"), help="a cache")
    parser.add_argument("--archive", type=Path, help="from make_archive.py; else one is made")
    args = parser.parse_args()
    if not SHARED.is_dir():
        sys.exit(f"The experiments need the footage and traces in {SHARED}")
    args.work.mkdir(parents=True, exist_ok=True)
    archive = args.archive or args.work / "archive"
    for name in args.only:
        EXPERIMENTS[name](lambda rate=None: recorded(archive, args.work, rate))


if __name__ == "__main__":
    main()
