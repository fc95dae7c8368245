# shellcheck shell=bash
# Part of ./dev: packages from conda-forge, which need no root. They live in the user's cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tutti
conda_home=$cache/conda

conda_tool() { type -P micromamba || type -P mamba || type -P conda || true; }

# install_from_conda FOLDER PACKAGE...: a stamp tells a whole environment from a broken or old one.
install_from_conda() {
  local tool verb=create stamp=$1/tutti-packages
  if [[ -f $stamp && $(<"$stamp") == "${*:2}" ]]; then return; fi
  tool=$(conda_tool)
  [[ $tool ]] || die "put micromamba, mamba or conda on PATH, to fetch ${*:2}"
  if [[ -d $1/conda-meta ]]; then verb=install; fi
  say "installing ${*:2} in $1"
  "$tool" "$verb" --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" ||
    die "that failed"
  echo "${*:2}" >"$stamp"
}

# Once the environment is there, every command uses it, so that builds never mix two toolchains.
uses_conda() { [[ -f $conda_home/tutti-packages ]]; }

# What Debian's packages have and conda-forge's lack. Its own pkg-config will not do: that rewrites
# the prefixes of the system's libraries.
complete_conda() {
  local toml=$conda_home/lib/pkgconfig/tomlplusplus.pc
  [[ -e $conda_home/bin/pkg-config ]] || ln -s pkgconf "$conda_home/bin/pkg-config"
  [[ -e $toml ]] || printf '%s\n' "Name: toml++" "Description: Headers only" "Version: 3" >"$toml"
}

need_conda() {
  local packages system_path search_path
  mapfile -t packages < <(requirements | awk '{ for (i = 5; i <= NF; ++i) print $i }')
  install_from_conda "$conda_home" "${packages[@]}"
  complete_conda
  # MPI and PMIx still come from the system: they are what jobs will run on.
  system_path=$(pkg-config --variable pc_path pkg-config 2>/dev/null || true)
  search_path=$conda_home/lib/pkgconfig:$conda_home/share/pkgconfig
  export PKG_CONFIG_PATH=$search_path${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}${system_path:+:$system_path}
  export PKG_CONFIG_SYSTEM_INCLUDE_PATH=$conda_home/include:/usr/include
  export PATH=$conda_home/bin:$PATH CC=$conda_home/bin/gcc JAVA_HOME=$conda_home/lib/jvm
  # The package's `bazel` script does the same, but splits arguments at their spaces.
  # shellcheck disable=SC2034 # ./dev reads it.
  bazel_command=(bazel-real --output_user_root "$conda_home/share/bazel")
}

# Debian 12 has only Open MPI 4 and MPICH 4. Without conda, the tests of the newer ones are skipped.
need_newer_mpis() {
  [[ $(conda_tool) ]] || return 0
  install_from_conda "$cache/openmpi5" openmpi=5 mpi4py=4.1
  install_from_conda "$cache/mpich5" mpich=5 mpi4py=4.1
  ln -sfn libmpi.so.12 "$cache/mpich5/lib/libmpich.so.12" # Debian's name for it.
  export NEWER_MPIS=$cache MPI_ABI_PREFIX=${MPI_ABI_PREFIX:-$cache/mpich5}
}

# Debian 12 has no ruff.
need_ruff() {
  PATH=$PATH:$cache/ruff/bin
  is_present program ruff || install_from_conda "$cache/ruff" ruff
}

# Debian 12's patchelf cannot rename symbols.
need_patchelf() {
  [[ $(patchelf --help 2>&1) != *--rename-dynamic-symbols* ]] || return 0
  install_from_conda "$cache/patchelf" "patchelf>=0.18"
  PATH=$cache/patchelf/bin:$PATH
}
