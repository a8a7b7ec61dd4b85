"""`backtest`: each row predicted from the earlier ones, beside simple baselines."""

from thetastream.backtesting.outcome import Backtest, Score
from thetastream.backtesting.running import BacktestOptions, backtest, backtest_tables

__all__ = ["Backtest", "BacktestOptions", "Score", "backtest", "backtest_tables"]
