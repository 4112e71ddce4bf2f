site_name: tdlab
site_description: Temporal-difference learning that you can check.
strict: true
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
hooks: [docs/site_hooks.py]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # A method's docstring is put together from its settings, so it must be imported.
            force_inspection: true
            filters: ["!^_"]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - tdlab: index.md
  - Learning: [tutorial.md, methods.md, large.md, rules.md, extending.md, storage.md]
  - Problems: [problems.md, solving.md, logs.md, formats.md]
  - Looking closer: [studies.md, explain.md, pictures.md, gallery.md]
  - Reference: [reference.md, performance.md, architecture.md, changelog.md]
extra_css: [tables.css]
