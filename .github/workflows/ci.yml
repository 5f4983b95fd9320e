name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # Debian has both browsers as packages
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: bash .ci/run
