# From the top of a clone: conda env create -f environment.yml && conda activate sgga
# pyproject.toml is the source of this list: the core, the `notebooks` extra, and pytest.
name: sgga
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - numpy>=2.1
  - numba>=0.61
  - scipy>=1.13
  - h5py>=3.11
  - pillow>=11.0
  - tifffile>=2024.7.2
  - imagecodecs>=2024.9.22
  - pooch>=1.8
  - tqdm>=4.66
  - click>=8.2.1
  - hatchling>=1.27
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - ipywidgets>=8.1
  - anywidget>=0.9.13
  - papermill>=2.6
  - pandas>=2.2.2
  - joblib>=1.4
  - scikit-image>=0.24
  - pytest>=8
  - pip
  - pip:
      - --editable .
