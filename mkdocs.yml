site_name: imbalance_sk
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Guide:
      - decision.md
      - usage.md
      - from-grid-search.md
      - reading-the-table.md
      - error-term.md
      - estimates.md
      - study.md
      - other-tools.md
      - operating-points.md
      - grids.md
      - budgets.md
      - designs.md
      - figures.md
      - datasets.md
      - cnn.md
      - remedies.md
      - pitfalls.md
      - long-studies.md
      - reuse.md
  - Examples:
      - example-images.md
      - example-table.md
      - example-text.md
  - Reference:
      - api.md
      - journal.md
      - benchmarks.md
      - cnn-benchmarks.md
      - paper.md
      - architecture.md
