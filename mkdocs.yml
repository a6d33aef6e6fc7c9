site_name: DualDrift
site_description: Simulate recommender platforms whose users and creators both drift
use_directory_urls: false
strict: true
exclude_docs: |
  *.py
  !examples/**/*.py
theme:
  name: readthedocs
  highlightjs: false   # it would come from another server, and the site must work offline
extra_css: [site.css]
hooks: [docs/site_hooks.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            show_labels: false
            show_attribute_values: false
            docstring_section_style: list
            members_order: source
            merge_init_into_class: true
            show_if_no_docstring: false
            inherited_members: true
            filters: ["!^_"]
nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - How to:
      - Run a study: studies.md
      - Read a report: reports.md
      - Check a finding against its assumptions: robustness.md
      - Compare a trial with a launch: trials.md
      - Watch a run: dashboard.md
      - Build a realistic feed: feeds.md
      - Add posts, likes and reshares: posts.md
      - Add groups, churn and friends: mechanisms.md
      - Simulate opinions on a scale: opinions.md
      - Start from your own data: data.md
      - Fit the model to a log: fitting.md
      - Calibrate to published figures: calibrating.md
      - Search for the best policy: search.md
      - Train a controller: environment.md
      - Evaluate recommenders on a file: evaluation.md
      - Export the graph of recommendations: graphs.md
      - Plug in a recommender, attack or defence: plugins.md
      - Write your own agents or platform: extending.md
      - Write your own mechanism: components.md
  - The model:
      - Rules: model.md
      - Measures: measures.md
      - Recommenders, attacks and defences: recommenders.md
      - Validation: validation.md
      - The Gaussian recommender: gaussian.md
      - Limits: limits.md
  - Reference:
      - Scenario keys: scenario.md
      - Python API: api.md
      - Performance: performance.md
      - Architecture: architecture.md
      - Changelog: upgrading.md
