# shellcheck shell=bash
# Part of ./dev: the wheel, tests and linters of the PyTorch backend. Nothing else needs PyTorch.
: "${root:?}" "${cache:?}"

pytorch_home=$cache/pytorch

need_pytorch() {
  install_from_conda "$pytorch_home" pytorch-cpu=2.14 pip setuptools types-setuptools pytest mypy
}

need_auditwheel() {
  if is_present program auditwheel && is_present program patchelf; then return; fi
  install_from_conda "$cache/auditwheel" auditwheel patchelf
  PATH=$PATH:$cache/auditwheel/bin
}

# wheel_into FOLDER [PYTHON]: PyTorch's libraries stay out, since importing it has loaded them.
wheel_into() (
  local plain
  [[ -d $1 && -w $1 ]] || die "cannot write to $1; name a folder of your own"
  need_packages build
  need_auditwheel
  plain=$(mktemp -d)
  trap 'rm -rf "$plain"' EXIT
  "${2:-python3}" -m pip wheel --quiet --no-deps --no-index --no-build-isolation -w "$plain" \
    "$root/pytorch"
  auditwheel repair --exclude 'libtorch*' --exclude 'libc10*' -w "$plain/whole" "$plain"/*.whl \
    2>"$plain/log" || die "$(<"$plain/log")"
  cp -- "$plain"/whole/*.whl "$1"
  basename "$plain"/whole/*.whl
)

# The tests get the wheel, which is what travels.
install_backend() (
  local folder
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  need_pytorch
  wheel_into "$folder" "$pytorch_home/bin/python" >&2
  "$pytorch_home/bin/python" -m pip install --quiet --no-deps --force-reinstall "$folder"/*.whl
)

test_pytorch() {
  install_backend
  "$pytorch_home/bin/python" -m pytest -p no:cacheprovider "$root/tests/pytorch" "$@"
}

test_pytorch_suite() {
  install_backend
  "$pytorch_home/bin/python" "$root/tests/pytorch/installed_suite.py" "$@"
}

lint_pytorch_types() {
  need_pytorch && PATH=$pytorch_home/bin:$PATH lint_types "$@"
}

# As one source, as setup.py compiles them.
lint_pytorch_cpp() {
  local file flags=(-std=c++20 -Wall -Wextra -Wno-missing-field-initializers -I api/include)
  need_pytorch || return
  flags+=(-isystem "$pytorch_home/include" -isystem "$pytorch_home"/include/python3*)
  flags+=(-isystem "$pytorch_home/include/torch/csrc/api/include")
  for file in "${@:2}"; do flags+=(-include "$file"); done
  clang-tidy-19 --quiet "$1" -- "${flags[@]}" 2>&1 | sed '/^[0-9]* warnings\? generated\.$/d'
}
