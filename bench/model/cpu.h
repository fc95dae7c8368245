// The registers of the program that is being stepped, and one instruction's effect on them.
#pragma once

#include "bench/model/instruction.h"

namespace tutti::model {

// cpu.cc has these offsets in assembly. Vector registers stay in the real processor.
struct Cpu {
  uint64_t r[16];
  uint64_t flags;
  uint64_t rip;
  void* model_stack;
  void* stub;
};

extern "C" Cpu cpu;
extern "C" void StubEnded();

// Runs it on the real processor. Not for jumps of any kind.
void Execute(const Instruction& i);
uint64_t AddressOf(const Instruction& i);
bool IsTaken(const Instruction& branch);

template <class Work>
void WithVectorsSaved(const Work& work) {
  constexpr int kUpToAvx512 = 0xe7;
  alignas(64) static char saved[4096];
  asm volatile("xsave %0" : "=m"(saved) : "a"(kUpToAvx512), "d"(0) : "memory");
  work();
  asm volatile("xrstor %0" : : "m"(saved), "a"(kUpToAvx512), "d"(0) : "memory");
}

}  // namespace tutti::model
