# Runs the shipped claims and keeps the report.
#
# gatheory is not on PyPI. To use this file in your own project, build a wheel in a clone with
# `pip wheel --no-deps . -w vendor`, commit the folder `vendor` to your project, and change the
# install step to `pip install vendor/pytest_gatheory-*.whl`.
name: claims

on: [push, pull_request]

permissions:
  contents: read

jobs:
  claims:
    runs-on: ubuntu-latest
    env:
      NUMBA_CACHE_DIR: ${{ github.workspace }}/.numba-cache
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install
        run: pip install .
      - name: Name the cache after what compiled code depends on
        id: kernels
        run: echo "key=$( (pip freeze; python -VV; lscpu | grep 'Model name') | sha256sum | cut -c1-16)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache@v6
        with:
          path: ${{ env.NUMBA_CACHE_DIR }}
          key: numba-${{ steps.kernels.outputs.key }}-${{ hashFiles('gatheory/sim/**/*.py', 'gatheory/model/*.py', 'vendor/*.whl') }}
      - name: Run the claims
        run: pytest --gatheory-only -n auto --gatheory-report report
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: gatheory-report
          path: report
