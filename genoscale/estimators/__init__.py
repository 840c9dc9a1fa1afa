"""The public estimators: scikit-learn's interface for the families, and skscope's for any objective."""
