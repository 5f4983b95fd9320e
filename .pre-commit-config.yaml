# The hooks run the project's own pinned tools, so they agree with CI.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and import-linter
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
      - id: type
        name: mypy
        entry: make type
        language: system
        types: [python]
        pass_filenames: false
