// From a tutti_call to a Call. C gives no lengths of buffers, so they follow from the counts.
#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "absl/strings/str_cat.h"
#include "api/c/boundary.h"
#include "api/translation.h"

namespace tutti::detail {
namespace {

using core::Holds;

constexpr int kLastVerb = core::kCollectiveCount + 1;  // Two verbs are messages.

static_assert(TUTTI_NEIGHBOR_ALLTOALLV == static_cast<int>(Verb::kNeighborAlltoallv));
static_assert(TUTTI_MAX_LOC == static_cast<int>(Operator::kMaxLoc));
static_assert(TUTTI_ANY_SOURCE == kAnySource && TUTTI_NOBODY == kNobody &&
              TUTTI_ANY_TAG == kAnyTag);

template <class... Items>
constexpr std::array kTypeGetters = {&Datatype::Of<Items>...};

constexpr auto kCTypes =
    kTypeGetters<std::byte, bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t,
                 uint64_t, Float16, Bfloat16, float, double, std::complex<float>,
                 std::complex<double>, Located<int32_t>, Located<int64_t>, Located<float>,
                 Located<double>>;
static_assert(kCTypes.size() == TUTTI_DOUBLE_LOCATED + 1);

// C lets an enum hold any number, and C++ may not load one that is out of range.
template <class Enum>
size_t NumberOf(const Enum& field, int last, const char* name) {
  int number = 0;
  std::memcpy(&number, &field, sizeof number);
  if (number < 0 || number > last) Refuse("call", absl::StrCat(number, " is no ", name));
  return number;
}

// Refers to the tutti_call and to itself.
class CallFromC {
 public:
  CallFromC(const tutti_call& call, const Communicator& communicator)
      : call_(call),
        arguments_{.verb = static_cast<Verb>(NumberOf(call.verb, kLastVerb, "tutti_verb"))} {
    if (call.verb == TUTTI_BARRIER) return;
    type_ = &Access::Of(kCTypes[NumberOf(call.type, TUTTI_DOUBLE_LOCATED, "tutti_type")]());
    if (IsMessage(arguments_.verb)) {
      arguments_.rank = call.peer;
      arguments_.tag = call.tag;
      arguments_.in = MemoryAt(call.verb == TUTTI_SEND ? call.in : call.out, call.count);
    } else {
      Describe(CollectiveOf(arguments_.verb), communicator);
    }
  }
  CallFromC(const CallFromC&) = delete;
  CallFromC& operator=(const CallFromC&) = delete;

  Call call() const { return Call(arguments_); }

 private:
  void Describe(core::Collective collective, const Communicator& communicator) {
    const core::CollectiveTraits& traits = TraitsOf(collective);
    const int rank = communicator.rank();
    const bool on_edges = IsNeighborhood(collective);
    const size_t in_peers = on_edges ? communicator.destinations().size() : communicator.size();
    const size_t out_peers = on_edges ? communicator.sources().size() : communicator.size();
    const bool in_place = call_.in == TUTTI_IN_PLACE;
    size_t in_count = Times(call_.count, traits.input == Holds::kEqualBlocks ? in_peers : 1);
    size_t out_count = Times(call_.count, traits.output == Holds::kEqualBlocks ? out_peers : 1);
    if (IsRooted(collective)) arguments_.rank = call_.root;
    if (traits.reduces) {
      arguments_.predefined = static_cast<Operator>(NumberOf(call_.op, TUTTI_MAX_LOC, "tutti_op"));
    }
    if (traits.input == Holds::kUnequalBlocks && traits.reduces) {
      shares_ = CountsIn(call_.in_blocks, in_peers, "in_blocks.counts");
      arguments_.shares = &shares_;
      in_count = Reach(shares_, {});
      out_count = shares_[rank];
    } else if (traits.input == Holds::kUnequalBlocks) {
      arguments_.in_blocks = &in_blocks_;
      const bool used = !in_place && Contributes(collective, rank, call_.root);
      in_count = Take(call_.in_blocks, used ? in_peers : 0, "in_blocks.counts", in_blocks_);
    }
    if (traits.output == Holds::kUnequalBlocks) {
      arguments_.out_blocks = &out_blocks_;
      const bool used = GetsResult(collective, rank, call_.root);
      out_count = Take(call_.out_blocks, used ? out_peers : 0, "out_blocks.counts", out_blocks_);
    }
    arguments_.in = MemoryAt(call_.in, in_count);
    arguments_.out = MemoryAt(call_.out, traits.reduces && in_place ? in_count : out_count);
  }

