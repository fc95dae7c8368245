// Datatypes, operations, and arguments that are wrong.

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>
#include <numeric>
#include <utility>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

template <class Constructor, class... Arguments>
MPI_Datatype Make(Constructor constructor, Arguments... arguments) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  constructor(arguments..., &type);
  MPI_Type_commit(&type);
  return type;
}

// `count` items of `type` must select the ints at `positions`, in that order, both when sent and
// when received. The other side describes them as plain ints. Frees the type, whose handle the
// native MPI is then likely to give to the next.
void CheckSelects(MPI_Datatype type, int count, const Ints& positions) {
  constexpr int kOrigin = 50;
  const int length = static_cast<int>(positions.size());
  Ints memory(200);
  std::iota(memory.begin(), memory.end(), -kOrigin);
  Ints packed(positions.size() * Size());
  MPI_Allgather(&memory[kOrigin], count, type, packed.data(), length, MPI_INT, MPI_COMM_WORLD);
  Check(std::equal(positions.begin(), positions.end(), packed.end() - length));

  Ints expected(memory.size(), 999);
  memory = expected;
  for (const int position : positions) expected[kOrigin + position] = position;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iscatter(packed.data(), length, MPI_INT, &memory[kOrigin], count, type, 0, MPI_COMM_WORLD,
               &request);
  MPI_Type_free(&type);
  Wait(request);
  Check(memory == expected);
}

void TypeConstructors() {
  const Ints lengths = {2, 0, 1};
  const Ints items = {5, 9, 1};
  const std::vector<MPI_Aint> bytes = {20, 36, 4};
  CheckSelects(Make(MPI_Type_contiguous, 3, MPI_INT), 2, {0, 1, 2, 3, 4, 5});
  CheckSelects(Make(MPI_Type_contiguous, 0, MPI_INT), 4, {});
  CheckSelects(Make(MPI_Type_vector, 2, 2, 3, MPI_INT), 2, {0, 1, 3, 4, 5, 6, 8, 9});
  CheckSelects(Make(MPI_Type_vector, 3, 1, -2, MPI_INT), 1, {0, -2, -4});
  CheckSelects(Make(MPI_Type_create_hvector, 2, 1, 16, MPI_INT), 2, {0, 4, 5, 9});
  CheckSelects(Make(MPI_Type_indexed, 3, lengths.data(), items.data(), MPI_INT), 1, {5, 6, 1});
  CheckSelects(Make(MPI_Type_create_hindexed, 3, lengths.data(), bytes.data(), MPI_INT), 1,
               {5, 6, 1});
  CheckSelects(Make(MPI_Type_create_indexed_block, 3, 1, items.data(), MPI_INT), 1, items);
  CheckSelects(Make(MPI_Type_create_hindexed_block, 3, 1, bytes.data(), MPI_INT), 1, items);
  CheckSelects(Make(MPI_Type_create_resized, MPI_INT, -4, 12), 3, {0, 3, 6});

  MPI_Datatype pair = Make(MPI_Type_vector, 2, 1, 2, MPI_INT);
  const std::vector<MPI_Datatype> types = {pair, MPI_DOUBLE, MPI_INT};
  CheckSelects(Make(MPI_Type_create_struct, 3, lengths.data(), bytes.data(), types.data()), 1,
               {5, 7, 8, 10, 1});
  CheckSelects(Make(MPI_Type_dup, pair), 2, {0, 2, 3, 5});
  MPI_Type_free(&pair);
#if MPI_VERSION >= 4
  const std::vector<MPI_Count> wide = {2, 1, 5, 1};
  CheckSelects(Make(MPI_Type_indexed_c, 2, wide.data(), &wide[2], MPI_INT), 1, {5, 6, 1});
  CheckSelects(Make(MPI_Type_create_hvector_c, 2, 1, 16, MPI_INT), 2, {0, 4, 5, 9});
#endif
}

