"""Describes a fitted object as the steps of the flat format. The program folds them: see docs/flat-format.md.

Each module registers the classes that it describes, by name, so that no training library is imported unless it is in use.
"""

from hedgerow._describe import boosters, encoders, ensembles, linear, transformers, trees

__all__ = ["boosters", "encoders", "ensembles", "linear", "transformers", "trees"]
