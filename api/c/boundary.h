// What every function of the C API does at its edge: handles in, and error codes out.
#pragma once

#include <string_view>

#include "api/access.h"
#include "api/errors.h"
#include "tutti/tutti.h"
#include "tutti/tutti_c.h"

struct tutti_comm {
  tutti::Communicator communicator;
  bool is_world = false;
};

namespace tutti::detail {

tutti_error CodeOf(const Error& error);

// Inside a catch block. Keeps the exception's text for tutti_error_message.
[[gnu::cold]] tutti_error CodeOfCaught() noexcept;

template <class Body>
tutti_error Guarded(const Body& body) noexcept {
  try {
    body();
    return TUTTI_OK;
  } catch (...) {
    return CodeOfCaught();
  }
}

template <class T>
T& Required(T* pointer, std::string_view name) {
  if (pointer == nullptr) [[unlikely]] {
    Refuse(name, "it cannot be NULL");
  }
  return *pointer;
}

// A result that reads NULL if the call fails.
template <class T>
T*& Cleared(T** result, std::string_view name) {
  return Required(result, name) = nullptr;
}

inline Communicator& CommunicatorOf(tutti_comm* comm) {
  return Required(comm, "comm").communicator;
}

// A C handle is the request's state, so a start allocates nothing.
inline tutti_request* HandleOf(Request request) {
  return reinterpret_cast<tutti_request*>(Access::Unwrap(request));
}

inline void Deliver(const Receipt& receipt, tutti_receipt* to) {
  if (to != nullptr) *to = {receipt.source, receipt.tag, receipt.bytes, receipt.cancelled};
}

}  // namespace tutti::detail