void ArrayTypes() {
  const Ints sizes = {4, 5};
  const Ints part = {2, 2};
  const Ints starts = {1, 2};
  const auto subarray = [&](int order) {
    return Make(MPI_Type_create_subarray, 2, sizes.data(), part.data(), starts.data(), order,
                MPI_INT);
  };
  CheckSelects(subarray(MPI_ORDER_C), 2, {7, 8, 12, 13, 27, 28, 32, 33});
  CheckSelects(subarray(MPI_ORDER_FORTRAN), 1, {9, 10, 13, 14});

  const Ints distributions = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const Ints runs = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const auto darray = [&](int rank, int order) {
    return Make(MPI_Type_create_darray, 4, rank, 2, sizes.data(), distributions.data(), runs.data(),
                part.data(), order, MPI_INT);
  };
  CheckSelects(darray(2, MPI_ORDER_C), 1, {10, 11, 14, 15, 16, 19});
  CheckSelects(darray(1, MPI_ORDER_FORTRAN), 2, {8, 9, 12, 13, 28, 29, 32, 33});
}

// Each level puts one more int in front of the others.
void DeeplyNestedType() {
  constexpr int kDepth = 1000;
  MPI_Datatype type = Make(MPI_Type_dup, MPI_INT);
  for (int level = 0; level < kDepth; ++level) {
    const Ints ones = {1, 1};
    const std::vector<MPI_Aint> places = {sizeof(int), 0};
    std::vector<MPI_Datatype> members = {type, MPI_INT};
    MPI_Type_create_struct(2, ones.data(), places.data(), members.data(), &type);
    MPI_Type_free(members.data());
  }
  MPI_Type_commit(&type);
  Ints data(kDepth + 1);
  std::iota(data.begin(), data.end(), 0);
  Ints packed(data.size() * Size());
  MPI_Allgather(data.data(), 1, type, packed.data(), kDepth + 1, MPI_INT, MPI_COMM_WORLD);
  Check(std::equal(data.begin(), data.end(), packed.rbegin()));
  MPI_Type_free(&type);
}

void AbsoluteAddresses() {
  int value = Rank();
  MPI_Aint address = 0;
  MPI_Get_address(&value, &address);
  MPI_Datatype type = Make(MPI_Type_create_hindexed_block, 1, 1, &address, MPI_INT);
  MPI_Bcast(MPI_BOTTOM, 1, type, Size() - 1, MPI_COMM_WORLD);
  Check(*static_cast<volatile int*>(&value) == Size() - 1);
  MPI_Type_free(&type);
}

template <class T>
T Reduced(T value, MPI_Datatype type, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, operation, MPI_COMM_WORLD);
  return value;
}

// The last rank's value is -1, or the largest there is if T is unsigned.
template <class T>
void CheckOrdered(std::initializer_list<MPI_Datatype> types) {
  const T odd = static_cast<T>(-1);
  const T mine = Rank() == Size() - 1 ? odd : T{2};
  for (MPI_Datatype type : types) {
    Check(Reduced(mine, type, MPI_MIN) == std::min(odd, T{2}));
    Check(Reduced(T{3}, type, MPI_SUM) == static_cast<T>(int64_t{3} * Size()));
  }
}

template <class T>
void CheckComplex(std::initializer_list<MPI_Datatype> types) {
  std::complex<T> product = 1;
  for (int rank = 0; rank < Size(); ++rank) product *= std::complex<T>(1, 1);
  for (MPI_Datatype type : types) Check(Reduced(std::complex<T>(1, 1), type, MPI_PROD) == product);
}

template <class Value, class Index = int>
void CheckPair(MPI_Datatype type) {
  struct Pair {
    Value value;
    Index index;
  };
  std::array<Pair, 2> pairs{{{static_cast<Value>(-Rank()), static_cast<Index>(Rank())},
                             {5, static_cast<Index>(Rank() + 1)}}};
  MPI_Allreduce(MPI_IN_PLACE, pairs.data(), 2, type, MPI_MINLOC, MPI_COMM_WORLD);
  Check(pairs[0].value == static_cast<Value>(1 - Size()) &&
        pairs[0].index == static_cast<Index>(Size() - 1));
  Check(pairs[1].value == 5 && pairs[1].index == 1);
}

