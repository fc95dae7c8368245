// Every collective in every form, from every root, in place and not. Arguments that MPI calls
// insignificant are nonsense here.

#include <algorithm>
#include <numeric>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

enum class Form : char { kBlocking, kNonblocking, kPersistent };

struct Variant {
  Form form;
  bool in_place;
  int root;
  int count;

  bool at_root() const { return Rank() == root; }
};

template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
void Perform(Form form, Blocking blocking, Nonblocking nonblocking, Persistent persistent,
             Arguments... arguments) {
  if (form == Form::kBlocking) return Check(blocking(arguments..., MPI_COMM_WORLD) == MPI_SUCCESS);
  MPI_Request request = MPI_REQUEST_NULL;
  if (form == Form::kNonblocking) {
    nonblocking(arguments..., MPI_COMM_WORLD, &request);
    Wait(request);
  } else {
    persistent(arguments..., MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    Wait(request);
    MPI_Request_free(&request);
  }
  Check(request == MPI_REQUEST_NULL);
}

#define PERFORM(Name, name, ...) \
  Perform(v.form, MPI_##Name, MPI_I##name, PERSISTENT(Name) __VA_OPT__(, ) __VA_ARGS__)

template <void (*kRun)(const Variant&)>
void InEveryVariant() {
  for (const Form form : {Form::kBlocking, Form::kNonblocking, Form::kPersistent}) {
    for (const bool in_place : {false, true}) {
      for (int root = 0; root < Size(); ++root) kRun({form, in_place, root, root == 1 ? 9000 : 3});
      kRun({form, in_place, 0, 0});
    }
  }
}

// What rank `from` has for rank `to`.
Ints Message(int from, int to, int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 1000 * from + 100 * to);
  return values;
}

// The sum of what the first `ranks` ranks have for `to`.
Ints Sum(int ranks, int to, int count) {
  Ints sum(count);
  for (int from = 0; from < ranks; ++from) {
    std::ranges::transform(sum, Message(from, to, count), sum.begin(), std::plus());
  }
  return sum;
}

// A block for each rank. Uneven blocks lie in reverse order, with gaps.
struct Layout {
  Layout(int count, bool uneven, int shift = 0) : counts(Size()), offsets(Size()) {
    for (int i = 0; i < Size(); ++i) {
      const int rank = uneven ? Size() - 1 - i : i;
      counts[rank] = uneven ? count * ((rank + shift) % 3) : count;
      offsets[rank] = length;
      length += counts[rank] + (uneven ? 2 : 0);
    }
  }

  // The blocks of `only`, or of all ranks, as `block(rank, count)` gives them.
  template <class Function>
  Ints Fill(Function block, int only = -1) const {
    Ints all(length, -1);
    for (int rank = 0; rank < Size(); ++rank) {
      if (only >= 0 && rank != only) continue;
      std::ranges::copy(block(rank, counts[rank]), all.begin() + offsets[rank]);
    }
    return all;
  }

  Ints counts;
  Ints offsets;
  int length = 0;
};

Ints FromEach(int rank, int count) { return Message(rank, 0, count); }
Ints ToEach(int rank, int count) { return Message(Rank(), rank, count); }
Ints ToMe(int rank, int count) { return Message(rank, Rank(), count); }

// One side of a call, which is nonsense if it is not `significant`.
struct Side {
  Side(bool significant, Ints& data, int items, void* otherwise = nullptr)
      : base(significant ? data.data() : otherwise),
        count(significant ? items : -7),
        type(significant ? MPI_INT : MPI_DATATYPE_NULL) {}

  void* base;
  int count;
  MPI_Datatype type;
};

void Barrier(const Variant& v) { PERFORM(Barrier, barrier); }

void Bcast(const Variant& v) {
  Ints data = FromEach(Rank(), v.count);
  PERFORM(Bcast, bcast, data.data(), v.count, MPI_INT, v.root);
  Check(data == FromEach(v.root, v.count));
}

void Reductions(const Variant& v) {
  const Ints mine = FromEach(Rank(), v.count);
  const void* input = v.in_place ? MPI_IN_PLACE : mine.data();
  Ints result;
  const auto fresh = [&] { return (result = v.in_place ? mine : Ints(v.count)).data(); };
  PERFORM(Allreduce, allreduce, input, fresh(), v.count, MPI_INT, MPI_SUM);
  Check(result == Sum(Size(), 0, v.count));
  PERFORM(Reduce, reduce, v.at_root() ? input : mine.data(), v.at_root() ? fresh() : nullptr,
          v.count, MPI_INT, MPI_SUM, v.root);
  Check(result == Sum(Size(), 0, v.count));
  PERFORM(Scan, scan, input, fresh(), v.count, MPI_INT, MPI_SUM);
  Check(result == Sum(Rank() + 1, 0, v.count));
  PERFORM(Exscan, exscan, input, fresh(), v.count, MPI_INT, MPI_SUM);
  Check(Rank() == 0 || result == Sum(Rank(), 0, v.count));
  // Only in the form that Tutti always serves, since MPICH refuses it.
  const int one = 1;
  int below = 0;
  MPI_Exscan(&one, Rank() == 0 ? nullptr : &below, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  Check(below == Rank());
}

void ReduceScatters(const Variant& v) {
  for (const bool uneven : {false, true}) {
    const Ints counts = Layout(v.count, uneven).counts;
    Ints mine;
    for (int to = 0; to < Size(); ++to) {
      std::ranges::copy(ToEach(to, counts[to]), std::back_inserter(mine));
    }
    Ints result = v.in_place ? mine : Ints(counts[Rank()]);
    const void* input = v.in_place ? MPI_IN_PLACE : mine.data();
    if (uneven) {
      PERFORM(Reduce_scatter, reduce_scatter, input, result.data(), counts.data(), MPI_INT,
              MPI_SUM);
    } else {
      PERFORM(Reduce_scatter_block, reduce_scatter_block, input, result.data(), v.count, MPI_INT,
              MPI_SUM);
    }
    result.resize(counts[Rank()]);
    Check(result == Sum(Size(), Rank(), counts[Rank()]));
  }
}

void Gathers(const Variant& v) {
  for (const bool uneven : {false, true}) {
    const Layout layout(v.count, uneven);
    Ints mine = FromEach(Rank(), layout.counts[Rank()]);
    Ints all = layout.Fill(FromEach, v.in_place ? Rank() : Size());
    const Side in(!v.in_place || !v.at_root(), mine, layout.counts[Rank()], MPI_IN_PLACE);
    const Side out(v.at_root(), all, v.count);
    if (uneven) {
      PERFORM(Gatherv, gatherv, in.base, in.count, in.type, out.base,
              v.at_root() ? layout.counts.data() : nullptr,
              v.at_root() ? layout.offsets.data() : nullptr, out.type, v.root);
    } else {
      PERFORM(Gather, gather, in.base, in.count, in.type, out.base, out.count, out.type, v.root);
    }
    Check(!v.at_root() || all == layout.Fill(FromEach));
  }
}

void Scatters(const Variant& v) {
  for (const bool uneven : {false, true}) {
    const Layout layout(v.count, uneven);
    Ints all = layout.Fill(ToEach);
    Ints mine(layout.counts[Rank()]);
    const Side in(v.at_root(), all, v.count);
    const Side out(!v.in_place || !v.at_root(), mine, layout.counts[Rank()], MPI_IN_PLACE);
    if (uneven) {
      PERFORM(Scatterv, scatterv, in.base, v.at_root() ? layout.counts.data() : nullptr,
              v.at_root() ? layout.offsets.data() : nullptr, in.type, out.base, out.count, out.type,
              v.root);
    } else {
      PERFORM(Scatter, scatter, in.base, in.count, in.type, out.base, out.count, out.type, v.root);
    }
    Check(out.base == MPI_IN_PLACE || mine == ToMe(v.root, out.count));
  }
}

void Allgathers(const Variant& v) {
  for (const bool uneven : {false, true}) {
    const Layout layout(v.count, uneven);
    Ints mine = FromEach(Rank(), layout.counts[Rank()]);
    Ints all = layout.Fill(FromEach, v.in_place ? Rank() : Size());
    const Side in(!v.in_place, mine, layout.counts[Rank()], MPI_IN_PLACE);
    if (uneven) {
      PERFORM(Allgatherv, allgatherv, in.base, in.count, in.type, all.data(), layout.counts.data(),
              layout.offsets.data(), MPI_INT);
    } else {
      PERFORM(Allgather, allgather, in.base, in.count, in.type, all.data(), v.count, MPI_INT);
    }
    Check(all == layout.Fill(FromEach));
  }
}

void Alltoalls(const Variant& v) {
  for (const char suffix : {' ', 'v', 'w'}) {
    const Layout layout(v.count, suffix != ' ', Rank());
    Ints mine = layout.Fill(ToEach);
    Ints all = v.in_place ? mine : Ints(mine.size(), -1);
    const Side in(!v.in_place, mine, v.count, MPI_IN_PLACE);
    Ints offsets = layout.offsets;
    for (int& offset : offsets) offset *= suffix == 'w' ? static_cast<int>(sizeof(int)) : 1;
    const int* send_counts = v.in_place ? nullptr : layout.counts.data();
    const int* send_offsets = v.in_place ? nullptr : offsets.data();
    const std::vector<MPI_Datatype> types(Size(), MPI_INT);
    if (suffix == ' ') {
      PERFORM(Alltoall, alltoall, in.base, in.count, in.type, all.data(), v.count, MPI_INT);
    } else if (suffix == 'v') {
      PERFORM(Alltoallv, alltoallv, in.base, send_counts, send_offsets, in.type, all.data(),
              layout.counts.data(), offsets.data(), MPI_INT);
    } else {
      PERFORM(Alltoallw, alltoallw, in.base, send_counts, send_offsets,
              v.in_place ? nullptr : types.data(), all.data(), layout.counts.data(), offsets.data(),
              types.data());
    }
    Check(all == layout.Fill(ToMe));
  }
}

void LargeCountForms() {
#if MPI_VERSION >= 4
  const Layout layout(3, true, 1);
  const std::vector<MPI_Count> counts(layout.counts.begin(), layout.counts.end());
  const std::vector<MPI_Aint> offsets(layout.offsets.begin(), layout.offsets.end());
  for (const Form form : {Form::kBlocking, Form::kNonblocking, Form::kPersistent}) {
    Ints all = layout.Fill(FromEach, Rank());
    Perform(form, MPI_Allgatherv_c, MPI_Iallgatherv_c, MPI_Allgatherv_init_c, MPI_IN_PLACE, 0,
            MPI_INT, all.data(), counts.data(), offsets.data(), MPI_INT);
    Check(all == layout.Fill(FromEach));
    Ints sum = FromEach(Rank(), 5);
    Perform(form, MPI_Allreduce_c, MPI_Iallreduce_c, MPI_Allreduce_init_c, MPI_IN_PLACE, sum.data(),
            5, MPI_INT, MPI_SUM);
    Check(sum == Sum(Size(), 0, 5));
  }
#endif
}

void AllocatedMemory() {
  for (const int count : {4, 100'000}) {
    int* data = nullptr;
    MPI_Alloc_mem(count * static_cast<MPI_Aint>(sizeof(int)), MPI_INFO_NULL,
                  static_cast<void*>(&data));
    std::ranges::copy(FromEach(Rank(), count), data);
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    Check(Ints(data, data + count) == Sum(Size(), 0, count));
    Check(MPI_Free_mem(data) == MPI_SUCCESS);
  }
}

}  // namespace

std::vector<Case> CollectiveCases() {
  return {{"barrier", InEveryVariant<Barrier>},
          {"bcast", InEveryVariant<Bcast>},
          {"reductions", InEveryVariant<Reductions>},
          {"reduce-scatters", InEveryVariant<ReduceScatters>},
          {"gathers", InEveryVariant<Gathers>},
          {"scatters", InEveryVariant<Scatters>},
          {"allgathers", InEveryVariant<Allgathers>},
          {"alltoalls", InEveryVariant<Alltoalls>},
          {"large-count-forms", LargeCountForms},
          {"allocated-memory", AllocatedMemory}};
}

}  // namespace tutti::test
