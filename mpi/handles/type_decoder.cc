#include "mpi/handles/type_decoder.h"

#include <algorithm>
#include <deque>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "base/bytes.h"

#if MPI_VERSION >= 4
// Older members of the family lack them.
#pragma weak PMPI_Type_get_envelope_c
#pragma weak PMPI_Type_get_contents_c
#endif

namespace tutti::core::mpi {
namespace {

using Decoded = absl::StatusOr<Ref<Datatype>>;

#ifdef MPI_ABI_VERSION
constexpr int kValueIndexCombiner = MPI_COMBINER_VALUE_INDEX;
#else  // The headers may be older than MPI 4.1, and the library not.
constexpr int kValueIndexCombiner = MPI_COMBINER_HINDEXED_BLOCK + 1;
#endif

struct Envelope {
  explicit Envelope(MPI_Datatype type) {
#if MPI_VERSION >= 4
    if (PMPI_Type_get_envelope_c != nullptr) {
      PMPI_Type_get_envelope_c(type, &integers, &addresses, &large_counts, &types, &combiner);
      return;
    }
#endif
    std::array<int, 3> lengths{};
    PMPI_Type_get_envelope(type, lengths.data(), &lengths[1], &lengths[2], &combiner);
    integers = lengths[0];
    addresses = lengths[1];
    types = lengths[2];
  }