void PredefinedTypes() {
  CheckOrdered<int8_t>({MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1});
  CheckOrdered<int16_t>({MPI_SHORT, MPI_INT16_T, MPI_INTEGER2});
  CheckOrdered<int32_t>({MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4});
  CheckOrdered<int64_t>(
      {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT});
  CheckOrdered<uint8_t>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  CheckOrdered<uint16_t>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  CheckOrdered<uint32_t>({MPI_UNSIGNED, MPI_UINT32_T});
  CheckOrdered<uint64_t>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
  CheckOrdered<float>({MPI_FLOAT, MPI_REAL, MPI_REAL4});
  CheckOrdered<double>({MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8});
  CheckOrdered<long double>({MPI_LONG_DOUBLE});
  CheckComplex<float>({MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX});
  CheckComplex<double>({MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX});
  CheckComplex<long double>({MPI_C_LONG_DOUBLE_COMPLEX});
  CheckPair<int16_t>(MPI_SHORT_INT);
  CheckPair<int>(MPI_2INT);
  CheckPair<int>(MPI_2INTEGER);
  CheckPair<int64_t>(MPI_LONG_INT);
  CheckPair<float>(MPI_FLOAT_INT);
  CheckPair<double>(MPI_DOUBLE_INT);
  CheckPair<long double>(MPI_LONG_DOUBLE_INT);
  CheckPair<float, float>(MPI_2REAL);
  CheckPair<double, double>(MPI_2DOUBLE_PRECISION);
#ifdef MPI_REAL16
  Ints quadruple(4, Rank());
  MPI_Bcast(quadruple.data(), 1, MPI_REAL16, 1, MPI_COMM_WORLD);
  Check(quadruple == Ints(4, 1));
#endif
  Check(Reduced(Rank() == 1, MPI_C_BOOL, MPI_LOR));
  Check(Reduced(Rank() == 1 ? 0 : 1, MPI_LOGICAL, MPI_LAND) == 0);
  Check(Reduced(uint8_t{6}, MPI_BYTE, MPI_BXOR) == Size() % 2 * 6);
}

void UserOperations() {
  MPI_Op join = NewJoin();
  Check(Reduced(DigitOf(Rank()), MPI_INT, join) == JoinedDigits(Size()));
  MPI_Op_free(&join);

  // Both handles are freed while the reduction is under way, and the function still gets the type.
  static MPI_Datatype expected_type = MPI_DATATYPE_NULL;
  const auto add_ends = [](void* left, void* right, int* count, MPI_Datatype* type) {
    int bytes = 0;
    MPI_Type_size(*type, &bytes);
    Check(*type == expected_type && bytes == 2 * sizeof(int));
    for (int i = 0; i < 3 * *count; ++i) {
      if (i % 3 != 1) static_cast<int*>(right)[i] += static_cast<int*>(left)[i];
    }
  };
  MPI_Op add = MPI_OP_NULL;
  MPI_Op_create(add_ends, 1, &add);
  MPI_Datatype ends = expected_type = Make(MPI_Type_vector, 2, 1, 2, MPI_INT);
  Ints data = {1, 7, 2, 3, 7, 4};
  MPI_Request request = MPI_REQUEST_NULL;
  PERSISTENT(Allreduce)(MPI_IN_PLACE, data.data(), 2, ends, add, MPI_COMM_WORLD, MPI_INFO_NULL,
                        &request);
  MPI_Op_free(&add);
  MPI_Type_free(&ends);
  Check(add == MPI_OP_NULL && ends == MPI_DATATYPE_NULL);
  join = NewJoin();
  ends = Make(MPI_Type_contiguous, 9, MPI_DOUBLE);
  MPI_Start(&request);
  Wait(request);
  Check(data == Ints{Size(), 7, 2 * Size(), 3 * Size(), 7, 4 * Size()});
  MPI_Request_free(&request);
  MPI_Op_free(&join);
  MPI_Type_free(&ends);
}

int raised = MPI_SUCCESS;
void NoteError(MPI_Comm* /*comm*/, int* code, ...) { raised = *code; }

