# shellcheck shell=bash
# Part of ./dev: tests on machines that this one only emulates.
: "${root:?}" "${cache:?}"

# test_verbs [GOOGLETEST_OPTION...]
test_verbs() {
  local test
  need_packages verbs
  need_newer_mpis
  bazel build //tests/verbs:verbs_test
  test=$(ask_bazel info bazel-bin)/tests/verbs/verbs_test
  cd "$test.runfiles/tutti" || exit
  env -u UCX_NET_DEVICES -u UCX_TLS "$root/tests/verbs/guest" "$test" "$@"
}

arm_home=$cache/aarch64

# Unpacks Debian's arm64 builds of the libraries, with apt state of its own, so that it needs no root.
need_arm_libraries() {
  local packages package apt=$arm_home/apt
  mapfile -t packages < <(requirements | awk '$1 == "build" && $2 == "library" { print $4 }')
  packages+=(libbenchmark-dev libgmock-dev libmpich-dev)
  if [[ -f $arm_home/packages && $(<"$arm_home/packages") == "${packages[*]}" ]]; then return; fi
  say "unpacking ${packages[*]} for arm64 in $arm_home"
  rm -rf "$arm_home"
  mkdir -p "$apt"/{lists,archives}/partial
  touch "$apt/status"
  local options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o Dir::State="$apt" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt"
    -o APT::Sandbox::User="$(id -un)")
  apt-get "${options[@]}" update || say "some package lists could not be fetched"
  apt-get "${options[@]}" install -y --download-only --no-install-recommends "${packages[@]}"
  rm "$apt"/archives/libc6-dev_*.deb # The compiler has its own, and the two do not mix.
  for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" "$arm_home/root"; done
  rm -r "$apt"
  # Absolute links would lead out of the tree.
  find "$arm_home/root" -type l -lname '/*' -printf '%p\n%l\n' | while read -r link && read -r target; do
    ln -sfn "$arm_home/root$target" "$link"
  done
  # Bazel takes a compiler by one name, and tells it to look for its linker in /usr/bin.
  install -D /dev/stdin "$arm_home/gcc" <<END
#!/bin/sh
exec aarch64-linux-gnu-gcc -B/usr/aarch64-linux-gnu/bin --sysroot=${arm_home@Q}/root "\$@"
END
  echo "${packages[*]}" >"$arm_home/packages"
}

test_aarch64() {
  local sysroot=$arm_home/root
  if uses_conda; then die "this needs Debian's Bazel; first remove ${conda_home:?}"; fi
  need_packages aarch64
  need_arm_libraries
  export CC=$arm_home/gcc PKG_CONFIG_PATH='' PKG_CONFIG_SYSROOT_DIR=$sysroot MPI_ABI_PREFIX=''
  export PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig
  export PKG_CONFIG_SYSTEM_INCLUDE_PATH=/usr/include:$sysroot/usr/include
  bazel_command+=(--output_base "$(ask_bazel info output_base)-aarch64" --max_idle_secs=60)
  bazel build //tools:tutti //mpi:libtutti_{preload,mpich}.so //tests/mpi/random:program_mpich \
    //examples:{allreduce,allreduce_c,jacobi,manager_worker}
  "$root/tests/aarch64/run" "$sysroot" "$(ask_bazel info bazel-bin)"
}
