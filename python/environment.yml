# What .ci/run checks the package with.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pip
  - hatchling
  - numpy=2
  - pandas=3
  - pyarrow
  - tqdm
  - polars
  - scikit-learn=1.9
  - lightgbm=4
  - xgboost=3
  - catboost=1.2
  - ruff=0.16
  - mypy=1.20
  - pandas-stubs
  - types-tqdm
  - pytest
