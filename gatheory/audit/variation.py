"""What the audits of crossover and of mutation have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar

import numpy as np
from msgspec import Meta

from gatheory.audit.adapted import BROOD, AdaptedVariation, calling_advice
from gatheory.audit.definitions import Definition, defined_laws
from gatheory.audit.genomes import BitForm, Bits, Genomes
from gatheory.audit.invariants import Invariants
from gatheory.audit.like_children import like_children
from gatheory.audit.matings import Parents, parent_cases
from gatheory.audit.naming import name_of, spell
from gatheory.audit.probe import Operator
from gatheory.audit.reals import Reals
from gatheory.audit.report import Report
from gatheory.audit.rounding import MeasuredReals
from gatheory.audit.trial import Question
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Probability, Record, checked

# Short enough to count whole outcomes, odd, exactly one machine word, and several.
DEFAULT_LENGTHS = (4, 9, 64, 200)

Scheme = TypeVar("Scheme", bound=Record)
Inputs = tuple[Parents, ...]


def inputs_for(
    operator: Operator, parents: int, genomes: Any, lengths: Sequence[int] | None, like: object
) -> Inputs:
    """Check the arguments that say what to try an operator on, and return those inputs."""
    if not isinstance(genomes, Genomes):
        allowed = "audit.Reals(low, high), audit.Permutations(), 'int', 'bool' or 'list'"
        named = Annotated[BitForm | None, Meta(description=allowed)]
        genomes = Bits(form=checked("genomes", genomes, named))
    for each in (operator, like):
        if isinstance(each, AdaptedVariation) and genomes.form in each.refused:
            raise GatheoryError(
                f"the library of {each.name} has no {genomes.form!r} genomes; leave that out"
            )
    fixed = genomes.length if isinstance(genomes, Reals) else None
    if lengths is None:
        lengths = (fixed,) if fixed else DEFAULT_LENGTHS
    allowed = f"a list of whole numbers from {genomes.shortest} to 1,000"
    length = Annotated[int, Meta(ge=genomes.shortest, le=1000)]
    lengths = checked(
        "lengths", lengths, Annotated[tuple[length, ...], Meta(min_length=1, description=allowed)]
    )
    if fixed and set(lengths) != {fixed}:
        raise GatheoryError(
            f"the bounds are for {fixed} sites, so leave out lengths; got {lengths}"
        )
    return parent_cases(operator, parents, genomes, lengths)


def with_probability(law: Scheme, probability: float) -> Scheme:
    """Put the keyword `probability` into a law's field of that name."""
    if checked("probability", probability, Probability) == 1:
        return law
    if getattr(law, "probability") not in (1, probability):  # noqa: B009
        raise GatheoryError(f"give probability once; got {probability} and {spell(law)}")
    return law.but(probability=probability)


def require_genomes(law: str, inputs: Inputs, *kinds: type[Genomes]) -> None:
    """Refuse a law that has no meaning on these genomes."""
    if not isinstance(genomes := inputs[0].genomes, kinds):
        wanted = " or ".join(
            "binary genomes" if kind is Bits else f"genomes=audit.{kind.__name__}(...)"
            for kind in kinds
        )
        raise GatheoryError(f"{law} needs {wanted}; got {_kind(genomes)}")


def _kind(genomes: Genomes) -> str:
    if isinstance(genomes, Reals):
        return spell(Reals(genomes.low, genomes.high))
    return "binary ones" if isinstance(genomes, Bits) else spell(genomes)


def ask_like(like: Operator, inputs: Inputs) -> Question:
    """Ask whether an operator follows the law of a trusted one."""
    return Question(f"like={name_of(like)}", lambda probe: [like_children(like, probe, inputs)])


def ask_definition(definition: Definition, inputs: Inputs) -> Question:
    """Ask whether an operator follows a named law, in any convention that it leaves open."""
    require_genomes(spell(definition), inputs, definition.genomes)
    accepted = list(definition.variants())
    others = [each for each in definition.relatives() if each not in accepted]
    return Question(
        spell(definition),
        lambda probe: defined_laws(accepted, probe, inputs),
        lambda probe: defined_laws(others, probe, inputs),
    )


def ask_invariants(inputs: Inputs, probability: float) -> Question:
    """Ask only whether an operator keeps what must always hold."""
    if probability != 1:
        raise GatheoryError(f"on these genomes probability needs a law; got only {probability}")
    return Question(None, lambda _: [Invariants(inputs)])


def with_remarks(report: Report, operator: Operator, inputs: Inputs) -> Report:
    """Add what was not tried, and advice if the operator may have had the wrong type of genome."""
    genomes, notes = inputs[0].genomes, list(report.notes)
    lengths = ", ".join(map(str, sorted({case.length for case in inputs})))
    untried = [*report.untried, f"lengths other than {lengths}"]
    if isinstance(genomes, Reals):
        if isinstance(genomes, MeasuredReals) and genomes.too_coarse and not report:
            notes.append("its genes are in single precision, too coarse for these steps or bounds")
        if "bounds" in report.failures and not report.law:
            notes.append("if it may leave the bounds, give a law with bounds='ignore', or like=")
        untried.append(f"changes below {np.max(genomes.tolerance):.1g}")
    if isinstance(operator, AdaptedVariation):
        untried += [f"broods of other than {BROOD} matings"] * (operator.rows > 1)
        untried += () if genomes.form else operator.untried
    kind = "mutation" if inputs[0].count == 1 else "crossover"
    if advice := calling_advice(report, operator, kind):
        notes += advice
    elif not genomes.form and report.failures.keys() & {"error", "output size", "alphabet"}:
        if isinstance(genomes, Bits):
            notes.append(
                "if it is written for one type of genome, say so: genomes='list', 'bool', 'int', "
                "audit.Reals(low, high) or audit.Permutations()"
            )
        elif "alphabet" not in report.failures and not isinstance(operator, AdaptedVariation):
            call = "Reals(low, high, " if isinstance(genomes, Reals) else "Permutations("
            notes.append(f"if it is written for lists, say so: {call}form='list')")
    return replace(report, notes=notes, untried=untried)
