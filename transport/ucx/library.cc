#include "transport/ucx/library.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace tutti::core {
namespace {

// UCX reads these as it is loaded. Its hooks would replace the native MPI's instead of chaining.
constexpr std::array<std::string_view, 3> kLoadVariables = {
    "UCX_MEM_EVENTS=n", "UCX_HANDLE_ERRORS=none", "UCX_DEBUG_SIGNO=0"};

// Swaps the whole environment, and never frees the copy, because other threads may be reading it.
void* OpenWithLoadVariables(const char* library) {
  static auto* const variables = new std::vector<char*>;
  for (const std::string_view variable : kLoadVariables) {
    variables->push_back(const_cast<char*>(variable.data()));
  }
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const auto replaces = [&](std::string_view ours) {
      return std::string_view(*variable).starts_with(ours.substr(0, ours.find('=') + 1));
    };
    if (std::ranges::none_of(kLoadVariables, replaces)) variables->push_back(*variable);
  }
  variables->push_back(nullptr);
  char** const original = std::exchange(environ, variables->data());
  void* handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  environ = original;
  return handle;
}

absl::Status Load() {
  void* library = OpenWithLoadVariables("libucp.so.0");
  bool found = library != nullptr;
  const auto find = [&]<class Function>(const char* name, Function& function) {
    if (found) function = reinterpret_cast<Function>(dlsym(library, name));
    found = function != nullptr;
  };
#define TUTTI_FIND(name) find(#name, ucx.name);
  TUTTI_UCX_FUNCTIONS(TUTTI_FIND)
#undef TUTTI_FIND
  if (found) return absl::OkStatus();
  return Error(Fault::kSystem, std::string("cannot load UCX: ") + dlerror());
}

struct WatchedPage {
  void* address;
  std::atomic<bool> heard = false;
};

void OnUnmapped(ucm_event_type_t /*type*/, ucm_event_t* event, void* state) {
  auto& page = *static_cast<WatchedPage*>(state);
  if (event->vm_unmapped.address == page.address) page.heard = true;
}

}  // namespace

absl::Status LoadUcx() {
  static const auto* const outcome = new absl::Status(Load());
  return *outcome;
}

absl::Status UcxError(std::string_view action, ucs_status_t status) {
  return Error(Fault::kSystem, "UCX " + std::string(action) + ": " + ucx.ucs_status_string(status));
}

std::string PrintedBy(const std::function<void(FILE*)>& print) {
  char* text = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  if (stream == nullptr) throw std::bad_alloc();
  print(stream);
  std::fclose(stream);
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return {text, size};
}

bool UcxHearsOfUnmaps() {
  const size_t bytes = getpagesize();
  WatchedPage page = {mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)};
  if (page.address == MAP_FAILED) return false;
  const bool listening =
      ucx.ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED | UCM_EVENT_FLAG_NO_INSTALL, 0, OnUnmapped,
                                &page) == UCS_OK;
  madvise(page.address, bytes, MADV_DONTNEED);
  const bool heard_madvise = page.heard.exchange(false);
  munmap(page.address, bytes);
  if (listening) ucx.ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, OnUnmapped, &page);
  return heard_madvise && page.heard;
}

}  // namespace tutti::core
