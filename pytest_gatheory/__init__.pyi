from .declarations import Claim as Claim
from .declarations import Ensemble as Ensemble
from .declarations import Lab as Lab
from .declarations import claim as claim
