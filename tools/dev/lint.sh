# shellcheck shell=bash
# Part of ./dev: the formatter and the linters.
: "${root:?}"

# Prints compile_commands.json, with each source once and paths that hold outside Bazel's sandbox.
compile_commands() {
  local base execution_root
  base=$(ask_bazel info output_base)
  execution_root=$(ask_bazel info execution_root)
  # A broken package is for the build to report, and need not keep the others from being checked.
  { bazel aquery --keep_going --ui_event_filters=-info --noshow_progress --output=jsonproto \
    --define=batched=off 'mnemonic(CppCompile, //...)' || true; } |
    jq --arg root "$root" --arg base "$base" --arg execution_root "$execution_root" '
      def anchored:
        if startswith("external/") then "\($base)/\(.)"
        elif startswith("bazel-out/") then "\($execution_root)/\(.)"
        else . end;
      ["-fno-canonical-system-headers", "-fno-tree-loop-distribute-patterns", "-mgeneral-regs-only",
        "-Werror"] as $only_for_gcc |
      [.actions[].arguments | {
        directory: $root,
        file: .[index("-c") + 1],
        arguments: (. - $only_for_gcc | map(anchored))
      }] | unique_by(.file)'
}

lint_format() { clang-format-19 --dry-run --Werror "$@"; }

# Prints the given sources in lines, by top folder (one deeper in mpi and tests) and by whether they
# use MPI. A C source, or one that Highway includes again, stands alone. So does one that is not
# built by default, and clang-tidy guesses its flags.
batches_of() {
  jq -r --arg alone "$(grep -l 'hwy/foreach_target\.h' "$@")" --args '
    map(select(.file | IN($ARGS.positional[]) and (IN($alone | splits("\n")) or endswith(".c") | not)))
    | ($ARGS.positional - map(.file))[], (
      group_by([
        (.file | match("^((mpi|tests)/)?[^/]*/").string), any(.arguments[]; test("SKIP_MPICXX"))
      ])[]
      | map(.file) | join(" ")
    )' "$@" <compile_commands.json
}

# Prints the macros and include paths that any of these sources is compiled with.
flags_of() {
  jq -r --args '
    map(select(.file | IN($ARGS.positional[])) | .arguments | keys[] as $at
      | if .[$at] == "-isystem" then .[$at] + .[$at + 1] else .[$at] | select(test("^-D")) end)
    | unique[]' "$@" <compile_commands.json
}

# Nearly all of clang-tidy's time goes into the standard headers, so it gets several sources as one,
# with their entry points numbered. If that fails, for a finding or because private names clash, it
# gets each half.
tidy_batch() {
  local flags file entry half=$(($# / 2)) status=0
  if (($# == 1)); then
    clang-tidy-19 -p . --quiet "$1"
    return
  fi
  mapfile -t flags < <(flags_of "$@")
  for file in "${@:2}"; do flags+=("-include$PWD/$file"); done
  flags+=('-DPASTED(a,b)=a##b' '-DNUMBERED(a,b)=PASTED(a,b)')
  for entry in main LLVMFuzzerTestOneInput; do flags+=("-D$entry=NUMBERED($entry,__COUNTER__)"); done
  clang-tidy-19 -p . --quiet "${flags[@]/#/--extra-arg=}" "$1" &>/dev/null && return
  say "checking $# sources of $(dirname "$1") in halves"
  tidy_batch "${@:1:half}" || status=1
  tidy_batch "${@:half+1}" || status=1
  return $status
}

# Headers are checked through the sources that include them.
lint_cpp() {
  compile_commands >compile_commands.json || return
  export -f flags_of say tidy_batch
  batches_of "$@" | xargs -L 1 -r -P "$(nproc)" bash -c 'tidy_batch "$@"' tidy 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

lint_shell() { shellcheck --external-sources "$@"; }

lint_python() {
  need_ruff &&
    ruff check --no-cache --quiet --line-length 100 "$@" &&
    ruff format --no-cache --quiet --line-length 100 --diff "$@"
}

lint_types() { mypy --strict --cache-dir /dev/null --no-error-summary "$@"; }

# Asks git, so that a page which was never added counts as missing.
lint_links() {
  local page target status=0
  for page; do
    while read -r target; do
      git ls-files --error-unmatch -- "$(dirname "$page")/$target" &>/dev/null && continue
      say "$page links to $target, which git does not track"
      status=1
    done < <(grep -oP '\]\((?!\w+:)\K[^#) ]+(?=[#)])' "$page")
  done
  return $status
}

# Prints the linters that a file is due for.
linters_for() {
  case $1 in
    pytorch/*.cc) echo format pytorch_cpp ;;
    pytorch/*.py | pytorch/*.pyi) echo python pytorch_types ;;
    tests/pytorch/*.py) echo python ;;
    *.c | *.cc) echo format cpp ;;
    *.h) echo format ;;
    *.md) echo links ;;
    *.py) echo python types ;;
    *.sh) echo shell ;;
    *) if head -n 1 "$1" | grep -qE '^#!.*[/ ](ba)?sh$'; then echo shell; fi ;;
  esac
}

# lint [FILE...]
lint() {
  local files=() file linter failed=()
  local -A due
  for file; do
    [[ -f $file ]] || refuse "$file is no file"
    files+=("$(realpath --relative-to "$root" -- "$file")")
  done
  need_packages lint
  cd "$root" || return
  if (($# == 0)); then
    mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard)
    ((${#files[@]})) || die "outside a git checkout, name the files to check"
  fi
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue # Deleted, but still in the index.
    for linter in $(linters_for "$file"); do due[$linter]+=$file$'\n'; done
  done
  for linter in format links shell python types cpp pytorch_types pytorch_cpp; do
    [[ ${due[$linter]-} ]] || continue
    mapfile -t files <<<"${due[$linter]%$'\n'}"
    say "checking $linter (${#files[@]})"
    "lint_$linter" "${files[@]}" || failed+=("$linter")
  done
  ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
}
