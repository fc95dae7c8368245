# shellcheck shell=bash
# Part of ./dev: the archive, a tree that carries the libraries which a host may lack.
#
# Tutti is a guest in the process, and the program may have its own Abseil or hwloc. So the copies
# get other file names and other names for their symbols: neither side can bind to the other's.
: "${root:?}" "${version:?}"

# The C and C++ run-time libraries.
hosts_own='^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so\..*)$'

# Prints "NAME PATH" for each library that these files load.
libraries_of() {
  env -u LD_PRELOAD ldd "$@" | awk '$2 == "=>" { print $1, $3 }' | sort -u
}

symbols_of() {
  nm --dynamic --defined-only "$@" | awk 'NF == 3 && $2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort -u
}

# hwloc would load the plug-ins of the host's hwloc, and those would call that one. This empties the
# names of their folder and of the variable that overrides it.
cut_off_plugins() {
  local folder
  folder=$(pkg-config --variable=libdir hwloc)/hwloc
  LC_ALL=C sed -i -e "s|\x00/\(${folder#/}\x00\)|\x00\x00\1|" \
    -e 's|\x00H\(WLOC_PLUGINS_PATH\x00\)|\x00\x00\1|' "$1"
}

# carry_libraries TREE
carry_libraries() {
  local private=$1/lib/tutti/private name path file hosts=() renames=()
  local binaries=("$1"/{bin/tutti,lib/libtutti.so."$version",lib/tutti/*.so})
  strip --strip-unneeded "${binaries[@]}"
  while read -r name path; do
    if [[ $name =~ $hosts_own ]]; then hosts+=("$path") && continue; fi
    install -D -m 644 "$path" "$private/libtutti-${name#lib}"
    renames+=(--replace-needed "$name" "libtutti-${name#lib}")
  done < <(libraries_of "${binaries[@]}")
  cut_off_plugins "$private"/libtutti-hwloc.*
  comm -23 <(symbols_of "$private"/*) <(symbols_of "${hosts[@]}") |
    awk '{ print $1, "tutti.private." $1 }' >"${staging:?}/symbols"

  for file in "$private"/*; do patchelf --set-soname "${file##*/}" "$file"; done
  for file in "${binaries[@]}" "$private"/*; do
    patchelf "${renames[@]}" "$file"
    patchelf --rename-dynamic-symbols "$staging/symbols" "$file"
    patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to "${file%/*}" "$private")" "$file"
  done
}

# newest_needed TREE KIND: such as GLIBC_2.34.
newest_needed() {
  find "$1/bin" "$1/lib" -type f \( -name tutti -o -name '*.so*' \) -exec readelf --version-info {} + |
    grep -o "$2_[0-9.]*" | sort -V | tail -n 1
}

archive_into() {
  local folder=$1 name tree
  [[ -d $folder && -w $folder ]] || die "cannot write to $folder; name a folder of your own"
  need_packages build
  need_patchelf >&2
  make_staging
  name=tutti-$version-linux-$(uname -m)
  tree=$staging/$name
  fill_prefix "$tree"
  carry_libraries "$tree"
  say "a host needs $(newest_needed "$tree" GLIBC) and $(newest_needed "$tree" GLIBCXX)"
  tar --create --gzip --owner=0 --group=0 --file "$folder/$name.tar.gz" --directory "$staging" "$name"
  realpath -- "$folder/$name.tar.gz"
}
