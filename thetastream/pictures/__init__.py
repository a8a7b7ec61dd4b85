"""What the plots and the dashboard draw."""
