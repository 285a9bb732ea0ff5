site_name: Stoker
docs_dir: ../docs
site_dir: ../build/manual
use_directory_urls: false  # so that the pages open from a folder too
strict: true
hooks: [hooks.py]
theme:
  name: material
  font: false  # the pages load nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.tabs]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: source/**
nav:
  - Start:
      - Stoker: index.md
      - install.md
      - tutorial-python.md
      - tutorial-cpp.md
  - Guides:
      - from-cuda.md
      - from-pyopencl-cupy.md
      - from-sycl.md
      - own-kernels.md
      - slurm.md
      - errors.md
      - new-back-end.md
  - The runtime:
      - api.md
      - python.md
      - kernel-language.md
      - algorithms.md
      - random.md
      - matmul-fft.md
      - graphs.md
      - images.md
      - memory.md
      - builds.md
      - tuning.md
      - batching.md
      - placement.md
      - collectives.md
      - dask.md
      - sycl.md
      - nvidia.md
      - other-gpus.md
  - Tools:
      - command-line.md
      - timeline.md
      - profile.md
      - report.md
      - accelerate.md
      - checking.md
  - Programs:
      - boost.md
      - boost-objectives.md
      - boost-data.md
      - boost-python.md
      - class2d.md
      - class2d-optics.md
      - class2d-selection.md
  - Inside:
      - performance.md
      - scaling.md
      - architecture.md
      - algorithms-design.md
      - boost-design.md
      - class2d-method.md
      - development.md
      - licences.md
  # hooks.py adds the pages that it generates to this last section.
  - Reference:
      - reference.md
