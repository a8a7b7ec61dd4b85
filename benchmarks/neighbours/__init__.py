"""What one model costs the others, and what one row costs. Linux only."""
