#include <algorithm>
#include <exception>
#include <functional>
#include <new>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "api/errors.h"
#include "api/meeting.h"
#include "api/runtime.h"
#include "base/error.h"
#include "base/site_file.h"
#include "bootstrap/allgather_exchange.h"
#include "bootstrap/launcher.h"
#include "tutti/tutti_c.h"

namespace tutti {
namespace {

thread_local void (*lent_progress)(bool on_first_thread) = nullptr;

std::unique_ptr<core::OutOfBand> ConnectThrough(const Bootstrap& bootstrap,
                                                std::span<const int> job_ranks) {
  lent_progress = nullptr;
  if (bootstrap.rank < 0 || bootstrap.rank >= bootstrap.size) {
    detail::Refuse("Session", absl::StrCat("the bootstrap has rank ", bootstrap.rank, " and size ",
                                           bootstrap.size, ", but needs 0 <= rank < size"));
  }
  if (!bootstrap.allgather) detail::Refuse("Session", "the bootstrap has no allgather");
  if (bootstrap.name.find('/') != std::string::npos) {
    detail::Refuse("Session", "the bootstrap's name is that of a folder, and cannot hold a slash");
  }
  if (!job_ranks.empty() &&
      (std::ssize(job_ranks) != bootstrap.size || std::ranges::min(job_ranks) < 0)) {
    detail::Refuse("Session", "job_ranks needs a number from 0 up for each rank of the bootstrap");
  }
  // The exchanges end with the session's constructor, so the reference lasts long enough.
  const auto allgather = [&bootstrap](auto mine, auto all, auto sizes) {
    try {
      bootstrap.allgather(mine, all, sizes);
      return absl::OkStatus();
    } catch (const std::exception& error) {
      return core::Error(core::Fault::kSystem,
                         absl::StrCat("the bootstrap's allgather failed: ", error.what()));
    }
  };
  return detail::Checked(core::ConnectByAllgather(bootstrap.rank, bootstrap.size, bootstrap.name,
                                                  job_ranks, allgather));
}

detail::Runtime& StartAmong(detail::RosterState& roster, std::chrono::milliseconds timeout,
                            Threads threads) {
  detail::Meeting meeting(roster, timeout);
  const Bootstrap bootstrap = {meeting.rank(), static_cast<int>(roster.members.size()),
                               std::bind_front(&detail::Meeting::Allgather, &meeting), "roster"};
  try {
    return *new detail::Runtime(ConnectThrough(bootstrap, roster.job_ranks), threads);
  } catch (const Error& error) {
    if (meeting.broken()) throw Error(Error::Kind::kPeerFailed, error.what());
    throw;
  }
}

}  // namespace

Session::Session(Threads threads)
    : Session(*new detail::Runtime(detail::Checked(core::ConnectToLauncher()), threads)) {}

Session::Session(const Bootstrap& bootstrap, Threads threads) : Session(bootstrap, threads, {}) {}

Session::Session(const Bootstrap& bootstrap, Threads threads, std::span<const int> job_ranks)
    : Session(*new detail::Runtime(ConnectThrough(bootstrap, job_ranks), threads)) {
  // Under `tutti exec` a log would hold its MPI calls, whose number differs from run to run.
  if (lent_progress == nullptr || runtime_->logger() != nullptr) return;
  const core::EngineGuard guard(runtime_->scheduler());
  runtime_->scheduler().SetIdleHook([progress = lent_progress, first = std::this_thread::get_id()] {
    progress(std::this_thread::get_id() == first);
  });
}

Session::Session(Roster& roster, std::chrono::milliseconds timeout, Threads threads)
    : Session(StartAmong(detail::StateOf(roster), timeout, threads)) {}

Session::Session(detail::Runtime& runtime) : runtime_(&runtime) {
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

void Session::Abort(std::string_view message) {
  const core::EngineGuard guard(runtime_->scheduler());
  core::Messenger& messenger = runtime_->engine().messenger();
  messenger.Fail(
      core::Error(core::Fault::kPeerFailed,
                  absl::StrCat("rank ", messenger.rank(), " aborted: ", std::string(message))));
}

std::shared_ptr<void> Session::heap() const { return runtime_->engine().shared_heap(); }

std::string Setting(std::string_view name) {
  const core::Settings settings = detail::Checked(core::LoadSettings());
  for (const core::SettingSpec& spec : core::SettingSpecs()) {
    if (name == spec.name) return spec.print(settings);
  }
  detail::Refuse("Setting", std::string(name) + " is no setting; see `tutti config`");
}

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

void tutti_detail_lend_progress(void (*progress)(bool on_first_thread)) {
  tutti::lent_progress = progress;
}
