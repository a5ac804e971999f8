"""Print the shipped MBDNN's angle for 300 hard blocks, to compare between processors."""

import numpy as np

import pyh2ad
from pyh2ad.simulation import scene_uniform, simulate_covariance

array = pyh2ad.HybridArray((7, 11, 13), 16)
r = simulate_covariance(array, 120 * scene_uniform(1, 1, 300) - 60, -8, 200, seed=1)
print(np.round(pyh2ad.Estimator(array, "mbdnn", 1).from_covariance(r, 200).angles, 4).tolist())
