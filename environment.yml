# The conda route, from this folder:
#   conda env create -f environment.yml && conda activate rlcamp && rlcamp lab
name: rlcamp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14  # Ray has no build for 3.15
  - chainer=7.8.1
  - jupyterlab>=4.4
  - matplotlib-base>=3.9
  - nbval>=0.11
  - numpy>=2
  - pydantic>=2.10
  - rich>=13
  - scipy>=1.13
  - typer>=0.16
  - pip
  # pip adds JAX and Optax, which conda-forge does not build for Windows, Gymnasium and pygame-ce.
  - pip:
      - --editable .[test,tensorboard]
