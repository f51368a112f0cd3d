"""Permutations. The operators are written on lists, unlike the samplers that they are held to.

studies/audit_false_alarms.py repeats `CHECKS` and `FAULTS` at the default lengths.
"""

import random
from functools import partial

import numpy as np
import pytest

from gatheory import audit
from gatheory.audit import Check

LISTS = audit.Permutations(form="list")


def any_cuts(length):
    return sorted(random.sample(range(length + 1), 2))


def inner_cuts(length):
    return sorted(random.sample(range(1, length), 2))


def sites_that_may_coincide(length):
    first, last = sorted(random.choices(range(length), k=2))
    return first, last + 1


def mapped(a, b, start, stop, once=False):
    mapping = dict(zip(b[start:stop], a[start:stop], strict=True))

    def resolve(gene):
        while gene in mapping:
            gene = mapping[gene]
            if once:
                break
        return gene

    return [*map(resolve, a[:start]), *b[start:stop], *map(resolve, a[stop:])]


def ordered(a, b, start, stop, read=False, write=False):
    kept = set(a[start:stop])
    rest = [gene for gene in (b[stop:] + b[:stop] if read else b) if gene not in kept]
    if write:
        rest = rest[len(a) - stop :] + rest[: len(a) - stop]
    return rest[:start] + a[start:stop] + rest[start:]


def pair(a, b, rng, child=mapped, cuts=any_cuts, afresh=False):
    segment = cuts(len(a))
    return child(a, b, *segment), child(b, a, *(cuts(len(a)) if afresh else segment))


def one_child(a, b, rng, child=ordered, cuts=any_cuts):
    return child(a, b, *cuts(len(a)))


def cycle(a, b, rng, keeps=lambda number: number % 2 == 0, skip_equal=False):
    first, second, place = a[:], b[:], {gene: site for site, gene in enumerate(a)}
    seen, number = set(), 0
    for site in range(len(a)):
        if site not in seen and not (skip_equal and a[site] == b[site]):
            kept, number = keeps(number), number + 1
            while site not in seen:
                seen.add(site)
                if not kept:
                    first[site], second[site] = b[site], a[site]
                site = place[b[site]]
    return first, second


def swap_one_cycle(a, b, rng):
    first, second, site = a[:], b[:], random.randrange(len(a))
    while first[site] != b[site]:
        first[site], second[site] = b[site], a[site]
        site = a.index(b[site])
    return first, second


def inversion(genome, rng, cuts=any_cuts):
    start, stop = cuts(len(genome))
    return genome[:start] + genome[start:stop][::-1] + genome[stop:]


def swap(genome, rng, draw=random.sample):
    first, second = draw(range(len(genome)), k=2)
    genome[first], genome[second] = genome[second], genome[first]
    return genome


def swap_by_value(genome, rng):
    first, second = random.sample(genome, 2)
    return [{first: second, second: first}.get(gene, gene) for gene in genome]


def crosses(operator, **options):
    return Check(audit.crossover, operator, **{"genomes": LISTS} | options)


def mutates(operator, **options):
    return Check(audit.mutation, operator, **{"genomes": LISTS} | options)


davis = partial(ordered, read=True, write=True)
VARIANTS = [
    (
        crosses(pair, law=audit.PMX()),
        "'with-both', replace=False, independent=False, running=False)",
    ),
    (
        crosses(partial(pair, cuts=inner_cuts, afresh=True), law=audit.PMX()),
        "'interior', replace=False, independent=True",
    ),
    (crosses(partial(pair, child=davis), law=audit.Order(paired=True)), "fill='from-cut'"),
    (
        crosses(partial(one_child, cuts=sites_that_may_coincide), law=audit.Order()),
        "'sites', replace=True, independent=False, fill='from-start'",
    ),
    (crosses(partial(one_child, child=partial(ordered, write=True)), law=audit.Order()), "'mixed'"),
    (crosses(cycle, law=audit.Cycle()), "'alternate', skip_equal=False"),
    (
        crosses(partial(cycle, keeps=lambda n: n == 0, skip_equal=True), law=audit.Cycle()),
        "'first', skip_equal=True",
    ),
    (crosses(partial(cycle, keeps=lambda _: random.random() < 0.5), law=audit.Cycle()), "'each'"),
    (crosses(swap_one_cycle, law=audit.Cycle()), "'one', skip_equal=False), second child first"),
    (mutates(inversion, law=audit.Inversion()), "'with-both', replace=False"),
    (
        mutates(partial(inversion, cuts=sites_that_may_coincide), law=audit.Inversion()),
        "'sites', replace=True",
    ),
    (mutates(swap, law=audit.Swap()), "replace=False"),
    (mutates(partial(swap, draw=random.choices), law=audit.Swap()), "replace=True"),
]
OTHERS = [
    crosses(pair, like=pair),
    crosses(cycle, like=cycle),
    mutates(swap_by_value, like=swap),
    crosses(cycle),
    mutates(lambda genome, rng: rng.permutation(genome), genomes=audit.Permutations()),
]
CHECKS = [check for check, _ in VARIANTS] + OTHERS


