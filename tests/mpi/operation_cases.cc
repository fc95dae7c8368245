// Every pair of predefined type and operation. The MPI's own MPI_Reduce_local says which it takes,
// and what those beyond the standard's mean.

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

constexpr int kItems = 4;

struct alignas(16) Items : std::array<unsigned char, kItems * 32> {};

// Fills the first `bytes` with numbers. They are small: some MPIs mistake signs, or saturate.
template <class T>
Items Numbers(int rank, size_t bytes) {
  Items items{};
  for (size_t i = 0; i < bytes / sizeof(T); ++i) {
    const auto value = static_cast<T>((rank + 1) * (i + 1) / 2 % 3);
    std::memcpy(&items[i * sizeof(T)], &value, std::is_same_v<T, long double> ? 10 : sizeof(T));
  }
  return items;
}

// For the types whose order and truth each MPI decides for itself.
template <class T>
Items Extremes(int rank, size_t /*bytes*/) {
  const std::array<T, kItems> values = {static_cast<T>(rank == 0 ? -2 : 1),
                                        static_cast<T>(1 + rank % 2), static_cast<T>(-1),
                                        static_cast<T>(rank == 1 ? 2 : 0)};
  Items items{};
  std::memcpy(items.data(), values.data(), sizeof values);
  return items;
}

template <class Value, class Index = int>
Items Pairs(int rank, size_t /*bytes*/) {
  struct Pair {
    Value value;
    Index index;
  };
  Items items{};
  for (int i = 0; i < kItems; ++i) {
    Pair& pair = reinterpret_cast<Pair*>(items.data())[i];
    pair.value = static_cast<Value>((rank + 1) * i % 3);
    pair.index = static_cast<Index>(rank);
  }
  return items;
}

struct Kind {
  Items (*make)(int rank, size_t bytes);
  bool floating;
  std::vector<MPI_Datatype> types;
};

