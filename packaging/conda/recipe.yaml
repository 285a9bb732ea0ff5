# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir build-conda
package:
  name: stoker
  version: 0.2.0

source:
  path: ../..

build:
  script:
    # Parquet needs a release of Arrow that conda-forge's Python may not have, so it is left out.
    - CMAKE_GENERATOR=Ninja ${{ PYTHON }} -m pip install . --no-deps --no-build-isolation --verbose
  python:
    entry_points:
      - stoker = _stoker_commands:stoker
      - stoker-boost = _stoker_commands:boost
      - stoker-class2d = _stoker_commands:class2d
  dynamic_linking:
    # NVIDIA's driver is the system's.
    missing_dso_allowlist: ["*libcuda.so*"]

requirements:
  build:
    - gcc_linux-64 14.*
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.34.*
    - cuda-nvcc_linux-64 13.*
    - cmake
    - ninja
    - pkg-config
  host:
    - python 3.12.*
    - pip
    - scikit-build-core
    - nanobind
    - numpy
    - cli11
    - fast_float
    - fmt
    - libhwloc
    - libxml2-devel  # which hwloc.pc requires
    - pocl-cpu >=7  # only so that hwloc is a release which PoCL can be installed beside
    - nlohmann_json
    - ocl-icd
    - opencl-headers
    - xxhash
    - zlib
    - cuda-cudart-dev 13.*
    - cuda-driver-dev
    - cuda-nvrtc-dev
    - libcublas-dev
    - libcufft-dev
  run:
    - python
    - numpy >=1.24
    - ocl-icd-system
  # These are loaded when they are first needed, so a machine without a GPU need not have them.
  ignore_run_exports:
    from_package: [cuda-nvcc_linux-64, cuda-cudart-dev, cuda-nvrtc-dev, libcublas-dev, libcufft-dev]

tests:
  - requirements:
      run: [pocl-cpu >=7, scipy]
    files:
      source: [examples/solver/conjugate_gradients.py]
    script:
      - stoker devices
      - stoker-boost --help
      - stoker-class2d --help
      - python examples/solver/conjugate_gradients.py --side=40 --device cpu

about:
  summary: Keeps accelerators fed, the same on SYCL, OpenCL and CUDA
