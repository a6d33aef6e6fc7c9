import numpy as np

from abm.analysis.papers.gaussian import Case, gaussian_errors
from abm.visualizations.figures.gaussian_errors import gaussian_figure


def test_the_figure_draws_the_table_and_leaves_names_alone(tmp_path):
    errors = gaussian_errors([Case("$x_$", signal=2, plain_epochs=0)], trials=200)
    figure = gaussian_figure(errors)
    figure.savefig(tmp_path / "gaussian.png")
    poisoned = errors.query("user_norm == 2 and poisoned and epsilon > 0")
    adversarial, plain = figure.axes[1].lines[2:4]
    assert np.array_equal(adversarial.get_xydata(), poisoned[["epsilon", "adversarial_error"]])
    assert np.array_equal(plain.get_ydata(), poisoned["plain_error"])
