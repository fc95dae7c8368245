// What the model needs to know of an x86-64 instruction.
#pragma once

#include <cstdint>

namespace tutti::model {

// The general registers come first, in the processor's order. Vector registers follow from 16.
enum Register : uint8_t {
  kRax,
  kRcx,
  kRdx,
  kRbx,
  kRsp,
  kRbp,
  kRsi,
  kRdi,
  kR8,
  kR9,
  kR10,
  kFlags = 48,  // Mask registers follow.
  kNoRegister = 63,
};

enum Access : uint8_t { kRead = 1, kWrite = 2, kStreaming = 4 };

enum class Kind : uint8_t {
  kPlain,
  kJump,
  kBranch,
  kCall,
  kReturn,
  kSystemCall,
  kTimeStamp,
  kString,
  kPause,
  kFence,
  kPrefetch,
};

struct Instruction {
  uint64_t rip;
  uint64_t target;    // Of a direct jump, branch or call.
  uint8_t* stub;      // A copy of the instruction, followed by a jump to StubEnded.
  Instruction* next;  // The one that came after it the last time.
  uint8_t length;
  Kind kind;
  uint8_t condition;
  uint8_t likelihood;    // That the branch is taken, from 0 to 3.
  uint8_t through;       // The register that holds an indirect target.
  uint8_t rip_stand_in;  // In the stub, or 0 if it needs none.

  // The operand in memory.
  int64_t offset;
  uint16_t bytes;
  uint8_t access;
  uint8_t base;
  uint8_t index;
  uint8_t scale;
  bool thread_local_storage;
  bool locked;

  uint8_t source_count;
  uint8_t result_count;
  uint8_t sources[12];
  uint8_t results[6];
};

// Decodes it on the first visit.
Instruction& InstructionAt(uint64_t rip);

}  // namespace tutti::model
