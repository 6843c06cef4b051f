# `make docs` copies the pages to build/pages in the repository's own layout, so that
# one relative link works both on the site and in a clone.
site_name: ribs_eval
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false
strict: true
hooks: [docs/_notebook_links.py]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: /benchmarks/

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions: [pymdownx.highlight, pymdownx.superfences]

plugins:
  - search
  - mkdocs-jupyter:
      include: ["*.ipynb"]
      include_source: true
      cache: false
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            show_root_toc_entry: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
            inherited_members: true
            filters: ["!^_"]
            docstring_options: {warn_missing_types: false, returns_multiple_items: false}

nav:
  - Start: README.md
  - Manual:
      - docs/portfolio.md
      - docs/small-budgets.md
      - docs/noise.md
      - docs/tracking.md
      - docs/selection.md
      - docs/self-play.md
      - docs/ratings.md
      - docs/studies.md
      - docs/simulators.md
      - docs/study-folder.md
      - docs/comparisons.md
      - docs/files.md
      - docs/reference.md
      - docs/contributing.md
  - Tutorials:
      - tutorials/1_auc.ipynb
      - tutorials/2_nash_emitters.ipynb
      - tutorials/3_nash_parents.ipynb
      - tutorials/4_nash_averaging.ipynb
      - tutorials/5_studies.ipynb
      - tutorials/6_self_play.ipynb
      - tutorials/7_simulators.ipynb
      - tutorials/8_own_operators.ipynb
      - tutorials/9_small_budgets.ipynb
  - API:
      - docs/api/tracking.md
      - docs/api/selection.md
      - docs/api/nash.md
      - docs/api/study.md
      - docs/api/analysis.md
