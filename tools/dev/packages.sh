# shellcheck shell=bash
# Part of ./dev: what Tutti needs from the system.

# A line gives the first purpose that needs it (build, then test, then lint), how to see that it is
# there, and its Debian package. Looking for the thing itself lets a cluster's own builds serve.
requirements() {
  cat <<'END'
build program bazel           bazel-bootstrap
build program g++             g++
build program pkg-config      pkgconf
build library absl_statusor   libabsl-dev
build library CLI11           libcli11-dev
build library hwloc           libhwloc-dev
build library libhwy          libhwy-dev
build library nlohmann_json   nlohmann-json3-dev
build library tomlplusplus    libtomlplusplus-dev
build library ucx             libucx-dev
test  library benchmark       libbenchmark-dev
test  library gmock           libgmock-dev
test  library gtest_main      libgtest-dev
test  library mpich           libmpich-dev
test  library ompi-c          libopenmpi-dev
test  library pmix            libpmix-dev
test  module  mpi4py          python3-mpi4py
test  program gdb             gdb
test  program gfortran        gfortran
test  program ip              iproute2
test  program mpirun.mpich    mpich
test  program mpirun.openmpi  openmpi-bin
test  program spin            spin
lint  program clang-format-19 clang-format-19
lint  program clang-tidy-19   clang-tidy-19
lint  program git             git
lint  program jq              jq
lint  program mypy            mypy
lint  program shellcheck      shellcheck
END
}

# is_present KIND NAME
is_present() {
  case $1 in
    program) PATH=$PATH:/usr/sbin:/sbin type -P "$2" ;;
    library) pkg-config --exists "$2" ;;
    module) /usr/bin/python3 -c "import $2" ;;
  esac &>/dev/null
}

# Prints "KIND NAME PACKAGE" for each absent thing that the purpose, or one before it, needs.
missing_for() {
  local purposes="build test lint" purpose kind name package
  purposes=${purposes%"$1"*}$1
  requirements | while read -r purpose kind name package; do
    if [[ $purposes == *"$purpose"* ]] && ! is_present "$kind" "$name"; then
      echo "$kind $name $package"
    fi
  done
}

install_debian_packages() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then apt=(sudo "${apt[@]}"); fi
  say "installing $*"
  "${apt[@]}" update -qq || say "the package lists could not be refreshed"
  "${apt[@]}" install -y -qq --no-install-recommends "$@" ||
    die "that failed; as root, run: apt-get install $*"
  bazel shutdown # A running server would remember the libraries as absent.
}

can_install_packages() {
  is_present program apt-get && { ((EUID == 0)) || is_present program sudo; }
}

# need_packages build|test|lint
need_packages() {
  local missing packages
  missing=$(missing_for "$1")
  [[ $missing ]] || return 0
  say "missing:"
  awk '{ printf "  the %s %s (Debian package %s)\n", $1, $2, $3 }' <<<"$missing" >&2
  if can_install_packages; then
    mapfile -t packages < <(cut -d ' ' -f 3 <<<"$missing")
    install_debian_packages "${packages[@]}"
  elif [[ $1 == test && ! $(missing_for build) ]]; then
    say "going on; the tests that need these are skipped or fail"
  else
    die "install these, with programs on PATH and libraries on PKG_CONFIG_PATH"
  fi
}

# Debian 12 has no ruff, so it comes from conda-forge into the user's cache.
need_ruff() {
  local home=${XDG_CACHE_HOME:-$HOME/.cache}/tutti/ruff
  PATH=$PATH:$home/bin
  if is_present program ruff; then return; fi
  is_present program micromamba || die "missing: ruff; install it, or micromamba to fetch it"
  say "installing ruff in $home"
  micromamba create --yes --quiet --prefix "$home" --channel conda-forge ruff
}
