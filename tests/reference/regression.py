"""Writes regression.json: statsmodels' and scikit-learn's answers on fixed inputs."""

import json
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR
from statsmodels.tsa.api import VAR, AutoReg
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.stattools import adfuller, kpss

STEPS, AHEAD = 1000, 6
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)

shocks, driver = rng.normal(size=STEPS), rng.normal(size=STEPS + AHEAD).round(3)
series, driven = np.zeros(STEPS), np.zeros(STEPS)
for t in range(1, STEPS):
    series[t] = 0.5 + 0.7 * series[t - 1] + shocks[t] + 0.4 * shocks[t - 1]
    driven[t] = 0.6 * driven[t - 1] + 0.8 * driver[t] + 0.3 * series[t - 1] + rng.normal()
series, driven = series.round(3), driven.round(3)
walk = series.cumsum()

inputs = rng.normal(size=(130, 3)).round(3)
targets = (np.sin(inputs[:, 0]) + inputs[:, 1] * inputs[:, 2] / 2 + rng.normal(size=130) / 10).round(3)
regressors = {
    "linear": LinearRegression(),
    "svr": SVR(C=1, epsilon=0.1, gamma=1 / 3, tol=1e-6),
    "knn": KNeighborsRegressor(5, weights=lambda distances: 1 / (1e-6 + distances)),
}

arma = ARIMA(series, order=(1, 0, 1)).fit()
with_driver = AutoReg(driven, 2, exog=driver[:STEPS, None]).fit()
arrays = {
    "series": series,
    "driven": driven,
    "driver": driver,
    "ar": AutoReg(series, 3).fit().forecast(AHEAD),
    "arx": with_driver.forecast(AHEAD, exog=driver[STEPS:, None]),
    "arma_weights": arma.params[1:3],
    "arma": arma.forecast(AHEAD),
    "arima": ARIMA((series - series.mean()).cumsum(), order=(1, 1, 1)).fit().forecast(AHEAD),
    "var": VAR(np.c_[driven, series]).fit(2).forecast(np.c_[driven, series][-2:], AHEAD)[:, 0],
    "kpss": np.array([kpss(values, nlags=7)[0] for values in (series, walk)]),
    "dickey_fuller": np.array([adfuller(values, maxlag=21, autolag=None)[0] for values in (series, walk)]),
    "inputs": inputs.ravel(),
    "targets": targets[:120],
} | {name: model.fit(inputs[:120], targets[:120]).predict(inputs[120:]) for name, model in regressors.items()}

text = json.dumps({name: array.tolist() for name, array in arrays.items()}, separators=(",", ":"))
Path(__file__).with_suffix(".json").write_text(text + "\n")
