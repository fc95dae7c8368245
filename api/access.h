// The implementation's way to the private parts of the public classes.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "datatype/datatype.h"
#include "tutti/tutti.h"

namespace tutti::detail {

struct Access {
  template <class Public>
  static auto* StateOf(const Public& object) {
    return object.state_.get();
  }

  template <class Public, class State>
  static Public Wrap(State& state) {
    Public object;
    object.state_.reset(&state);
    return object;
  }

  // The caller now owns the state.
  static RequestState* Unwrap(Request& request) { return request.state_.release(); }

  static const Arguments& Of(const Call& call) { return call.arguments_; }
  static const core::Datatype& Of(const Datatype& type) {
    return *static_cast<const core::Datatype*>(type.handle_.get());
  }

  static std::span<const size_t> CountsOf(const Blocks& blocks) { return blocks.counts_; }
  static std::span<const size_t> OffsetsOf(const Blocks& blocks) { return blocks.offsets_; }
  static std::span<const Datatype::Block> TypedOf(const Blocks& blocks) { return blocks.typed_; }
};

}  // namespace tutti::detail
