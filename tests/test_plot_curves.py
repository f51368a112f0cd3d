from dataclasses import replace

import numpy as np
import pytest

import gatheory as gt
from gatheory.plot.files import render


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_labelled_results_share_their_axes_and_labels_stay_text(ga):
    labels = {"$a^$": ga.but(population=1), "_b": ga.but(generations=9), 50: ga}
    results = {label: gt.simulate(experiment, 20) for label, experiment in labels.items()}
    figure = gt.plot_curves(results, {50: gt.predict(ga, "thesis")})
    assert legend(figure) == ["$a^$", "_b", "50", "simulation ± standard error", "theory"]
    assert len(figure.axes) == 5  # A population of one has no q.
    drawn = [line.get_ydata() for line in figure.axes[0].lines]
    assert all(any(np.array_equal(y, x["k1"].mean) for y in drawn) for x in results.values())
    assert render(figure, "svg")


def test_a_prediction_has_its_bound_and_a_pair_its_residuals(ga):
    simulated = gt.Curves({"k1": gt.simulate(ga, 20)["k1"]})
    predicted = gt.Curves({"k1": replace(gt.Estimate.exact(np.arange(21)), bound=np.full(21, 2.0))})
    upper, lower = (figure := gt.plot_curves(simulated, predicted)).axes
    assert "its error bound" in legend(figure)
    assert upper.collections[-1].get_paths()[0].vertices[:, 1].max() == 22
    assert np.array_equal(lower.lines[0].get_ydata(), simulated["k1"].mean - np.arange(21))


@pytest.mark.parametrize("given", [None, {"a": 1}, [1]])
def test_what_cannot_be_drawn_is_named(given):
    with pytest.raises(gt.GatheoryError, match=r"nothing to plot|give Curves"):
        gt.plot_curves(given)
