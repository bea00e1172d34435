site_name: evigate
strict: true
use_directory_urls: false
theme:
  name: material
  font: false # no request leaves the reader's machine
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 4 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_bases: false
            show_source: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            docstring_section_style: list
            filters: ["!^_", "!^(weigh|identity|ready)$"] # internal, though they have no underscore
nav:
  - index.md
  - Tutorials: [tutorials/folder.md, tutorials/agent.md, tutorials/dispute.md]
  - Use it:
      [concepts.md, configuration.md, sources.md, models.md, guard.md, loop.md, gateway.md, audit.md,
       reviewing.md, actions.md, rules.md, decisions.md,
       evaluation.md, integrations.md, extending.md]
  - Run it: [service.md, deployment.md, ledger.md]
  - Reference: [cli.md, api.md, guarantees.md, benchmarks.md, architecture.md]
