site_name: gofish-env
site_description: Go Fish for reinforcement learning
site_url: !ENV SITE_URL  # the workflow that publishes the site sets it
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [scripts/site_hooks.py]
watch: [gofish_env, agents, train, gofish_app]
not_in_nav: /repository/

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - The game:
      - rules.md
      - environments.md
      - play.md
  - Build an agent:
      - bots.md
      - training.md
      - sweeps.md
      - experiments.md
      - integrations.md
      - jax.md
      - text.md
      - search.md
      - openspiel.md
  - Measure an agent:
      - evaluation.md
      - benchmark.md
      - strength.md
      - records.md
      - analysis.md
  - Our measurements:
      - results.md
      - findings.md
      - performance.md
  - Reference:
      - gofish_env: reference/gofish_env.md
      - gofish_agents: reference/gofish_agents.md
      - gofish_train: reference/gofish_train.md
      - Commands: reference/commands.md
  - The project:
      - architecture.md
      - Changelog: repository/CHANGELOG.md

theme:
  name: material
  font: false  # web fonts would come from another host
  icon: {logo: material/fish}
  favicon: repository/gofish_app/web/static/icon.svg
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:  # The theme remembers the choice, so the first must be to follow the system.
    - media: "(prefers-color-scheme)"
      toggle: {icon: material/brightness-auto, name: Switch to the light scheme}
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      accent: teal
      toggle: {icon: material/brightness-7, name: Switch to the dark scheme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      accent: teal
      toggle: {icon: material/brightness-4, name: Follow the system's scheme}
extra_css: [site.css]
extra_javascript: [site.js]

markdown_extensions:
  - admonition
  - def_list
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # GitHub's anchors, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search:
      # Names are split at dots and not at underscores, so that "hand_size" is one word.
      separator: '[\s\-.,:;=()\[\]{}"`/]+|&quot;'
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
