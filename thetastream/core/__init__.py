"""The mathematics: arrays in, arrays out. θ has one row per target: [b, w₁ … w_d]."""
