# shellcheck shell=bash
# Part of ./dev: tests and linters of the PyTorch backend. Nothing else needs PyTorch.
: "${root:?}" "${cache:?}"

pytorch_home=$cache/pytorch

need_pytorch() {
  install_from_conda "$pytorch_home" pytorch-cpu pip setuptools types-setuptools pytest mypy
}

test_pytorch() {
  local python=$pytorch_home/bin/python
  need_pytorch
  "$python" -m pip install --quiet --no-index --no-build-isolation "$root/pytorch"
  "$python" -m pytest -p no:cacheprovider "$root/tests/pytorch" "$@"
}

lint_pytorch_types() {
  need_pytorch && PATH=$pytorch_home/bin:$PATH lint_types "$@"
}

# As one source, as setup.py compiles them.
lint_pytorch_cpp() {
  local file flags=(-std=c++20 -Wall -Wextra -Wno-missing-field-initializers -I api/include)
  need_pytorch || return
  flags+=(-isystem "$pytorch_home/include" -isystem "$pytorch_home"/include/python3*)
  for file in "${@:2}"; do flags+=(-include "$file"); done
  clang-tidy-19 --quiet "$1" -- "${flags[@]}" 2>&1 | sed '/^[0-9]* warnings\? generated\.$/d'
}