def run(check, **options):
    """Short genomes are enough here, and much quicker."""
    return check.with_defaults(lengths=[4, 12], **options).run()


@pytest.mark.parametrize(("check", "variant"), VARIANTS, ids=[repr(x) for x, _ in VARIANTS])
def test_a_variant_is_accepted_and_named(check, variant):
    report = run(check)
    assert report.passed, report
    assert variant in report.notes[0]


@pytest.mark.parametrize("check", OTHERS, ids=repr)
def test_correct_operator_passes(check):
    report = run(check)
    assert report.passed, report


def second_cut_after_the_first(length):
    start = random.randrange(length)
    return start, random.randint(start + 1, length)


def never_the_last_site(length):
    return sorted(random.sample(range(length), 2))


def sorted_if_nothing_is_left_to_map(a, b, start, stop):
    return sorted(a) if a == b else mapped(a, b, start, stop)


def fills_in_reverse(a, b, start, stop):
    return ordered(a, b[::-1], start, stop)


def second_child_from_the_first(a, b, rng):
    segment = any_cuts(len(a))
    first = ordered(a, b, *segment)
    return first, ordered(b, first, *segment)


def takes_genes_for_sites(a, b, rng):
    first, second = cycle(sorted(a), [b[a.index(gene)] for gene in sorted(a)], rng)
    return [first[gene] for gene in a], [second[gene] for gene in a]


def swaps_neighbours_a_little_too_often(genome, rng):
    if random.random() < 0.9:
        return swap(genome, rng)
    site = random.randrange(len(genome) - 1)
    return swap(genome, rng, lambda *_, k: (site, site + 1))


def sorts_in_place_of_reversing(genome, rng):
    start, stop = any_cuts(len(genome))
    return genome[:start] + sorted(genome[start:stop], reverse=True) + genome[stop:]


def mirrors_the_tour(genome, rng):
    return inversion(genome, rng)[::-1]


def swaps_twice_if_long(genome, rng):
    return swap(swap(genome, rng) if len(genome) > 10 else genome, rng)


def keeps_genes_in_a_byte(genome, rng):
    return np.array(swap(genome, rng)).astype(np.int8)


def counts_from_one(genome, rng):
    return [gene + 1 for gene in swap(genome, rng)]


FAULTS = [
    (crosses(partial(pair, child=partial(mapped, once=True))), "alphabet", "no permutation"),
    (crosses(partial(pair, cuts=second_cut_after_the_first), like=pair), "sites", "site "),
    (crosses(partial(pair, afresh=True), like=pair), "children", "one child only"),
    (
        crosses(partial(pair, child=sorted_if_nothing_is_left_to_map), like=pair),
        "counts",
        "on equal",
    ),
    (
        crosses(partial(one_child, child=fills_in_reverse), like=one_child),
        "neighbours",
        "same order",
    ),
    (
        crosses(second_child_from_the_first, like=partial(pair, child=ordered)),
        "sites",
        "second child",
    ),
    (crosses(one_child, law=audit.PMX()), "sites", "site "),
    (crosses(takes_genes_for_sites, like=cycle), "sites", "changes"),
    (crosses(lambda a, b, rng: (b, a)), "idle", "nothing"),
    (
        mutates(partial(inversion, cuts=never_the_last_site), law=audit.Inversion()),
        "sites",
        "changes in 0%",
    ),
    (
        mutates(swaps_neighbours_a_little_too_often, law=audit.Swap(), calls=None),
        "site correlation",
        "1 apart",
    ),
    (mutates(sorts_in_place_of_reversing, like=inversion), "neighbours", "keeps"),
    (mutates(mirrors_the_tour, like=inversion), "sites", "site "),
    (mutates(swaps_twice_if_long, law=audit.Swap()), "counts", "change"),
    (mutates(keeps_genes_in_a_byte, lengths=None), "alphabet", "length 200"),
    (mutates(counts_from_one), "alphabet", "lacks the gene 0"),
]


@pytest.mark.parametrize(("check", "name", "evidence"), FAULTS, ids=[repr(f[0]) for f in FAULTS])
def test_fault_is_caught_for_the_right_reason(check, name, evidence):
    report = run(check, calls=300)
    assert evidence in report.failures.get(name, ""), report


def test_cuts_that_spare_an_end_are_named_and_pass_only_if_stated():
    spares = partial(inversion, cuts=never_the_last_site)
    law = audit.Inversion("with-start", replace=False)
    assert f"the data fit {law}" in run(mutates(spares, law=audit.Inversion())).notes
    assert run(mutates(spares, law=law)).passed


def test_an_operator_for_lists_is_told_how_to_say_so():
    report = audit.mutation(inversion, genomes=audit.Permutations(), calls=5)
    assert "Permutations(form='list')" in report.notes[-1]