std::vector<Kind> AllKinds() {
  std::vector<Kind> kinds = {
      {Extremes<int8_t>, false, {MPI_BYTE, MPI_PACKED, MPI_CHARACTER}},
      {Extremes<int32_t>, false, {MPI_LOGICAL}},
      {Numbers<bool>, false, {MPI_C_BOOL, MPI_CXX_BOOL}},
      {Numbers<int8_t>,
       false,
       {MPI_CHAR, MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR, MPI_INT8_T, MPI_UINT8_T, MPI_INTEGER1}},
      {Numbers<int16_t>,
       false,
       {MPI_SHORT, MPI_UNSIGNED_SHORT, MPI_INT16_T, MPI_UINT16_T, MPI_INTEGER2}},
      {Numbers<int32_t>,
       false,
       {MPI_INT, MPI_UNSIGNED, MPI_INT32_T, MPI_UINT32_T, MPI_WCHAR, MPI_INTEGER, MPI_INTEGER4}},
      {Numbers<int64_t>,
       false,
       {MPI_LONG, MPI_UNSIGNED_LONG, MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG, MPI_INT64_T,
        MPI_UINT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER8}},
      {Numbers<float>,
       true,
       {MPI_FLOAT, MPI_REAL, MPI_REAL4, MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX,
        MPI_COMPLEX8}},
      {Numbers<double>,
       true,
       {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8, MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
        MPI_DOUBLE_COMPLEX, MPI_COMPLEX16}},
      {Numbers<long double>,
       true,
       {MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
      {Pairs<int16_t>, false, {MPI_SHORT_INT}},
      {Pairs<int>, false, {MPI_2INT, MPI_2INTEGER}},
      {Pairs<int64_t>, false, {MPI_LONG_INT}},
      {Pairs<float>, false, {MPI_FLOAT_INT}},
      {Pairs<double>, false, {MPI_DOUBLE_INT}},
      {Pairs<long double>, false, {MPI_LONG_DOUBLE_INT}},
      {Pairs<float, float>, false, {MPI_2REAL}},
      {Pairs<double, double>, false, {MPI_2DOUBLE_PRECISION}}};
#ifdef MPI_REAL16
  kinds.push_back({Numbers<int8_t>, true, {MPI_REAL16}});
#endif
  using ValueIndex = int(MPI_Datatype, MPI_Datatype, MPI_Datatype*);
  if (void* find = dlsym(RTLD_DEFAULT, "MPI_Type_get_value_index")) {
    MPI_Datatype pair = MPI_DATATYPE_NULL;
    reinterpret_cast<ValueIndex*>(find)(MPI_FLOAT, MPI_INT64_T, &pair);
    if (pair != MPI_DATATYPE_NULL) kinds.push_back({Pairs<float, int64_t>, false, {pair}});
  }
  return kinds;
}

// A zero in a complex product may have either sign.
bool Equal(const Kind& kind, Items left, Items right) {
  for (size_t i = 0; kind.floating && i < left.size(); ++i) {
    if (left[i] == 0x80 && right[i] == 0) left[i] = 0;
    if (right[i] == 0x80 && left[i] == 0) right[i] = 0;
  }
  return left == right;
}

// Returns whether the MPI takes the pair.
bool CheckPair(const Kind& kind, MPI_Datatype type, MPI_Op operation) {
  int size = 0;
  MPI_Type_size(type, &size);
  const auto items_of = [&](int rank) { return kind.make(rank, size_t{kItems} * size); };
  Items expected = items_of(Size() - 1);
  int refusal = MPI_SUCCESS;
  for (int rank = Size() - 2; rank >= 0 && refusal == MPI_SUCCESS; --rank) {
    refusal = MPI_Reduce_local(items_of(rank).data(), expected.data(), kItems, type, operation);
  }
  for (const bool blocking : {true, false}) {
    Items items = items_of(Rank());
    MPI_Request request = MPI_REQUEST_NULL;
    const int code = blocking ? MPI_Allreduce(MPI_IN_PLACE, items.data(), kItems, type, operation,
                                              MPI_COMM_WORLD)
                              : MPI_Iallreduce(MPI_IN_PLACE, items.data(), kItems, type, operation,
                                               MPI_COMM_WORLD, &request);
    if (code == MPI_SUCCESS) Wait(request);
    if (refusal == MPI_SUCCESS) Check(code == MPI_SUCCESS && Equal(kind, items, expected));
    if (code != MPI_SUCCESS) Check(ClassOf(code) == MPI_ERR_OP);
  }
  return refusal == MPI_SUCCESS;
}

// MPICH 4 and Intel MPI let logic on floats pass their checks, and then abort or do nothing.
bool FailsAtLogic(const Kind& kind) {
  std::array<char, 8192> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  const std::string_view text = version.data();
  return kind.floating && (text.starts_with("MPICH Version:\t4.") || text.starts_with("Intel"));
}

void EveryPair() {
  SetDefaultHandler(MPI_ERRORS_RETURN);
  int taken = 0;
  for (const Kind& kind : AllKinds()) {
    for (MPI_Datatype type : kind.types) {
      for (MPI_Op operation : {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR,
                               MPI_MINLOC, MPI_MAXLOC}) {
        taken += CheckPair(kind, type, operation);
      }
      if (FailsAtLogic(kind)) continue;
      for (MPI_Op operation : {MPI_LAND, MPI_LOR, MPI_LXOR})
        taken += CheckPair(kind, type, operation);
    }
  }
  Check(taken > 300);
  double number = 1;
  Check(ClassOf(MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_DOUBLE, MPI_BAND, MPI_COMM_WORLD)) ==
        MPI_ERR_OP);
  SetDefaultHandler(MPI_ERRORS_ARE_FATAL);
}

}  // namespace

std::vector<Case> OperationCases() { return {{"pairs:", EveryPair}}; }

}  // namespace tutti::test
