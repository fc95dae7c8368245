#include "bench/model/core.h"

#include <sys/syscall.h>
#include <x86gprintrin.h>

#include <algorithm>
#include <span>

#include "bench/model/caches.h"
#include "bench/model/cpu.h"
#include "bench/model/fabric.h"
#include "bench/model/trace.h"
#include "bench/model/turns.h"

namespace tutti::model {
namespace {

Picos ready[kNoRegister + 1];  // When each register has its value.
Picos retired[kWindow], last_retired;
Picos stored[kStoresInFlight], last_stored;
uint64_t retired_count, stored_count;
uint64_t ticks_at_zero;

uint64_t Ticks(Picos time) { return time * 26 / 10'000; }  // At 2.6 GHz.

void StallUntil(Picos time) { now = std::max(now, time); }

void Retire(Picos done) {
  retired[retired_count++ % kWindow] = last_retired = std::max(last_retired, done);
  StallUntil(retired[retired_count % kWindow]);
}

// Returns when a value that it reads is there.
Picos Touch(uint64_t address, int64_t bytes, int access, Picos start) {
  if (LineAt(address) == kPrivate) return start;
  AwaitTurn();
  Picos done = start;
  for (uint64_t at = address / 64 * 64; at < address + bytes; at += 64) {
    if (access == kRead) {
      done = std::max(done, LoadLine(LineAt(at), start));
      continue;
    }
    Picos& slot = stored[stored_count++ % kStoresInFlight];
    StallUntil(slot);
    // A store asks for its line only when it retires.
    const Picos retires = std::max(now, std::max(start, last_retired));
    slot = last_stored = StoreLine(LineAt(at), retires, last_stored, access & kStreaming);
    if (access & kRead) done = last_stored;
  }
  return done;
}

void Prefetch(Line line, int access, Picos start) {
  if (line == kPrivate) return;
  AwaitTurn();
  access == kRead ? LoadLine(line, start) : StoreLine(line, start, 0, false);
}

void Charge(Instruction& i, uint64_t address, bool taken) {
  now += kInstruction + (i.access != 0 && i.bytes >= 32 ? i.bytes * kVectorByte : 0);
  if (++counts.instructions % 4096 == 0) AwaitTurn();
  if (i.locked || i.kind == Kind::kFence) {
    now = std::max(now, std::max(last_retired, last_stored)) + kFence;
  } else if (i.kind == Kind::kTimeStamp) {
    now = std::max(now, last_retired) + kTimeStamp;
  } else if (i.kind == Kind::kPause) {
    now += kPause;
    Idle();
  }

  Picos done = now;
  for (const uint8_t source : std::span(i.sources, i.source_count)) {
    done = std::max(done, ready[source]);
  }
  if (i.kind == Kind::kPrefetch) {
    Prefetch(LineAt(address), i.access, done);
  } else if (i.access != 0 && i.kind != Kind::kString) {
    done = Touch(address, i.bytes, i.access, done);
  }
  for (const uint8_t result : std::span(i.results, i.result_count)) ready[result] = done;

  const bool indirect = (i.kind == Kind::kJump || i.kind == Kind::kCall) && i.target == 0;
  if (i.locked || indirect) StallUntil(done);
  if (i.kind == Kind::kBranch) {
    if (done > now && taken != (i.likelihood >= 2)) now = done + kMisprediction;
    i.likelihood = std::clamp(i.likelihood + (taken ? 1 : -1), 0, 3);
  }
  Retire(done);
}

void ChargeString(const Instruction& i) {
  const bool copies = i.access & kRead;
  const int64_t bytes = cpu.r[kRcx] * i.bytes;
  now = std::max(now, ready[kRcx]) + kStringStart;
  for (int64_t at = 0; at < bytes; at += 64) {
    now += (copies ? 128 : 64) * kVectorByte;
    const int64_t part = std::min<int64_t>(bytes - at, 64);
    const Picos loaded = copies ? Touch(cpu.r[kRsi] + at, part, kRead, now) : now;
    Touch(cpu.r[kRdi] + at, part, kWrite, loaded);
    Retire(loaded);
  }
}

void MakeSystemCall(const Instruction& i) {
  StallUntil(last_retired);
  AwaitTurn();
  if (MakeSocketCall(i)) return;
  const uint64_t number = cpu.r[kRax];
  const Picos start = now;
  switch (number) {
    case SYS_sched_yield:  // Libraries yield only because they see the few real cores.
      cpu.r[kRax] = 0;
      return Idle();
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      cpu.r[kRax] = 0;
      now += kSleep;
      break;
    case SYS_process_vm_readv:
    case SYS_process_vm_writev:
      Execute(i);
      now = CopyInKernel(CoreOf(cpu.r[kRdi]), std::max<int64_t>(cpu.r[kRax], 0),
                         number == SYS_process_vm_readv);
      break;
    case SYS_munmap:
    case SYS_madvise:
      now += cpu.r[kRsi] / 4096 * kUnmappedPage;  // With the faults that follow.
      [[fallthrough]];
    case SYS_mmap:
    case SYS_shmat:
      Execute(i);
      WithVectorsSaved(FindSharedMemory);
      now += kMemoryCall;
      break;
    default:
      Execute(i);
      now += kSystemCall;
  }
  ++counts.system_calls;
  Trace("system call", number, now);
  if (now - start > kSystemCall) NoteActivity();
}

uint64_t& WordAt(uint64_t address) { return *reinterpret_cast<uint64_t*>(address); }

// Returns the address of the next instruction. Jumps are interpreted; the processor does the rest.
uint64_t Step(Instruction& i) {
  const uint64_t address = i.access != 0 ? AddressOf(i) : 0;
  const uint64_t following = i.rip + i.length;
  const bool taken = i.kind == Kind::kBranch && IsTaken(i);
  Charge(i, address, taken);
  switch (i.kind) {
    case Kind::kBranch:
      return taken ? i.target : following;
    case Kind::kReturn:
      return WordAt((cpu.r[kRsp] += 8) - 8);
    case Kind::kCall:
    case Kind::kJump: {
      const uint64_t target = i.target ? i.target : i.access ? WordAt(address) : cpu.r[i.through];
      if (i.kind == Kind::kCall) WordAt(cpu.r[kRsp] -= 8) = following;
      return target;
    }
    case Kind::kSystemCall:
      MakeSystemCall(i);
      break;
    case Kind::kTimeStamp:
      Execute(i);
      cpu.r[kRax] = (ticks_at_zero + Ticks(now)) & UINT32_MAX;
      cpu.r[kRdx] = (ticks_at_zero + Ticks(now)) >> 32;
      break;
    case Kind::kString:
      ChargeString(i);
      [[fallthrough]];
    case Kind::kPlain:
      Execute(i);
      break;
    default:
      break;
  }
  return following;
}

}  // namespace

void AlignTimeStamps() { ticks_at_zero = __rdtsc() - Ticks(now); }

void StepThrough(void (*function)()) {
  alignas(16) static uint64_t stack[1 << 18];  // Its last word, null, is the return address.
  cpu.r[kRsp] = reinterpret_cast<uint64_t>(std::end(stack) - 1);
  cpu.rip = reinterpret_cast<uint64_t>(function);
  cpu.flags = 0x202;  // Only those that are always set.
  for (Instruction* i = &InstructionAt(cpu.rip); (cpu.rip = Step(*i)) != 0; i = i->next) {
    if (i->next == nullptr || i->next->rip != cpu.rip) i->next = &InstructionAt(cpu.rip);
  }
  StallUntil(last_retired);
}

}  // namespace tutti::model
