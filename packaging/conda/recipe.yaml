# rattler-build build --recipe packaging/conda --channel conda-forge
schema_version: 1

package:
  name: tutti
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script: build.sh
  prefix_detection:
    ignore: true # The tree finds its own files.

# Tutti needs only the headers of the MPIs, UCX and PMIx, and loads what the job has. No environment
# can hold two MPIs, so one of them lies among the build tools.
requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - bazel 7.*
    - binutils
    - pkgconf
    - mpich 5.*
    - ucx
  host:
    - cli11
    - libabseil
    - libdeflate
    - libhwloc
    - libhwy
    - nlohmann_json
    - openmpi 5.0.3.* # It has the headers of PMIx too.
    - tomlplusplus
  run:
    - libhwloc >=2.1,<3
  ignore_run_exports:
    from_package:
      - cli11
      - libhwloc
      - mpich
      - openmpi
      - tomlplusplus
      - ucx

tests:
  - script:
      - tutti --version | grep -x "tutti $PKG_VERSION"
      - tutti --version | grep "Open MPI, MPICH, standard ABI"
      - tutti bench --ranks 2 --size 8 --rounds 1

about:
  summary: A nonblocking collective engine for MPI and C++ programs
