# Runs the shipped claims and keeps the report. To copy it into your own project, change the
# install step to one that also installs pytest-gatheory.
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
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install .
      - name: Name the cache after what compiled code depends on
        id: kernels
        run: echo "key=$( (pip freeze; python -VV; lscpu | grep 'Model name') | sha256sum | cut -c1-16)" >> "$GITHUB_OUTPUT"
      - uses: actions/cache@v4
        with:
          path: ${{ env.NUMBA_CACHE_DIR }}
          key: numba-${{ steps.kernels.outputs.key }}-${{ hashFiles('gatheory/sim/*.py', 'gatheory/model/*.py') }}
      - name: Run the claims
        run: pytest --gatheory-only -n auto --gatheory-report report
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gatheory-report
          path: report
