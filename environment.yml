# From the top of a clone: conda env create -f environment.yml && conda activate sgga
# pyproject.toml is the source of this list: the core, the `notebooks` extra, and what the tests need.
name: sgga
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - numpy
  - numba
  - scipy
  - h5py
  - pillow
  - pooch
  - tqdm
  - click
  - jupyterlab
  - matplotlib-base
  - ipywidgets
  - papermill
  - pandas
  - joblib
  - scikit-image
  - pytest
  - pip
  - pip:
      - --editable .
