"""The `gatheory` command. Each subcommand imports what it needs, so that help is instant."""

import argparse
import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gatheory as gt
from gatheory.model.errors import GatheoryError


def start() -> int:
    """Run `main` in a process of its own, where start-up is most of a small job."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The matrices are small.
    # Importing Numba makes many lasting objects; collecting among them takes a third of a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Python would see Ctrl-C only between the compiler's steps, and some take seconds.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return main()


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0 on success, 1 on a finding, and 2 on input that cannot be used."""
    options = _parser().parse_args(arguments)
    try:
        _check_outputs(options)
        status = options.run(options)
        sys.stdout.flush()
        return status
    except GatheoryError as error:
        print(f"gatheory: error: {error}", file=sys.stderr)
    except MemoryError:
        print("gatheory: error: out of memory; use a smaller length or population", file=sys.stderr)
    except OSError as error:  # Files have their own errors, so this is standard output.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # The reader, such as `head`, has all it wants.
            return 0
        print(f"gatheory: error: cannot write the output: {error}", file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gatheory", description="Predict, simulate and audit genetic algorithms."
    )
    parser.add_argument("--version", action="version", version=gt.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int]) -> argparse.ArgumentParser:
        name, summary = run.__name__.removeprefix("_").replace("_", "-"), run.__doc__
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        return subparser

    simulate, hits, predict, compare, size, audit = map(
        command, (_simulate, _first_hit, _predict, _compare, _size, _audit)
    )
    for each in (simulate, hits, predict, compare, size):
        each.add_argument("experiment", type=Path, help="a TOML file")
    for each in (simulate, hits, compare, size):
        each.add_argument("--runs", type=int, default=1000, help="(default: 1000)")
        each.add_argument("--jobs", type=int, help="threads (default: one per core)")
    for each in (simulate, hits, compare, size, audit):
        each.add_argument("--seed", type=int, default=0, help="(default: 0)")
    for each in (predict, compare):
        each.add_argument(
            "--model", choices=["refined", "thesis"], default="refined", help="(default: refined)"
        )
    for each in (simulate, predict):
        each.add_argument("--out", type=Path, help="a CSV file (default: standard output)")
    for each in (simulate, hits, predict, compare):
        each.add_argument("--plot", type=Path, help="a PNG, PDF or SVG file")
    hits.add_argument("--target", type=float, required=True, help="the best fitness to reach")
    hits.add_argument("--out", type=Path, help="a CSV file with every run")
    size.add_argument(
        "--question", choices=["noise", "batch", "duplicates"], help="(default: the one that fits)"
    )
    size.add_argument(
        "--overlap", type=float, default=0.8, help="the goal of learning (default: 0.8)"
    )
    size.add_argument("--verify", action="store_true", help="check the answer by simulation")
    audit.add_argument("library", choices=["deap", "pygad", "pymoo"])
    audit.add_argument(
        "--alpha", type=float, default=0.001, help="false-alarm probability (default: 0.001)"
    )
    return parser


def _check_outputs(options: argparse.Namespace) -> None:
    """Refuse a hopeless destination before the work, not after it."""
    paths = [path for path in (vars(options).get("out"), vars(options).get("plot")) if path]
    for path in paths:
        target = os.path.realpath(path)
        if os.path.islink(target):  # noqa: PTH114 (these never raise)
            raise GatheoryError(f"cannot write {path}: its links go round in a loop")
        if os.path.isdir(path) or not os.path.isdir(path.parent):  # noqa: PTH112
            raise GatheoryError(f"cannot write {path}: it must be a file in a folder that exists")
        if target == os.path.realpath(options.experiment):
            raise GatheoryError(f"cannot write {path}: that is the experiment file itself")
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise GatheoryError(f"--out and --plot must be different files; got {paths[0]} twice")
    if vars(options).get("plot"):
        from gatheory.plot.files import format_of

        format_of(options.plot)


def _effort(options: argparse.Namespace) -> dict[str, Any]:
    chosen = {name: getattr(options, name) for name in ("runs", "seed", "jobs")}
    return chosen | {"progress": sys.stderr.isatty()}


def _write(text: str, path: Path | None) -> None:
    from gatheory.model.files import write_atomically

    if path:
        write_atomically(path, text)
    else:
        print(text, end="")


def _draw(path: Path | None, figure: Callable[[], Any]) -> int:
    if path:
        from gatheory.plot.files import save

        save(figure(), path)
    return 0


def _simulate(options: argparse.Namespace) -> int:
    """Average many runs of an experiment."""
    curves = gt.simulate(gt.load_experiment(options.experiment), **_effort(options))
    _write(curves.to_csv(), options.out)
    return _draw(options.plot, lambda: gt.plot_curves(curves))


def _first_hit(options: argparse.Namespace) -> int:
    """Time how long each run takes to reach a target."""
    hits = gt.first_hit(gt.load_experiment(options.experiment), options.target, **_effort(options))
    if options.out:
        _write(hits.to_csv(), options.out)
    print(hits)
    return _draw(options.plot, lambda: gt.plot_hits(hits))


def _predict(options: argparse.Namespace) -> int:
    """Iterate the theory of an experiment."""
    curves = gt.predict(gt.load_experiment(options.experiment), options.model)
    _write(curves.to_csv(), options.out)
    return _draw(options.plot, lambda: gt.plot_curves(predicted=curves))


def _compare(options: argparse.Namespace) -> int:
    """Measure, and draw, how far the theory is from the simulation."""
    from gatheory.stats.bands import extent

    experiment = gt.load_experiment(options.experiment)
    predicted = gt.predict(experiment, options.model)
    simulated = gt.simulate(experiment, **_effort(options))
    print(f"{options.model} model minus {options.runs} runs (seed {options.seed}), in % of range")
    header = f"{'statistic':<13}{'largest gap':>12}{'standard error':>16}{'generation':>12}"
    print(header + f"{'bound':>8}" * (options.model == "refined"))
    for name, curve in predicted.items():
        gaps, unit = curve.mean - simulated[name].mean, extent(simulated[name].mean) / 100
        at = int(abs(gaps).argmax())
        row = f"{name:<13}{gaps[at] / unit:>+12.2f}{simulated[name].se[at] / unit:>16.2f}{at:>12}"
        print(row if curve.bound is None else f"{row}{curve.bound[at] / unit:>8.2f}")
    return _draw(options.plot, lambda: gt.plot_curves(simulated, predicted))


def _size(options: argparse.Namespace) -> int:
    """Advise on population size, batch size or when to stop."""
    experiment = gt.load_experiment(options.experiment)
    question = options.question or gt.size.question_for(experiment)
    if question == "batch":
        advice = gt.size.batch(experiment, options.overlap)
    else:
        advice = (gt.size.noise if question == "noise" else gt.size.duplicates)(experiment)
    print(advice, flush=True)
    if not options.verify:
        return 0
    verdict = advice.verify(options.runs, seed=options.seed, jobs=options.jobs)
    print(f"Simulation with seed {options.seed}: {verdict!r}")
    if verdict.passed:
        print(*(f"  {panel.describe()}" for panel in verdict.panels), sep="\n")
    return int(not verdict.passed)


def _audit(options: argparse.Namespace) -> int:
    """Test a GA library's operators against their laws."""
    from gatheory.audit.adapters import audit_library

    table = audit_library(options.library, seed=options.seed, alpha=options.alpha)
    print(table)
    return int(not table.passed)
