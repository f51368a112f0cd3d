from . import deap as deap
from . import pygad as pygad
from . import pymoo as pymoo
from .library import LIBRARIES as LIBRARIES
from .library import LibraryReport as LibraryReport
from .library import audit_library as audit_library
