"""The probe's logistic regression, and the cache of the baselines that it gives."""

from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler

from phonvis import UserError
from phonvis.probes import logistic, ngrams

FOLDS = np.arange(600) % 5


def problem():
    """Correlated features of many scales, one of them constant; their z-scores; and noisy labels."""
    chance = np.random.default_rng(0)
    x = chance.normal(size=(600, 40)) @ chance.normal(size=(40, 40)) * chance.uniform(0.1, 9, 40) + 3
    x[:, 0] = 5
    z = StandardScaler().fit_transform(x)
    return x, z, z[:, 1] + z[:, 2] + chance.normal(size=600) > 0.7


def fitted(x, y, grid, kind=logistic.Turned):
    return logistic.fit(kind(torch.tensor(x).float()), torch.tensor(y), torch.tensor(FOLDS), grid)


@pytest.mark.parametrize("kind", [logistic.Turned, logistic.Dense])
def test_the_solver_agrees_with_scikit_learns_grid_search(kind):
    (x, z, y), grid = problem(), [1e-4, 0.03, 1e4]
    peer = LogisticRegression(tol=1e-8, max_iter=9999)
    search = GridSearchCV(peer, {"C": grid}, cv=PredefinedSplit(FOLDS)).fit(z, y)
    ours = fitted(x, y, grid, kind)
    assert ours.c == search.best_params_["C"]
    margins = x @ ours.weight.numpy() + ours.bias.item()
    np.testing.assert_allclose(margins, search.decision_function(z), atol=0.03)


def test_a_search_that_stops_short_goes_on_or_is_refused(monkeypatch):
    x, z, y = problem()
    peer = LogisticRegression(C=1, tol=1e-8, max_iter=9999).fit(z, y)
    monkeypatch.setattr(logistic, "ITERATIONS", 2)
    monkeypatch.setattr(logistic, "SEARCHES", 1)
    with pytest.raises(UserError, match="did not converge with C=1,"):
        fitted(x, y, [1])
    monkeypatch.setattr(logistic, "SEARCHES", 20)
    ours = fitted(x, y, [1])
    assert ((x @ ours.weight.numpy() + ours.bias.item() > 0) == peer.predict(z)).mean() > 0.99


def test_states_that_are_not_finite_are_refused():
    x, _, y = problem()
    x[7, 3] = np.nan
    with pytest.raises(UserError, match="not finite"):
        fitted(x, y, [1])


def test_the_ngram_cache_does_not_outlive_a_change_to_the_solver(monkeypatch, tmp_path):
    monkeypatch.setenv("PHONVIS_CACHE", str(tmp_path / "cache"))
    fits, fit = [], logistic.fit
    monkeypatch.setattr(logistic, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    windows = np.random.default_rng(0).integers(3, 7, (600, 2))
    labels = windows[:, 0] == windows[:, 1]

    def predict():
        return ngrams.predict(windows, labels, FOLDS, windows[:50], [10]).tolist()

    assert predict() == predict() == labels[:50].tolist() and len(fits) == 1
    Path("edited.py").write_text(Path(logistic.__file__).read_text() + "GAP = 1e-5\n")
    monkeypatch.setattr(logistic, "__file__", "edited.py")
    assert predict() == labels[:50].tolist() and len(fits) == 2
