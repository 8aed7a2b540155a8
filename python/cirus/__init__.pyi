from . import combine as combine
from . import datasets as datasets
from . import distributed as distributed
from . import ensemble as ensemble
from . import errors as errors
from . import io as io
from . import metrics as metrics
from . import model_selection as model_selection
from . import over_sampling as over_sampling
from . import pipeline as pipeline
from . import plots as plots
from . import sampling as sampling
from . import stats as stats
from . import under_sampling as under_sampling
from .classifiers.cnac import CNAC as CNAC
from .classifiers.neighbours import KNeighborsClassifier as KNeighborsClassifier
from .classifiers.neighbours import NearestNeighbors as NearestNeighbors
from .classifiers.resampled import ResampledClassifier as ResampledClassifier
from .combine import *
from .description import describe as describe
from .ensemble import *
from .errors import CirusError as CirusError
from .errors import CirusWarning as CirusWarning
from .evaluation.comparison import Comparison as Comparison
from .evaluation.runner import compare as compare
from .io import read_table as read_table
from .model.interface import load_model as load_model
from .model_selection import InstanceHardnessCV as InstanceHardnessCV
from .over_sampling import *
from .pipeline import Pipeline as Pipeline
from .pipeline import make_pipeline as make_pipeline
from .sampling.chain import Chain as Chain
from .sampling.resampling import resample as resample
from .sampling.result import Result as Result
from .search.distances import HEOM as HEOM
from .search.distances import HVDM as HVDM
from .search.distances import Euclidean as Euclidean
from .search.distances import Gower as Gower
from .search.graph import compact_sets as compact_sets
from .search.graph import max_similarity_graph as max_similarity_graph
from .search.graph import pairwise_distances as pairwise_distances
from .under_sampling import *

__version__: str
