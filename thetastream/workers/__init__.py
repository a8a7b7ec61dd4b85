"""The worker: find models, then read, decode, learn and commit."""
