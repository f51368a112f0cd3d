from . import adapters as adapters
from .checks import Check as Check
from .checks import parametrize_with_checks as parametrize_with_checks
from .crossovers import crossover as crossover
from .mutations import mutation as mutation
from .report import Report as Report
from .selections import selection as selection
from .whole_runs import whole_run as whole_run
