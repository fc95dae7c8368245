#!/usr/bin/env bash
# Runs in rattler-build, on a copy of the checkout.
set -euo pipefail
kit=$PWD/.kit
mkdir -p "$kit/bin"

# headers_only PACKAGE [HEADER...]: each gets a folder of its own, since both MPIs have an mpi.h.
headers_only() {
  mkdir "$kit/$1"
  if (($# > 1)); then cp -r "${@:2}" "$kit/$1"; fi
  printf '%s\n' "Name: $1" "Description: Headers only" "Version: 0" "Cflags: -I$kit/$1" >"$kit/$1.pc"
}

headers_only ompi-c "$PREFIX"/include/{mpi*.h,openmpi}
rm "$PREFIX"/include/mpi*.h
headers_only mpich "$BUILD_PREFIX"/include/mpi*.h
headers_only pmix "$PREFIX"/include/pmix*.h
headers_only ucx "$BUILD_PREFIX"/include/uc[mpst]
headers_only tomlplusplus "$PREFIX/include/toml++"
# Tutti does not link hwloc's own dependencies.
printf '%s\n' "Name: hwloc" "Description: hwloc" "Version: 2" "Cflags: -I$PREFIX/include" \
  "Libs: -L$PREFIX/lib -lhwloc" >"$kit/hwloc.pc"

ln -s "$(type -P "$CXX")" "$kit/bin/g++"
ln -s "$BUILD_PREFIX/bin/pkgconf" "$kit/bin/pkg-config"
# The package's `bazel` script splits arguments at their spaces.
cat >"$kit/bin/bazel" <<END
#!/bin/sh
exec bazel-real --output_user_root "$BUILD_PREFIX/share/bazel" "\$@"
END
chmod +x "$kit/bin/bazel"

# Before glibc 2.34, these functions are in libraries of their own.
cat >user.bazelrc <<END
build --keep_going --jobs=$CPU_COUNT
build --linkopt=-Wl,-rpath,$PREFIX/lib --linkopt=-pthread --linkopt=-ldl
try-import $RECIPE_DIR/../../user.bazelrc
END

export PATH=$kit/bin:$PATH JAVA_HOME=$BUILD_PREFIX/lib/jvm MPI_ABI_PREFIX=$BUILD_PREFIX
export PKG_CONFIG_LIBDIR=$kit:$PREFIX/lib/pkgconfig:$PREFIX/share/pkgconfig PKG_CONFIG_PATH=
export PKG_CONFIG_SYSTEM_INCLUDE_PATH=/usr/include PKG_CONFIG_SYSTEM_LIBRARY_PATH=/usr/lib
trap 'bazel shutdown' EXIT
./dev install "$PREFIX"
