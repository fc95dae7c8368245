// The C API's requests.
#include <chrono>
#include <optional>
#include <span>

#include "absl/container/fixed_array.h"
#include "api/c/boundary.h"
#include "api/runtime.h"

namespace tutti::detail {
namespace {

Request Adopt(tutti_request* handle) {
  if (handle == nullptr) return {};
  return Access::Wrap<Request>(*reinterpret_cast<RequestState*>(handle));
}

// C's requests as C++'s, for the length of a call.
class Borrowed {
 public:
  explicit Borrowed(tutti_request* handle) : Borrowed(&handle, 1) {}
  Borrowed(tutti_request* const* handles, size_t count) : requests_(count) {
    if (count != 0) Required(handles, "requests");
    for (size_t i = 0; i < count; ++i) requests_[i] = Adopt(handles[i]);
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    for (Request& request : requests_) Access::Unwrap(request);
  }

  Request* operator->() { return requests_.data(); }
  std::span<Request> all() { return {requests_.data(), requests_.size()}; }

 private:
  absl::FixedArray<Request> requests_;
};

tutti_error CompleteAnyFromC(std::optional<size_t> (*complete)(std::span<Request>),
                             tutti_request* const* requests, size_t count, size_t* index) {
  return Guarded([&] {
    Required(index, "index") = count;
    *index = complete(Borrowed(requests, count).all()).value_or(count);
  });
}

}  // namespace
}  // namespace tutti::detail

using tutti::detail::Adopt;
using tutti::detail::Borrowed;
using tutti::detail::CodeOf;
using tutti::detail::CompleteAnyFromC;
using tutti::detail::Deliver;
using tutti::detail::Guarded;
using tutti::detail::Required;

tutti_error tutti_test(tutti_request* request, bool* done, tutti_receipt* receipt) {
  return Guarded([&] {
    Required(done, "done") = false;
    Borrowed borrowed(request);
    *done = borrowed->Test();
    if (*done) Deliver(borrowed->receipt(), receipt);
  });
}

tutti_error tutti_wait(tutti_request* request, tutti_receipt* receipt) {
  return Guarded([&] { Deliver(Borrowed(request)->Wait(), receipt); });
}

tutti_error tutti_test_all(tutti_request* const* requests, size_t count, bool* done) {
  return Guarded([&] {
    Required(done, "done") = false;
    *done = tutti::TestAll(Borrowed(requests, count).all());
  });
}

tutti_error tutti_wait_all(tutti_request* const* requests, size_t count) {
  return Guarded([&] { tutti::WaitAll(Borrowed(requests, count).all()); });
}

tutti_error tutti_test_any(tutti_request* const* requests, size_t count, size_t* index) {
  return CompleteAnyFromC(tutti::TestAny, requests, count, index);
}

tutti_error tutti_wait_any(tutti_request* const* requests, size_t count, size_t* index) {
  return CompleteAnyFromC(tutti::WaitAny, requests, count, index);
}

bool tutti_request_active(tutti_request* request) { return Borrowed(request)->active(); }

tutti_receipt tutti_request_receipt(tutti_request* request) {
  tutti_receipt receipt;
  Deliver(Borrowed(request)->receipt(), &receipt);
  return receipt;
}

tutti_error tutti_request_start(tutti_request* request) {
  return Guarded([&] { Borrowed(request)->Start(); });
}

tutti_error tutti_request_cancel(tutti_request* request) {
  return Guarded([&] { Borrowed(request)->Cancel(); });
}

tutti_error tutti_request_set_timeout(tutti_request* request, long milliseconds) {
  return Guarded([&] { Borrowed(request)->SetTimeout(std::chrono::milliseconds(milliseconds)); });
}

tutti_error tutti_request_on_completion(tutti_request* request, tutti_callback callback,
                                        void* context) {
  return Guarded([&] {
    Required(callback, "callback");
    Borrowed(request)->OnCompletion(
        [=](const tutti::Receipt& receipt, const tutti::Error* failure) {
          tutti_receipt plain;
          Deliver(receipt, &plain);
          if (failure == nullptr) return callback(context, &plain, TUTTI_OK, nullptr);
          callback(context, &plain, CodeOf(*failure), failure->what());
        });
  });
}

void tutti_request_free(tutti_request* request) { const tutti::Request ending = Adopt(request); }