  bool predefined() const { return elementary() || combiner == kValueIndexCombiner; }
  bool elementary() const {
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
           combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
  }

  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count large_counts = 0;
  MPI_Count types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

// A constructor's arguments, read in the order of its signature. A large-count constructor keeps
// its counts and addresses in one list of their own.
class Arguments {
 public:
  Arguments(MPI_Datatype type, const Envelope& envelope)
      : integers_(envelope.integers),
        addresses_(envelope.addresses),
        large_(envelope.large_counts),
        types_(envelope.types) {
#if MPI_VERSION >= 4
    if (PMPI_Type_get_contents_c != nullptr) {
      PMPI_Type_get_contents_c(type, envelope.integers, envelope.addresses, envelope.large_counts,
                               envelope.types, integers_.data(), addresses_.data(), large_.data(),
                               types_.data());
      return;
    }
#endif
    PMPI_Type_get_contents(type, static_cast<int>(envelope.integers),
                           static_cast<int>(envelope.addresses), static_cast<int>(envelope.types),
                           integers_.data(), addresses_.data(), types_.data());
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() {
    for (MPI_Datatype& type : types_) {
      if (!Envelope(type).predefined()) PMPI_Type_free(&type);
    }
  }

  int64_t Integer() { return integers_[next_integer_++]; }
  int64_t Count() { return large_.empty() ? Integer() : large_[next_large_++]; }
  int64_t Address() { return large_.empty() ? addresses_[next_address_++] : Count(); }

  // Passes over `length` counts, and returns a function that reads them by index.
  auto SkipCounts(int64_t length) {
    size_t& next = large_.empty() ? next_integer_ : next_large_;
    return [this, first = std::exchange(next, next + length)](size_t i) -> int64_t {
      return large_.empty() ? integers_[first + i] : large_[first + i];
    };
  }
  std::vector<int64_t> Several(int64_t length, int64_t (Arguments::*read)()) {
    std::vector<int64_t> values(length);
    for (int64_t& value : values) value = (this->*read)();
    return values;
  }

  const std::vector<MPI_Datatype>& types() const { return types_; }
  void WriteNumbersTo(ByteWriter& writer) const { writer.Put(integers_, addresses_, large_); }

 private:
  std::vector<int> integers_;
  std::vector<MPI_Aint> addresses_;
  std::vector<MPI_Count> large_;
  std::vector<MPI_Datatype> types_;
  size_t next_integer_ = 0;
  size_t next_address_ = 0;
  size_t next_large_ = 0;
};

size_t SizeOf(MPI_Datatype type) {
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return size;
}

std::optional<Element> ElementOf(MPI_Datatype type) {
  using enum Element;
  const auto among = [type](std::initializer_list<MPI_Datatype> types) {
    return std::ranges::find(types, type) != types.end();
  };
  // Fortran's sizes depend on how the native MPI was built.
  const auto by_size = [size = SizeOf(type)](size_t smallest, std::initializer_list<Element> list) {
    for (const Element element : list) {
      if (size == std::exchange(smallest, 2 * smallest)) return std::optional(element);
    }
    return std::optional<Element>();
  };
  const int combiner = Envelope(type).combiner;

  if (among({MPI_BYTE, MPI_PACKED})) return kByte;
  if (among({MPI_C_BOOL, MPI_CXX_BOOL})) return kBool;
  if (type == MPI_CHAR) return std::is_signed_v<char> ? kInt8 : kUint8;
  if (combiner == MPI_COMBINER_F90_INTEGER ||
      among({MPI_SIGNED_CHAR, MPI_SHORT,    MPI_INT,      MPI_LONG,      MPI_LONG_LONG,
             MPI_INT8_T,      MPI_INT16_T,  MPI_INT32_T,  MPI_INT64_T,   MPI_AINT,
             MPI_OFFSET,      MPI_COUNT,    MPI_WCHAR,    MPI_CHARACTER, MPI_LOGICAL,
             MPI_INTEGER,     MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4,  MPI_INTEGER8})) {
    return by_size(1, {kInt8, kInt16, kInt32, kInt64});
  }
  if (among({MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
             MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T})) {
    return by_size(1, {kUint8, kUint16, kUint32, kUint64});
  }
  if (combiner == MPI_COMBINER_F90_REAL ||
      among({MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL4, MPI_REAL8})) {
    return by_size(4, {kFloat, kDouble});
  }
  if (combiner == MPI_COMBINER_F90_COMPLEX ||
      among({MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
             MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8,
             MPI_COMPLEX16})) {
    return by_size(8, {kComplexFloat, kComplexDouble});
  }
  if (type == MPI_LONG_DOUBLE) return kLongDouble;
  if (among({MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX})) return kComplexLongDouble;
  if (among({MPI_2INT, MPI_2INTEGER})) return by_size(8, {kInt32IntPair});
  if (among({MPI_2REAL, MPI_2DOUBLE_PRECISION})) return by_size(8, {kFloatPair, kDoublePair});
  if (type == MPI_SHORT_INT) return kInt16IntPair;
  if (type == MPI_LONG_INT) return kInt64IntPair;
  if (type == MPI_FLOAT_INT) return kFloatIntPair;
  if (type == MPI_DOUBLE_INT) return kDoubleIntPair;
  if (type == MPI_LONG_DOUBLE_INT) return kLongDoubleIntPair;
  return std::nullopt;
}

Decoded Contiguous(size_t count, const Datatype& type) {
  return Datatype::Vector(1, count, 0, type);
}

Decoded Predefined(MPI_Datatype type) {
  const std::optional<Element> element = ElementOf(type);
  if (element) return Ref<Datatype>(&Datatype::Of(*element));
  return Contiguous(SizeOf(type), Datatype::Of(Element::kByte));
}

// The four indexed constructors, which have one type, and the struct, which has one for each block.
Decoded Listed(int combiner, Arguments& arguments, const std::vector<Ref<Datatype>>& types) {
  const int64_t count = arguments.Count();
  const bool one_length =
      combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
  const bool in_items = combiner == MPI_COMBINER_INDEXED || combiner == MPI_COMBINER_INDEXED_BLOCK;
  const auto length_at = arguments.SkipCounts(one_length ? 1 : count);
  return Datatype::Struct(count, [&](size_t i) -> Datatype::Block {
    const Datatype& type = *types[combiner == MPI_COMBINER_STRUCT ? i : 0];
    const int64_t displacement = in_items ? arguments.Count() * type.extent() : arguments.Address();
    const size_t length = length_at(one_length ? 0 : i);
    return {displacement, type.size() == 0 ? 0 : length, &type};
  });
}

// The part of one dimension of an array: runs of `run` items, every `period` from `first` to `end`.
struct Dimension {
  int64_t length;
  int64_t first;
  int64_t end;
  int64_t run;
  int64_t period;
};

Decoded SelectAlong(const Dimension& dimension, const Datatype& row) {
  const auto [length, first, end, run, period] = dimension;
  const int64_t whole_runs = first + run <= end ? (end - first - run) / period + 1 : 0;
  const int64_t rest = first + whole_runs * period;
  Decoded runs = Datatype::Vector(whole_runs, run, period * row.extent(), row);
  if (!runs.ok()) return runs;
  std::vector<Datatype::Block> blocks = {{first * row.extent(), 1, runs->get()}};
  if (rest < end) blocks.push_back({rest * row.extent(), static_cast<size_t>(end - rest), &row});
  Decoded part = Datatype::Struct(blocks);
  if (!part.ok()) return part;
  return Datatype::Resized(**part, 0, length * row.extent());
}

Decoded ArrayPart(std::vector<Dimension> dimensions, int64_t order, const Ref<Datatype>& item) {
  if (order == MPI_ORDER_C) std::ranges::reverse(dimensions);
  Decoded part = item;
  for (const Dimension& dimension : dimensions) {
    if (part.ok()) part = SelectAlong(dimension, **part);
  }
  return part;
}

Decoded Subarray(Arguments& arguments, const Ref<Datatype>& item) {
  std::vector<Dimension> dimensions(arguments.Integer());
  for (Dimension& dimension : dimensions) dimension.period = dimension.length = arguments.Count();
  for (Dimension& dimension : dimensions) dimension.run = arguments.Count();
  for (Dimension& dimension : dimensions) {
    dimension.first = arguments.Count();
    dimension.end = dimension.first + dimension.run;
  }
  return ArrayPart(dimensions, arguments.Integer(), item);
}

int64_t DistributedRun(int64_t distribution, int64_t argument, int64_t length, int64_t processes) {
  if (distribution == MPI_DISTRIBUTE_NONE) return length;
  if (argument != MPI_DISTRIBUTE_DFLT_DARG) return argument;
  return distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (length + processes - 1) / processes;
}

Decoded DistributedArray(Arguments& arguments, const Ref<Datatype>& item) {
  int64_t ranks_per_step = arguments.Integer();
  const int64_t rank = arguments.Integer();
  const int64_t count = arguments.Integer();
  const std::vector<int64_t> lengths = arguments.Several(count, &Arguments::Count);
  const std::vector<int64_t> distributions = arguments.Several(count, &Arguments::Integer);
  const std::vector<int64_t> runs = arguments.Several(count, &Arguments::Integer);
  std::vector<Dimension> dimensions;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t processes = arguments.Integer();
    ranks_per_step /= processes;  // The grid of processes is row-major in either order.
    const int64_t run = DistributedRun(distributions[i], runs[i], lengths[i], processes);
    dimensions.push_back({.length = lengths[i],
                          .first = rank / ranks_per_step % processes * run,
                          .end = lengths[i],
                          .run = run,
                          .period = processes * run});
  }
  return ArrayPart(dimensions, arguments.Integer(), item);
}

Decoded Strided(int combiner, Arguments& arguments, const Datatype& type) {
  const int64_t count = arguments.Count();
  const int64_t length = arguments.Count();
  const int64_t stride =
      combiner == MPI_COMBINER_VECTOR ? arguments.Count() * type.extent() : arguments.Address();
  return Datatype::Vector(count, length, stride, type);
}

// As in a C struct.
Decoded ValueAndIndex(const Datatype& value, const Datatype& index) {
  const ptrdiff_t offset = std::max(value.extent(), index.extent());
  return Datatype::Struct({{{0, 1, &value}, {offset, 1, &index}}});
}

Decoded Constructed(const Envelope& envelope, Arguments& arguments,
                    const std::vector<Ref<Datatype>>& parts) {
  switch (envelope.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:  // Every type gets the native MPI's bounds anyway.
      return parts[0];
    case MPI_COMBINER_CONTIGUOUS:
      return Contiguous(arguments.Count(), *parts[0]);
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR:
      return Strided(envelope.combiner, arguments, *parts[0]);
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK:
    case MPI_COMBINER_STRUCT:
      return Listed(envelope.combiner, arguments, parts);
    case MPI_COMBINER_SUBARRAY:
      return Subarray(arguments, parts[0]);
    case MPI_COMBINER_DARRAY:
      return DistributedArray(arguments, parts[0]);
    case kValueIndexCombiner:
      return ValueAndIndex(*parts[0], *parts[1]);
    default:
      return Error(Fault::kType, "the datatype has the combiner " +
                                     std::to_string(envelope.combiner) + ", which MPI 5 lacks");
  }
}

// MPIs pad types differently, and the program has laid out its data by this one's rules.
Decoded WithBoundsOf(MPI_Datatype type, const Decoded& decoded) {
  if (!decoded.ok()) return decoded;
  const Datatype& ours = **decoded;
  if (ours.size() != SizeOf(type)) {
    return Error(Fault::kType, "the native MPI gives a datatype " + std::to_string(SizeOf(type)) +
                                   " bytes, but its constructors " + std::to_string(ours.size()));
  }
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  PMPI_Type_get_extent_x(type, &lower_bound, &extent);
  if (ours.lower_bound() == lower_bound && ours.extent() == extent) return decoded;
  return Datatype::Resized(ours, lower_bound, extent);
}

// Decodes a member once, however often it occurs. MPICH names it by the same handle each time, but
// Open MPI by a fresh copy, which only its arguments give away.
class Decoder {
 public:
  // With a stack of its own, since types may be nested to any depth.
  Decoded Decode(MPI_Datatype type) {
    std::deque<Pending> stack;
    stack.emplace_back(type);
    while (true) {
      Pending& top = stack.back();
      if (const std::optional<MPI_Datatype> member = top.NextUnknownMember()) {
        stack.emplace_back(*member);
        continue;
      }
      Decoded decoded = stack.size() > 1 && top.arguments ? BuildMember(top) : Build(top);
      if (!decoded.ok() || stack.size() == 1) return decoded;
      MPI_Datatype member = top.type;
      stack.pop_back();
      stack.back().by_handle[member] = *decoded;
    }
  }

