# shellcheck shell=bash
# Part of ./dev: the installed tree, and the Debian package that holds it.
: "${root:?}" "${conda_home:?}"

version=$(sed -n 's/^VERSION = "\(.*\)"$/\1/p' "$root/bazel/version.bzl")
major=${version%%.*}

# copy_outputs FOLDER TARGETS
copy_outputs() {
  local execution_root files file
  execution_root=$(ask_bazel info execution_root)
  files=$(ask_bazel cquery --output=starlark \
    --starlark:expr="'\n'.join([f.path for f in target.files.to_list()])" "$2")
  for file in $files; do
    if [[ $file == bazel-out/* ]]; then file=$execution_root/$file; else file=$root/$file; fi
    install -D -m 644 -t "$1" "$file"
  done
}

write_file() { install -D -m 644 /dev/stdin "$1"; }

# fill_in FILE [NAME=VALUE...]: writes the file from its template, where @NAME@ stands for VALUE.
fill_in() {
  local text pair
  text=$(<"$root/packaging/${1##*/}.in")
  for pair in "VERSION=$version" "MAJOR=$major" "${@:2}"; do
    text=${text//"@${pair%%=*}@"/"${pair#*=}"}
  done
  write_file "$1" <<<"$text"
}

# What a program needs to build against Tutti and to load it.
fill_with_library() {
  local prefix=$1
  bazel build //api:libtutti.so
  install -D -m 644 "$(ask_bazel info bazel-bin)/api/libtutti.so" "$prefix/lib/libtutti.so.$version"
  ln -sfn "libtutti.so.$version" "$prefix/lib/libtutti.so.$major"
  ln -sfn "libtutti.so.$major" "$prefix/lib/libtutti.so"
  copy_outputs "$prefix/include/tutti" //api:headers
  fill_in "$prefix/lib/pkgconfig/tutti.pc"
  fill_in "$prefix/lib/cmake/Tutti/TuttiConfig.cmake"
  fill_in "$prefix/lib/cmake/Tutti/TuttiConfigVersion.cmake"
}

fill_prefix() {
  local prefix=$1 built manual
  bazel build //tools:tutti //api:libtutti.so //mpi:runtime //bench:runtime
  built=$(ask_bazel info bazel-bin)
  manual=$("$root/packaging/man-page" "$built/tools/tutti")

  install -D "$built/tools/tutti" "$prefix/bin/tutti"
  fill_with_library "$prefix"
  rm -f "$prefix"/lib/tutti/libtutti_*.so # An earlier release may have had more adapters.
  copy_outputs "$prefix/lib/tutti" "//mpi:runtime + //bench:runtime"
  copy_outputs "$prefix/share/tutti" //tools/gdb
  copy_outputs "$prefix/share/tutti/examples" //examples:sources
  copy_outputs "$prefix/share/tutti/examples/mpi" //examples/mpi:sources
  write_file "$prefix/share/modulefiles/tutti/$version" <"$root/packaging/modulefile"
  write_file "$prefix/share/man/man1/tutti.1" <<<"$manual"
  report_left_out
}

# install_into PREFIX [--library]
install_into() {
  local prefix=$1
  if ! mkdir -p -- "$prefix" || [[ ! -w $prefix ]]; then
    die "cannot write to $prefix; choose a folder of your own, such as ~/.local"
  fi
  prefix=$(realpath -- "$prefix")
  need_packages build
  if [[ ${2-} ]]; then
    fill_with_library "$prefix"
    return
  fi
  fill_prefix "$prefix"
  say "installed in $prefix"
  "$prefix/bin/tutti" --version
}

# A folder for a tree that others will install.
make_staging() {
  umask 022
  staging=$(mktemp -d)
  trap 'rm -rf "$staging"' EXIT
}

# Prints the packages that the binaries of a staged package need. Those in lib/tutti/ find MPI's
# symbols in the program that loads them, so missing symbols are no cause for a warning.
dependencies_of() (
  cd "$1/../.." || exit
  touch debian/control # dpkg-shlibdeps insists on a source package's layout.
  dpkg-shlibdeps -O --warnings=0 "$1"/usr/{bin/tutti,lib/libtutti.so."$version",lib/tutti/*} |
    sed 's/^shlibs:Depends=//'
)

maintainer() {
  local name=${DEBFULLNAME:-$(git -C "$root" config user.name 2>/dev/null || id -un)}
  local address=${DEBEMAIL:-$(git -C "$root" config user.email 2>/dev/null || true)}
  echo "$name <${address:-$(id -un)@localhost}>"
}

package_into() {
  local folder=$1 tree depends architecture package
  [[ -d $folder && -w $folder ]] || die "cannot write to $folder; name a folder of your own"
  if uses_conda; then die "a Debian package needs Debian's libraries; first remove $conda_home"; fi
  need_packages deb
  make_staging
  tree=$staging/debian/tutti
  fill_prefix "$tree/usr"
  strip --strip-unneeded "$tree"/usr/{bin/tutti,lib/libtutti.so."$version",lib/tutti/*}
  gzip -9n "$tree/usr/share/man/man1/tutti.1"
  # This tree stays where the loader looks anyway.
  sed -i -e 's|^prefix=.*|prefix=/usr|' -e 's| -Wl,-rpath,[^ ]*||' "$tree/usr/lib/pkgconfig/tutti.pc"

  write_file "$tree/DEBIAN/triggers" <<<"activate-noawait ldconfig"
  write_file "$tree/DEBIAN/shlibs" <<<"libtutti $major tutti (>= $version)"
  depends=$(dependencies_of "$tree")
  architecture=$(dpkg --print-architecture)
  fill_in "$tree/DEBIAN/control" "ARCHITECTURE=$architecture" "MAINTAINER=$(maintainer)" \
    "SIZE=$(du -sk "$tree/usr" | cut -f 1)" "DEPENDS=$depends"
  package=$(realpath -- "$folder")/tutti_${version}_$architecture.deb
  dpkg-deb --root-owner-group --build "$tree" "$package" >&2
  echo "$package"
}
