"""Who makes up the next population, once the children are scored."""

from typing import Annotated, Literal

from msgspec import Meta

from gatheory.model.record import Count, Flag, Size, Variant


class Replace(Variant, frozen=True, tag="replace"):
    """P children replace everyone."""


class Elite(Variant, frozen=True, tag="elite"):
    """The best `count` stay, unchanged, beside P - `count` children. They also breed."""

    count: Count


class Plus(Variant, frozen=True, tag="plus"):
    """The best P of the parents and their `offspring` children survive.

    Among equals, `ties` prefers those of a "newer" or an "older" generation, or neither. With
    `distinct`, a child that equals a member or an earlier child is bred again.
    """

    offspring: Size
    ties: Annotated[
        Literal["newer", "older", "random"], Meta(description="'newer', 'older' or 'random'")
    ] = "newer"
    distinct: Flag = False


class Comma(Variant, frozen=True, tag="comma"):
    """The best P of the `offspring` children survive."""

    offspring: Size


class ReplaceRandom(Variant, frozen=True, tag="random"):
    """The `offspring` children replace as many distinct members, chosen at random."""

    offspring: Size


Survival = Replace | Elite | Plus | Comma | ReplaceRandom
