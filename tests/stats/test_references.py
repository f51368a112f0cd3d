from pathlib import Path

import numpy as np
import pytest

import gatheory as gt
from gatheory.stats.distributions import Distribution
from gatheory.stats.references import (
    read_any_reference,
    read_reference,
    write_distributions,
    write_reference,
)

FORMAT_1 = Path(__file__).parents[1] / "data" / "reference-format-1.csv"


def test_format_1_keeps_opening():
    stored = read_reference(FORMAT_1, runs=40, seed=7)
    assert list(stored) == ["k1", 'odd, "name"']
    assert stored.provenance["experiment"] == '{"population":2}'
    assert stored.provenance["version"] == "0.1.0"
    k1 = stored["k1"]
    assert [k1.axis.tolist(), k1.mean.tolist()] == [[0, 1], [1.5, -2.25e-07]]
    assert [k1.se.tolist(), k1.skew.tolist(), k1.runs] == [[0.125, 0], [-0.5, 0], 40]


def test_curves_survive_the_round_trip(ga, tmp_path):
    curves = gt.simulate(ga, 30)
    write_reference(tmp_path / "r.csv", curves)
    stored = read_reference(tmp_path / "r.csv", experiment=ga.to_json())
    assert stored.provenance == curves.provenance
    for name in curves:
        assert stored[name].mean == pytest.approx(curves[name].mean, rel=1e-9)
        assert stored[name].se == pytest.approx(curves[name].se, rel=0.01)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:150], "truncated"),
        (lambda data: data[:-9], "truncated"),
        (lambda data: data.replace(b"1.5", b"1.6"), "edited or damaged"),
        (lambda data: data.replace(b"1.5", b"\xff\x00"), "edited or damaged"),
        (lambda data: data + b"k1,2,0,0,0\n", "edited or damaged"),
        (lambda data: b"<<<<<<< HEAD\n" + data, "damaged: it does not start with"),
        (lambda data: data.replace(b"format 1", b"format 3"), "newer format 3.*upgrade"),
    ],
)
def test_damage_is_named(damage, cause, tmp_path):
    (tmp_path / "r.csv").write_bytes(damage(FORMAT_1.read_bytes()))
    with pytest.raises(gt.GatheoryError, match=rf"r\.csv .*{cause}"):
        read_reference(tmp_path / "r.csv")


def test_other_parameters_are_named_as_stale():
    with pytest.raises(
        gt.GatheoryError, match="stale: it was made for runs 40, but this test has 41"
    ):
        read_reference(FORMAT_1, runs=41)


def test_windows_line_ends_and_a_byte_order_mark_are_fine(tmp_path):
    (tmp_path / "r.csv").write_text(FORMAT_1.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_reference(tmp_path / "r.csv")["k1"].mean[0] == 1.5


def test_nan_is_not_stored(tmp_path):
    with pytest.raises(gt.GatheoryError, match="NaN"):
        write_reference(tmp_path / "r.csv", gt.Curves({"x": gt.Estimate.exact([np.nan])}))
    assert not list(tmp_path.iterdir())


def test_format_2_keeps_opening():
    stored = read_any_reference(FORMAT_1.with_name("reference-format-2.csv"), runs=20)
    assert list(stored) == ["error", 'odd, "name"']
    error = stored["error"]
    assert (error.runs, error.rounding, error.ranks[:4].tolist()) == (20, 1e-11, [1, 2, 3, 5])
    last = [part[-1].tolist() for part in (error.cuts, error.below, error.above)]
    assert last == [[1.9, np.inf], [19, 15], [0, 0]]


def test_distributions_survive_the_round_trip_exactly(tmp_path):
    values = np.random.default_rng(0).standard_cauchy((2, 50, 4)) * [1e-300, 1, 1e200, np.inf]
    curves = {
        "#wide": Distribution.of(values[0]),
        "single": Distribution.of(np.float32(values[1, :, 1])),
    }
    write_distributions(tmp_path / "r.csv", curves)
    stored = read_any_reference(tmp_path / "r.csv")
    np.testing.assert_equal(
        *({name: vars(x) for name, x in each.items()} for each in (stored, curves))
    )
    with pytest.raises(gt.GatheoryError, match="holds distributions, not means"):
        read_reference(tmp_path / "r.csv")
