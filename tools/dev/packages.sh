# shellcheck shell=bash
# Part of ./dev: what Tutti needs from the system.

# A line gives the first purpose that needs it, how to see that it is there, its Debian package, and
# its conda-forge packages. Looking for the thing itself lets a cluster's own builds serve.
requirements() {
  cat <<'END'
build program bazel           bazel-bootstrap     bazel=7
build program ar              binutils            binutils
build program g++             g++                 gxx=12 conda-gcc-specs
build program pkg-config      pkgconf             pkgconf
build library absl_statusor   libabsl-dev         libabseil
build library CLI11           libcli11-dev        cli11
build library hwloc           libhwloc-dev        libhwloc libxml2-devel
build library libdeflate      libdeflate-dev      libdeflate
build library libhwy          libhwy-dev          libhwy
build library nlohmann_json   nlohmann-json3-dev  nlohmann_json
build library tomlplusplus    libtomlplusplus-dev tomlplusplus
build library ucx             libucx-dev          ucx
test  header  Zydis/Zydis.h   libzydis-dev
test  library benchmark       libbenchmark-dev    benchmark
test  library gmock           libgmock-dev        gmock
test  library gtest_main      libgtest-dev        gtest
test  library mpich           libmpich-dev
test  library ompi-c          libopenmpi-dev
test  library pmix            libpmix-dev
test  library valgrind        valgrind
test  module  mpi4py          python3-mpi4py
test  program gdb             gdb
test  program gfortran        gfortran
test  program ip              iproute2
test  program modulecmd       environment-modules
test  program mpirun.mpich    mpich
test  program mpirun.openmpi  openmpi-bin
test  program spin            spin
lint  file    /usr/lib/llvm-19/lib/clang/19/lib/linux/libclang_rt.fuzzer-*.a libclang-rt-19-dev
lint  program clang++-19      clang-19
lint  program clang-format-19 clang-format-19
lint  program clang-tidy-19   clang-tidy-19
lint  program git             git
lint  program jq              jq
lint  program mypy            mypy
lint  program shellcheck      shellcheck
verbs file    /usr/lib/*/libibverbs/librxe-*.so ibverbs-providers
verbs file    /usr/share/doc/busybox-static busybox-static
verbs program cpio            cpio
verbs program modprobe        kmod
verbs program qemu-system-x86_64 qemu-system-x86
aarch64 program aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
aarch64 program qemu-aarch64  qemu-user
deb   program dpkg-shlibdeps  dpkg-dev
END
}

# is_present KIND NAME
is_present() {
  case $1 in
    program) PATH=$PATH:/usr/sbin:/sbin type -P "$2" ;;
    library) pkg-config --exists "$2" ;;
    file) compgen -G "$2" ;;
    header) g++ -E -xc++ - <<<"#include <$2>" ;;
    module) /usr/bin/python3 -c "import $2" ;;
  esac &>/dev/null
}

# Prints "KIND NAME PACKAGE" for each absent thing that the purpose needs.
missing_for() {
  local -A includes=([build]=build [test]="build test" [lint]="build test lint" [deb]="build deb"
    [verbs]="build test verbs" [aarch64]="build aarch64")
  local purpose kind name package
  requirements | while read -r purpose kind name package _; do
    if [[ ${includes[$1]} == *"$purpose"* ]] && ! is_present "$kind" "$name"; then
      echo "$kind $name $package"
    fi
  done
}

# install_debian_packages PURPOSE
install_debian_packages() {
  local packages apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  is_present program apt-get || return
  if ((EUID != 0)); then
    is_present program sudo && sudo true || return
    apt=(sudo "${apt[@]}")
  fi
  mapfile -t packages < <(missing_for "$1" | cut -d ' ' -f 3)
  say "installing ${packages[*]}"
  "${apt[@]}" update -qq || say "the package lists could not be refreshed"
  "${apt[@]}" install -y -qq --no-install-recommends "${packages[@]}" ||
    die "that failed; as root, run: apt-get install ${packages[*]}"
  bazel shutdown || true # A running server would remember the libraries as absent.
}

# has_packages PURPOSE: if not, names those that are missing.
has_packages() {
  local missing
  if uses_conda; then need_conda; fi
  missing=$(missing_for "$1")
  [[ $missing ]] || return 0
  say "missing:"
  awk '{ printf "  the %s %s (Debian package %s)\n", $1, $2, $3 }' <<<"$missing" >&2
  return 1
}

# need_packages build|test|lint|verbs|aarch64|deb
need_packages() {
  if has_packages "$1"; then return; fi
  if ! uses_conda && install_debian_packages "$1"; then return; fi
  if [[ $1 != deb && $(missing_for build) && $(conda_tool) ]]; then need_conda; fi
  [[ $(missing_for "$1") ]] || return 0
  if [[ $1 != test || $(missing_for build) ]]; then
    die "install these, with programs on PATH and libraries on PKG_CONFIG_PATH;" \
      "or put micromamba, mamba or conda on PATH, to get what the build needs without root"
  fi
  say "going on; the tests that need the rest are skipped or fail"
}

# The optional libraries. Their headers are enough.
report_left_out() {
  local name package feature
  while read -r name package feature; do
    is_present library "$name" ||
      say "left out $feature: pkg-config finds no $name (Debian package $package)"
  done <<'END'
ompi-c libopenmpi-dev the adapter for Open MPI
mpich  libmpich-dev   the adapter for the MPICH family
pmix   libpmix-dev    start-up under PMIx launchers
valgrind valgrind     the annotations for Valgrind
END
  [[ ${MPI_ABI_PREFIX-} ]] || is_present program mpicc_abi ||
    say "left out the adapter for the MPI standard ABI: set MPI_ABI_PREFIX to an MPI that has it"
}
