"""What a sample shows of a model's features, and whether it is a sample that the model can judge."""
