#include <new>

#include "absl/strings/str_cat.h"
#include "api/runtime.h"
#include "base/error.h"

namespace tutti {

Session::Session(Threads threads) : runtime_(new detail::Runtime(threads)) {
  const core::EngineGuard guard(runtime_->scheduler());
  world_ = runtime_->NewWorld();
}

Session::~Session() {
  runtime_->Drop([this] {
    if (!runtime_->unwinding()) return;
    core::Messenger& messenger = runtime_->engine().messenger();
    messenger.Fail(
        core::Error(core::Fault::kPeerFailed,
                    absl::StrCat("rank ", messenger.rank(), " left its session by an exception")));
  });
}

std::pair<Request, Promise> Session::StartGeneralized() {
  const core::EngineGuard guard(runtime_->scheduler());
  core::GeneralizedRequest& request = runtime_->engine().plain_requests().NewGeneralized();
  return {runtime_->NewRequest(request), runtime_->NewPromise(request)};
}

std::shared_ptr<void> Session::heap() const { return runtime_->engine().shared_heap(); }

void* detail::Allocate(void* heap, size_t count, size_t item_bytes, size_t alignment) {
  // The heap deals in whole pages, and smaller messages are staged anyway.
  constexpr size_t kMinSharedBytes = 4096;
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &bytes)) throw std::bad_array_new_length();
  void* shared = heap != nullptr && bytes >= kMinSharedBytes
                     ? static_cast<core::SharedHeap*>(heap)->Allocate(bytes, alignment)
                     : nullptr;
  return shared != nullptr ? shared : ::operator new(bytes, std::align_val_t{alignment});
}

void detail::Free(void* heap, void* block, size_t alignment) noexcept {
  auto* shared = static_cast<core::SharedHeap*>(heap);
  if (shared != nullptr && shared->Owns(block)) return shared->Free(block);
  ::operator delete(block, std::align_val_t{alignment});
}

}  // namespace tutti