void BadArguments() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(NoteError, &handler);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, handler);
  const auto fails = [](int code, int error_class) {
    return ClassOf(code) == error_class && std::exchange(raised, MPI_SUCCESS) == code;
  };
  double in = 1;
  double out = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);
  Check(fails(MPI_Bcast(&in, 1, MPI_DOUBLE, Size(), comm), MPI_ERR_ROOT));
  Check(fails(MPI_Ireduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, -5, comm, &request), MPI_ERR_ROOT));
  Check(fails(MPI_Bcast(&in, -1, MPI_DOUBLE, 0, comm), MPI_ERR_COUNT));
  Check(fails(MPI_Bcast(&in, 1, MPI_DATATYPE_NULL, 0, comm), MPI_ERR_TYPE));
  Check(fails(MPI_Bcast(&in, 1, uncommitted, 0, comm), MPI_ERR_TYPE));
  Check(fails(MPI_Bcast(nullptr, 1, MPI_DOUBLE, 0, comm), MPI_ERR_BUFFER));
  Check(fails(MPI_Allreduce(&in, MPI_IN_PLACE, 1, MPI_DOUBLE, MPI_SUM, comm), MPI_ERR_BUFFER));
  for (MPI_Op operation : {MPI_OP_NULL, MPI_REPLACE}) {
    Check(fails(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, operation, comm), MPI_ERR_OP));
  }
  const Ints negative(Size(), -1);
  Check(fails(MPI_Reduce_scatter(&in, &out, negative.data(), MPI_DOUBLE, MPI_SUM, comm),
              MPI_ERR_COUNT));
  const Ints ones(Size(), 1);
  Check(fails(
      MPI_Allgatherv(&in, 1, MPI_DOUBLE, MPI_IN_PLACE, ones.data(), ones.data(), MPI_DOUBLE, comm),
      MPI_ERR_BUFFER));
  MPI_Ibarrier(comm, &request);
  Check(fails(MPI_Cancel(&request), MPI_ERR_REQUEST));
  Check(fails(MPI_Start(&request), MPI_ERR_REQUEST));
  // The native MPI refuses these, through the handler that it prefers.
  SetDefaultHandler(MPI_ERRORS_RETURN);
  Check(ClassOf(MPI_Test(&request, nullptr, MPI_STATUS_IGNORE)) == MPI_ERR_ARG);
  Check(ClassOf(MPI_Testall(1, &request, nullptr, MPI_STATUSES_IGNORE)) == MPI_ERR_ARG);
#ifndef MPI_ABI_VERSION  // Behind that ABI, MPICH itself follows these null pointers.
  int answer = 0;
  Check(ClassOf(MPI_Testany(1, &request, &answer, nullptr, MPI_STATUS_IGNORE)) == MPI_ERR_ARG);
  Check(ClassOf(MPI_Waitany(1, &request, nullptr, MPI_STATUS_IGNORE)) == MPI_ERR_ARG);
  Check(ClassOf(MPI_Testsome(1, &request, nullptr, &answer, MPI_STATUSES_IGNORE)) == MPI_ERR_ARG);
  Check(ClassOf(MPI_Waitsome(1, &request, &answer, nullptr, MPI_STATUSES_IGNORE)) == MPI_ERR_ARG);
#endif
  SetDefaultHandler(MPI_ERRORS_ARE_FATAL);
  Wait(request);
  Exercise(comm);
  MPI_Type_free(&uncommitted);
  MPI_Comm_free(&comm);
  MPI_Errhandler_free(&handler);
}

void FatalArgument() {
  int value = 0;
  MPI_Bcast(&value, -3, MPI_INT, 0, MPI_COMM_WORLD);
}

}  // namespace

std::vector<Case> ArgumentCases() {
  return {{"type-constructors", TypeConstructors}, {"array-types", ArrayTypes},
          {"nested-type", DeeplyNestedType},       {"absolute-addresses", AbsoluteAddresses},
          {"predefined-types", PredefinedTypes},   {"user-operations", UserOperations},
          {"bad-arguments", BadArguments},         {"fatal:count", FatalArgument}};
}

}  // namespace tutti::test
