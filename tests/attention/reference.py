"""scikit-learn's mixture, set up to take steps from given responsibilities."""

import numpy as np
from sklearn.mixture import BayesianGaussianMixture


def reference_mixture(points, responsibilities, prior):
    """The model after one M step from responsibilities (K, N)."""
    model = BayesianGaussianMixture(
        n_components=len(responsibilities),
        weight_concentration_prior=prior.concentration,
        mean_prior=prior.mean,
        mean_precision_prior=prior.mean_precision,
        degrees_of_freedom_prior=prior.degrees,
        covariance_prior=prior.scatter,
        reg_covar=0,
    )
    model._check_parameters(points)
    model._initialize(points, np.ascontiguousarray(responsibilities.T, points.dtype))
    return model


def reference_iteration(model, points):
    """What `fit` repeats. Returns the bound, which omits constants, and the responsibilities."""
    log_density, log_responsibilities = model._e_step(points)
    model._m_step(points, log_responsibilities)
    return model._compute_lower_bound(log_responsibilities, log_density), log_responsibilities.T
