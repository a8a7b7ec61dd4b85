"""A served model in forms that predict without thetastream."""
