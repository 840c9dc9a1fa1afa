"""A p-value for each pattern, from a linear mixed model that allows for kinship."""
