"""Work spread over a Ray cluster: lists, folds, trials and training."""