  static size_t Take(const tutti_blocks& given, size_t peers, const char* name, Blocks& blocks) {
    const std::span counts = CountsIn(given, peers, name);
    const std::span offsets(given.offsets, given.offsets != nullptr ? peers : 0);
    blocks = {counts, offsets};
    return Reach(counts, offsets);
  }
  static std::span<const size_t> CountsIn(const tutti_blocks& blocks, size_t peers,
                                          const char* name) {
    if (peers != 0) Required(blocks.counts, name);
    return {blocks.counts, peers};
  }

  // The items that a buffer needs for these blocks.
  static size_t Reach(std::span<const size_t> counts, std::span<const size_t> offsets) {
    size_t reach = 0;
    for (size_t rank = 0; rank < counts.size(); ++rank) {
      size_t end = 0;
      if (counts[rank] == 0) continue;
      if (__builtin_add_overflow(offsets.empty() ? reach : offsets[rank], counts[rank], &end)) {
        RefuseSize();
      }
      reach = std::max(reach, end);
    }
    return reach;
  }

  Memory MemoryAt(const void* base, size_t count) const {
    if (base == TUTTI_IN_PLACE) return {};
    return {base, Times(count, type_->extent()), count, type_};
  }

  static size_t Times(size_t left, size_t right) {
    size_t product = 0;
    if (__builtin_mul_overflow(left, right, &product)) RefuseSize();
    return product;
  }
  [[noreturn]] static void RefuseSize() {
    Refuse("call", "its counts or offsets reach beyond the address space");
  }

  const tutti_call& call_;
  const core::Datatype* type_ = nullptr;
  Arguments arguments_;
  Blocks in_blocks_;
  Blocks out_blocks_;
  std::span<const size_t> shares_;
};

tutti_error PostFromC(Request (Communicator::*post)(Call&&), tutti_comm* comm,
                      const tutti_call* call, tutti_request** request) {
  return Guarded([&] {
    tutti_request*& result = Cleared(request, "request");
    Communicator& communicator = CommunicatorOf(comm);
    result = HandleOf((communicator.*post)(CallFromC(Required(call, "call"), communicator).call()));
  });
}

}  // namespace
}  // namespace tutti::detail

using tutti::detail::CallFromC;
using tutti::detail::CommunicatorOf;
using tutti::detail::Deliver;
using tutti::detail::Guarded;
using tutti::detail::PostFromC;
using tutti::detail::Required;

tutti_error tutti_run(tutti_comm* comm, const tutti_call* call, tutti_receipt* receipt) {
  return Guarded([&] {
    tutti::Communicator& communicator = CommunicatorOf(comm);
    Deliver(communicator.Run(CallFromC(Required(call, "call"), communicator).call()), receipt);
  });
}

tutti_error tutti_start(tutti_comm* comm, const tutti_call* call, tutti_request** request) {
  return PostFromC(&tutti::Communicator::Start, comm, call, request);
}

tutti_error tutti_plan(tutti_comm* comm, const tutti_call* call, tutti_request** request) {
  return PostFromC(&tutti::Communicator::Plan, comm, call, request);
}

tutti_error tutti_probe(tutti_comm* comm, int source, int tag, bool* found,
                        tutti_receipt* receipt) {
  return Guarded([&] {
    if (found == nullptr) return Deliver(CommunicatorOf(comm).Probe(source, tag), receipt);
    const std::optional<tutti::Receipt> seen = CommunicatorOf(comm).TryProbe(source, tag);
    *found = seen.has_value();
    if (seen) Deliver(*seen, receipt);
  });
}
