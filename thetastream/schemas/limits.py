"""The stated limits. Input past one of them is refused."""

import re

from thetastream.errors import InputError

MAX_MAGNITUDE = 1e100  # squares, and sums of squares, of such numbers stay finite
MAX_FEATURES = 2_500
MAX_LEVELS = 500  # in a text column; later ones share a weight
MAX_CATEGORICAL_LEVELS = 2_000  # the same, in a column marked categorical
MAX_TARGETS = 100
MAX_SOURCES = 10_000
MAX_HISTORY = 100  # versions that are neither named nor pinned
MAX_NAMED_VERSIONS = 1_000
MAX_PENDING_IDS = 200_000
MAX_EARLY_LABELS, EARLY_LABEL_SECONDS = 2_000, 300  # that wait for their predictions
MAX_WINDOW = 1_000_000
MAX_NAME_LENGTH = 256
MAX_FORMULA_LENGTH, MAX_FACTORS, MAX_DEGREE, MAX_CURVE_PIECES = 100_000, 5, 12, 128
MAX_RECENT_ROWS = 100_000  # that a lag may reach back
MAX_HELD_ROWS, MAX_HELD_CELLS = 32_768, 2**21  # from which terms, knots and penalties are chosen
MAX_STEPS_AHEAD = 1_000  # that are predicted one from another
MAX_ENTRY_BYTES = 64 * 2**20
MAX_ROW_BYTES, MAX_ROW_VALUES = 4 * 2**20, 100_000  # nested ones included
ROW_LIMIT = f"a row has at most {MAX_ROW_VALUES:,} values and {MAX_ROW_BYTES // 2**20} MiB"
# In JSON that is read whole, such as a command's options. The largest θ fits.
MAX_WHOLE_BYTES, MAX_WHOLE_VALUES = 8 * 2**20, 260_000
WHOLE_LIMIT = f"{MAX_WHOLE_VALUES:,} values and {MAX_WHOLE_BYTES // 2**20} MiB"
MAX_FILE_COLUMNS = 100_000
MAX_LINE = 4_000_000  # characters
MAX_JSON_BYTES, MAX_JSON_NESTS = 64 * 2**20, 4_000_000  # in a document, which is read whole

KEPT_REJECTIONS = 10_000  # in a model's stream of them
LATEST_ROWS = 40  # among which it is noticed that most are refused
NAMING_ROWS = 100  # the first rows, which decide what the columns are
EARLY_ROWS = 1_000  # those that decide what kind a column is
OUT_OF_ORDER = 0.3  # of the rows: if more are late, or repeat a time, they are no plain series
LATE_ROWS = 1_000  # a row may be this late and still have its lags

MODEL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")


def check_model_name(name: str) -> str:
    if not MODEL_NAME.fullmatch(name):
        raise InputError(f"{name[:140]!r} is not a model name: use 1 to 128 of A-Z a-z 0-9 _ . -")
    return name


def check_id(row_id: object) -> str:
    if not 1 <= len(text := str(row_id)) <= MAX_NAME_LENGTH:
        raise InputError(f"an id has 1 to {MAX_NAME_LENGTH} characters")
    return text
