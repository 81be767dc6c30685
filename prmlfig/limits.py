"""Limits on input, each set above real use. docs/limits.md lists them."""

from prmlfig.errors import LimitError

CONFIG_BYTES = 1_000_000
RESULT_BYTES = 30_000_000
CONFIG_VALUES = 300_000  # after YAML aliases are expanded
CONFIG_DEPTH = 20
TEXT_LENGTH = 300

DATA_BYTES = 200_000_000
DATA_ROWS = 1_000_000
DATA_WORK = 30_000_000  # rows × operations of the formula on each row
STORED_DATA = 300_000  # numbers copied into result.json

FORMULA_LENGTH = 50_000
FORMULA_DEPTH = 40
DEFINITIONS = 200
REPORTED_DEFINITIONS = 500  # counting each level
DEFINITION_DEPTH = 20
EXPANDED_FORMULA = 100_000  # operations, with definitions and sums over levels written out
EXPANDED_DEPTH = 130
PREDICTED_LEVELS = 100
VARIABLES = 100
LATENT_LEVELS = 200_000  # of one variable
CROSSED_LEVELS = 3_000  # that are left in one dense matrix, once the largest factor is eliminated
ELIMINATED_PAIRS = 30_000_000  # of entries, that eliminating levels multiplies together
REPORTED_LEVELS = 100  # of a latent variable; of one with more, only those that are asked for
DRAWN_NUMBERS = 100_000_000
ITERATIONS = 100_000

GRID_2D = 1_000
GRID = 5_000
GRID_WORK = 20_000_000_000  # grid points × operations of the formula on all rows
BASIS_FUNCTIONS = 5_000
COLUMNS = 12
XPRIMES = 12
DRAWS = 200
LAMBDAS = 6  # rows of `ensemble`, for each basis
KERNEL_WORK = 50_000_000  # columns × grid × max(grid, n)
KERNEL_ROWS = 6_000  # for a kernel given directly: the work grows with the cube
STATE_WORK = 100_000_000  # rows × (numbers in the state)², for a sum of Matérn kernels
BASIS_WORK = 50_000_000  # rows × n
INPUTS = 20
PREDICTED_ROWS = 100_000
FITTED_NAMES = 50
RESOLVED_POINTS = 3_001  # for eigenvalues, draws and heat maps
RESOLVED_SIDE = 64  # for draws in two inputs
FORMULA_WORK = 2_000_000_000  # operations of a basis or kernel formula × points it is evaluated at

VALUES = 400  # of `vary`
FRAMES = 3_000
IMAGE_PIXELS = 40_000_000
FRAME_PIXELS = 10_000_000
ANIMATION_PIXELS = 3_000_000_000
PAGE_PIXELS = 1_000_000_000  # frames × pixels that a browser is asked to hold
BUFFERED_PIXELS = 400_000_000  # WebP and APNG encoders hold every frame


def require(amount: float, limit: int, what: str, *key: str | int) -> None:
    if amount > limit:
        raise LimitError(f"{what} is {amount:,.0f}; the limit is {limit:,}", key)
