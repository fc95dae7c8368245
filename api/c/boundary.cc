#include "api/c/boundary.h"

#include <array>
#include <cstdio>
#include <exception>
#include <new>

namespace tutti::detail {
namespace {

static_assert(static_cast<int>(Error::Kind::kSystem) + 1 == TUTTI_ERROR_SYSTEM);

// Of a fixed size, since the error may be that memory has run out.
thread_local std::array<char, 2048> last_message;

tutti_error Keep(tutti_error code, const char* message) {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return code;
}

}  // namespace

tutti_error CodeOf(const Error& error) {
  return static_cast<tutti_error>(static_cast<int>(error.kind()) + 1);
}

tutti_error CodeOfCaught() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return Keep(CodeOf(error), error.what());
  } catch (const std::bad_alloc&) {
    return Keep(TUTTI_ERROR_SYSTEM, "out of memory");
  } catch (const std::exception& error) {
    return Keep(TUTTI_ERROR_SYSTEM, error.what());
  } catch (...) {
    return Keep(TUTTI_ERROR_SYSTEM, "a function of the program threw an exception");
  }
}

}  // namespace tutti::detail

const char* tutti_error_message() { return tutti::detail::last_message.data(); }