 private:
  // A type that waits for its members.
  struct Pending {
    explicit Pending(MPI_Datatype handle) : type(handle), envelope(handle) {
      if (SizeOf(type) != 0 && !envelope.elementary()) arguments.emplace(type, envelope);
    }

    std::optional<MPI_Datatype> NextUnknownMember() {
      while (arguments && parts.size() < arguments->types().size()) {
        MPI_Datatype member = arguments->types()[parts.size()];
        if (!by_handle.contains(member)) return member;
        parts.push_back(by_handle[member]);
      }
      return std::nullopt;
    }

    MPI_Datatype type;
    Envelope envelope;
    std::optional<Arguments> arguments;
    std::vector<Ref<Datatype>> parts;
    std::map<MPI_Datatype, Ref<Datatype>> by_handle;
  };

  struct Member {
    std::vector<Ref<Datatype>> parts;  // Its key holds their addresses.
    Decoded decoded;
  };

  static Decoded Build(Pending& pending) {
    auto& [type, envelope, arguments, parts, by_handle] = pending;
    if (arguments) return WithBoundsOf(type, Constructed(envelope, *arguments, parts));
    return WithBoundsOf(type, SizeOf(type) == 0 ? Datatype::Struct({}) : Predefined(type));
  }

  Decoded BuildMember(Pending& pending) {
    ByteWriter key;
    pending.arguments->WriteNumbersTo(key.Put(pending.envelope.combiner));
    for (const Ref<Datatype>& part : pending.parts) {
      key.Put(reinterpret_cast<uintptr_t>(part.get()));
    }
    const auto [entry, is_new] = members_.try_emplace(key.bytes());
    if (is_new) entry->second = {pending.parts, Build(pending)};
    return entry->second.decoded;
  }

  std::unordered_map<std::string, Member> members_;
};

}  // namespace

absl::StatusOr<Ref<Datatype>> DecodeType(MPI_Datatype type) { return Decoder().Decode(type); }

}  // namespace tutti::core::mpi
