#include "bench/model/cpu.h"

#include <cstddef>

namespace tutti::model {

Cpu cpu;
static_assert(offsetof(Cpu, flags) == 128 && offsetof(Cpu, model_stack) == 144);

// Loads the program's registers and jumps to the stub, which comes back at StubEnded.
extern "C" void RunStub();
asm(R"(
  .pushsection .text
  .macro each_register store
    .set n, 0
    .irp r, rax,rcx,rdx,rbx,rsp,rbp,rsi,rdi,r8,r9,r10,r11,r12,r13,r14,r15
      .if \store
        mov %\r, cpu+n(%rip)
      .else
        mov cpu+n(%rip), %\r
      .endif
      .set n, n + 8
    .endr
  .endm
  .globl StubEnded
RunStub:
  .irp r, rbx,rbp,r12,r13,r14,r15
    push %\r
  .endr
  mov %rsp, cpu+144(%rip)
  push cpu+128(%rip)
  popf
  each_register 0
  jmp *cpu+152(%rip)
StubEnded:
  each_register 1
  mov cpu+144(%rip), %rsp
  pushf
  pop cpu+128(%rip)
  cld
  .irp r, r15,r14,r13,r12,rbp,rbx
    pop %\r
  .endr
  ret
  .popsection
)");

void Execute(const Instruction& i) {
  cpu.stub = i.stub;
  if (i.rip_stand_in == 0) return RunStub();
  uint64_t& low = cpu.r[i.rip_stand_in];
  uint64_t& high = cpu.r[i.rip_stand_in + 8];
  const uint64_t kept[] = {low, high};
  low = high = i.rip + i.length;
  RunStub();
  low = kept[0];
  high = kept[1];
}

uint64_t AddressOf(const Instruction& i) {
  uint64_t address = i.offset;
  if (i.thread_local_storage) address += reinterpret_cast<uint64_t>(__builtin_thread_pointer());
  if (i.base < 16) address += cpu.r[i.base];
  if (i.index < 16) address += cpu.r[i.index] * i.scale;
  return address;
}

// The lowest bit of a condition negates it.
bool IsTaken(const Instruction& branch) {
  const auto flag = [](int bit) { return (cpu.flags >> bit & 1) != 0; };
  const bool carry = flag(0), parity = flag(2), zero = flag(6), sign = flag(7), overflow = flag(11);
  const bool less = sign != overflow;
  const bool holds[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
  return holds[branch.condition / 2] != (branch.condition % 2 == 1);
}

}  // namespace tutti::model
