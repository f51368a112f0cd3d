"""What the audits of crossover and of mutation have in common."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from gatheory.audit.adapted import BROOD, AdaptedVariation
from gatheory.audit.genomes import BitForm, Bits
from gatheory.audit.matings import Parents, parent_cases
from gatheory.audit.naming import spell
from gatheory.audit.probe import Operator
from gatheory.audit.report import Report
from gatheory.model.errors import GatheoryError
from gatheory.model.record import Probability, Record, checked

# Short enough to count whole outcomes, odd, exactly one machine word, and several.
DEFAULT_LENGTHS = (4, 9, 64, 200)
Lengths = Annotated[
    tuple[Annotated[int, Meta(ge=3, le=1000)], ...],
    Meta(min_length=1, description="a list of whole numbers from 3 to 1,000"),
]

Scheme = TypeVar("Scheme", bound=Record)


def inputs_for(
    operator: Operator, parents: int, genomes: Any, lengths: Sequence[int] | None
) -> tuple[Parents, ...]:
    """Check the arguments that say what to try an operator on, and return those inputs."""
    genomes = Bits(form=checked("genomes", genomes, BitForm | None))
    if isinstance(operator, AdaptedVariation) and genomes.form in operator.refused:
        raise GatheoryError(
            f"the library of {operator.name} has no {genomes.form!r} genomes; leave that out"
        )
    lengths = checked("lengths", DEFAULT_LENGTHS if lengths is None else lengths, Lengths)
    return parent_cases(operator, parents, genomes, lengths)


def with_probability(law: Scheme, probability: float) -> Scheme:
    """Put the keyword `probability` into a law's field of that name."""
    if checked("probability", probability, Probability) == 1:
        return law
    if getattr(law, "probability") not in (1, probability):  # noqa: B009
        raise GatheoryError(f"give probability once; got {probability} and {spell(law)}")
    return law.but(probability=probability)


def with_remarks(report: Report, operator: Operator, inputs: tuple[Parents, ...]) -> Report:
    """Add what was not tried, and advice if the operator may have had the wrong type of genome."""
    form, notes = inputs[0].genomes.form, list(report.notes)
    lengths = ", ".join(map(str, sorted({case.length for case in inputs})))
    untried = [*report.untried, f"lengths other than {lengths}"]
    if isinstance(operator, AdaptedVariation):
        untried += [f"broods of other than {BROOD} matings"] * (operator.rows > 1)
        untried += () if form else operator.untried
    elif not form and report.failures.keys() & {"error", "output size", "alphabet"}:
        notes.append(
            "if it is written for one type of genome, say so: genomes='list', 'bool' or 'int'"
        )
    return replace(report, notes=notes, untried=untried)
