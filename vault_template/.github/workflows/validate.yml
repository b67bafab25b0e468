# Checks the vault's files on each push, and audits its commits each day. To switch it on, set the repository variable
# HIPPO_SOURCE to where pip installs hippo from, such as git+https://github.com/OWNER/hippo@COMMIT.
# The package `hippo` on PyPI is not this one.
name: validate

on:
  push:
    paths-ignore: ["inbox/**"]
  pull_request:
    paths-ignore: ["inbox/**"]
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  validate:
    if: vars.HIPPO_SOURCE != ''
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$HIPPO_SOURCE"
        env:
          HIPPO_SOURCE: ${{ vars.HIPPO_SOURCE }}
      - run: hippo --no-index validate
      - run: hippo --no-index audit --since "26 hours ago"
        if: ${{ !cancelled() && (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') }}
