"""Models on a pool of features: the best subset, or any scikit-learn estimator."""
