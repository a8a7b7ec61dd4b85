"""A published model at work: predictions, intervals, and forms that predict without thetastream."""
