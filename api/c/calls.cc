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

namespace tutti::detail {
namespace {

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
size_t NumberOf(const Enum& field, Enum last, const char* name) {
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
        rank_(communicator.rank()),
        arguments_{.verb = static_cast<Verb>(
                       NumberOf(call.verb, TUTTI_NEIGHBOR_ALLTOALLV, "tutti_verb"))} {
    if (call.verb == TUTTI_BARRIER) return;
    type_ = &Access::Of(kCTypes[NumberOf(call.type, TUTTI_DOUBLE_LOCATED, "tutti_type")]());
    if (call.verb >= TUTTI_REDUCE && call.verb <= TUTTI_REDUCE_SCATTER) {
      arguments_.predefined = static_cast<Operator>(NumberOf(call.op, TUTTI_MAX_LOC, "tutti_op"));
    }
    const bool on_edges = call.verb >= TUTTI_NEIGHBOR_ALLGATHER;
    in_peers_ = on_edges ? communicator.destinations().size() : communicator.size();
    out_peers_ = on_edges ? communicator.sources().size() : communicator.size();
    Describe();
  }
  CallFromC(const CallFromC&) = delete;
  CallFromC& operator=(const CallFromC&) = delete;

  Call call() const { return Call(arguments_); }

 private:
  void Describe() {
    const size_t one = call_.count;
    const bool is_root = rank_ == call_.root;
    switch (call_.verb) {
      case TUTTI_SEND:
      case TUTTI_RECEIVE:
        arguments_.rank = call_.peer;
        arguments_.tag = call_.tag;
        arguments_.in = MemoryAt(call_.verb == TUTTI_SEND ? call_.in : call_.out, one);
        return;
      case TUTTI_BCAST:
      case TUTTI_REDUCE:
        return SetRooted(one, one);
      case TUTTI_REDUCE_SCATTER_BLOCK:
        return SetReduceScatter(AllIn(), one);
      case TUTTI_REDUCE_SCATTER:
        shares_ = CountsIn(call_.in_blocks, in_peers_, "in_blocks.counts");
        arguments_.shares = &shares_;
        return SetReduceScatter(Reach(shares_, {}), shares_[rank_]);
      case TUTTI_GATHER:
        return SetRooted(one, AllOut());
      case TUTTI_GATHERV:
        return SetRooted(one, is_root ? TakeOutBlocks() : 0);
      case TUTTI_SCATTER:
        return SetRooted(AllIn(), one);
      case TUTTI_SCATTERV:
        return SetRooted(is_root ? TakeInBlocks() : 0, one);
      case TUTTI_ALLGATHER:
      case TUTTI_NEIGHBOR_ALLGATHER:
        return Set(one, AllOut());
      case TUTTI_ALLGATHERV:
      case TUTTI_NEIGHBOR_ALLGATHERV:
        return Set(one, TakeOutBlocks());
      case TUTTI_ALLTOALL:
      case TUTTI_NEIGHBOR_ALLTOALL:
        return Set(AllIn(), AllOut());
      case TUTTI_ALLTOALLV:
      case TUTTI_NEIGHBOR_ALLTOALLV:
        return Set(call_.in == TUTTI_IN_PLACE ? 0 : TakeInBlocks(), TakeOutBlocks());
      default:
        return Set(one, one);
    }
  }

  void Set(size_t in_count, size_t out_count) {
    arguments_.in = MemoryAt(call_.in, in_count);
    arguments_.out = MemoryAt(call_.out, out_count);
  }
  void SetRooted(size_t in_count, size_t out_count) {
    arguments_.rank = call_.root;
    Set(in_count, out_count);
  }
  void SetReduceScatter(size_t whole, size_t share) {
    Set(whole, call_.in == TUTTI_IN_PLACE ? whole : share);
  }

  size_t AllIn() const { return Times(call_.count, in_peers_); }
  size_t AllOut() const { return Times(call_.count, out_peers_); }
  size_t TakeInBlocks() {
    arguments_.in_blocks = &in_blocks_;
    return Take(call_.in_blocks, in_peers_, "in_blocks.counts", in_blocks_);
  }
  size_t TakeOutBlocks() {
    arguments_.out_blocks = &out_blocks_;
    return Take(call_.out_blocks, out_peers_, "out_blocks.counts", out_blocks_);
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
  const int rank_;
  // For how many a buffer has a block, if it has blocks.
  size_t in_peers_ = 0;
  size_t out_peers_ = 0;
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
