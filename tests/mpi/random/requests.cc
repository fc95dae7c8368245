#include "tests/mpi/random/requests.h"

#include <sched.h>

#include <algorithm>

#include "tests/mpi/random/report.h"

namespace tutti::test {
namespace {

enum Completion { kWait, kTest, kWaitany, kTestany, kWaitsome, kTestsome, kWaitall, kTestall };
constexpr const char* kCompletionNames[] = {"Wait",     "Test",     "Waitany", "Testany",
                                            "Waitsome", "Testsome", "Waitall", "Testall"};

// Returns the indices of the requests that have completed.
Ints CallCompletion(Completion completion, std::vector<MPI_Request>& handles, bool with_statuses) {
  const int count = static_cast<int>(handles.size());
  std::vector<MPI_Status> room(count);
  MPI_Status* status = with_statuses ? room.data() : MPI_STATUS_IGNORE;
  MPI_Status* statuses = with_statuses ? room.data() : MPI_STATUSES_IGNORE;
  Ints indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  int flag = 1;
  int done = completion >= kWaitall ? count : 1;
  MPI_Request* all = handles.data();
  switch (completion) {
      // clang-format off
    case kWait: MPI_Wait(all, status); break;
    case kTest: MPI_Test(all, &flag, status); break;
    case kWaitany: MPI_Waitany(count, all, indices.data(), status); break;
    case kTestany: MPI_Testany(count, all, indices.data(), &flag, status); break;
    case kWaitsome: MPI_Waitsome(count, all, &done, indices.data(), statuses); break;
    case kTestsome: MPI_Testsome(count, all, &done, indices.data(), statuses); break;
    case kWaitall: MPI_Waitall(count, all, statuses); break;
    case kTestall: MPI_Testall(count, all, &flag, statuses); break;
      // clang-format on
  }
  if (done == MPI_UNDEFINED || (flag && indices[0] == MPI_UNDEFINED)) {
    Fail("it sees no active request");
  }
  indices.resize(flag ? done : 0);
  return indices;
}

}  // namespace

void Requests::Add(const std::shared_ptr<Pending>& pending) {
  pending->unfinished = static_cast<int>(pending->handles.size());
  for (size_t i = 0; i < pending->handles.size(); ++i) active_.push_back({pending, i});
}

void Requests::Finish(const Pending& pending) {
  while (pending.unfinished > 0) Complete(&pending);
}

void Requests::FinishAllBut(size_t count) {
  while (active_.size() > count) Advance();
}

void Requests::Complete(const Pending* wanted) {
  if (active_.empty()) return;
  auto completion = static_cast<Completion>(random_.Below(8));
  random_.Shuffle(active_);
  std::partition(active_.begin(), active_.end(),
                 [&](const Entry& entry) { return entry.pending.get() == wanted; });
  const int most = static_cast<int>(active_.size());
  const int count = completion <= kTest ? 1 : random_.Between(1, random_.Between(1, most));
#ifndef OPEN_MPI
  // MPICH's own MPI_Testall fails on the persistent collectives that it runs itself.
  const auto persists = [](const Entry& entry) { return entry.pending->persistent; };
  if (completion == kTestall && std::any_of(active_.begin(), active_.begin() + count, persists)) {
    completion = kTestsome;
  }
#endif
  // Indices into active_. One more stands for a null request.
  const Ints chosen = random_.Permutation(count + (completion > kTest && random_.OneIn(3)));

  std::vector<MPI_Request> handles;
  std::string activity = std::string("MPI_") + kCompletionNames[completion] + " for";
  for (const int i : chosen) {
    handles.push_back(i < count ? active_[i].pending->handles[active_[i].index] : MPI_REQUEST_NULL);
    if (i < count && handles.size() < 16) activity += "\n  " + active_[i].pending->name;
  }
  Doing(activity);
  const Ints completed = CallCompletion(completion, handles, random_.OneIn(2));
  if (completed.empty()) sched_yield();

  for (const int position : completed) {
    if (chosen[position] == count) continue;
    Entry& entry = active_[chosen[position]];
    const std::shared_ptr<Pending> pending = std::move(entry.pending);
    if (!pending) Fail("it completes a request twice");
    if (handles[position] !=
        (pending->persistent ? pending->handles[entry.index] : MPI_REQUEST_NULL)) {
      Fail("it leaves a wrong handle for " + pending->name);
    }
    if (--pending->unfinished == 0 && pending->on_completion) pending->on_completion();
  }
  std::erase_if(active_, [](const Entry& entry) { return !entry.pending; });
}

}  // namespace tutti::test
