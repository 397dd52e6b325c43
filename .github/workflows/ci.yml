name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    env:
      # Set this repository variable to an index of torch's CPU builds, to avoid the CUDA one.
      PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_CPU_INDEX }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install a browser and a C compiler, if the image lacks them
        run: command -v chromium && command -v cc || { sudo apt-get update && sudo apt-get install -y chromium gcc; }
      - run: bash .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[test,dask,sklearn]"
      # The commands run in the system's own encoding, as they do for users.
      - run: sgd-theorems validate --verbose --pdf --csv --out reports/ci
      - run: sgd-theorems gate examples/numpy_sgd.py:sgd --verbose
      - run: python -m pytest -n 2
        env:
          PYTHONUTF8: "1" # for the files that the tests themselves read and write
