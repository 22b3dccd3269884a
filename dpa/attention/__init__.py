"""Where to look: Boccignone, "Nonparametric Bayesian attentive video analysis"."""
