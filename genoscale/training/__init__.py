"""From a cohort to nested models: the study, its jobs, and the passes that they share."""
