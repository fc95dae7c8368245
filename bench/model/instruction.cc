#include "bench/model/instruction.h"

#include <Zydis/Zydis.h>
#include <sys/mman.h>

#include <cstring>
#include <iterator>

#include "bench/model/cpu.h"
#include "bench/model/turns.h"

namespace tutti::model {
namespace {

constexpr int kMaxInstructions = 1 << 18;
constexpr size_t kStubBytes = 32;

uint8_t NumberOf(ZydisRegister name) {
  switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_GPR8 ... ZYDIS_REGCLASS_GPR64:
      return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
             ZYDIS_REGISTER_RAX;
    case ZYDIS_REGCLASS_XMM ... ZYDIS_REGCLASS_ZMM:
      return 16 + ZydisRegisterGetId(name);
    case ZYDIS_REGCLASS_FLAGS:
      return kFlags;
    case ZYDIS_REGCLASS_MASK:
      return kFlags + 1 + ZydisRegisterGetId(name);
    default:
      return kNoRegister;
  }
}

Kind KindOf(const ZydisDecodedInstruction& decoded) {
  const ZydisMnemonic name = decoded.mnemonic;
  if (name == ZYDIS_MNEMONIC_SYSCALL) return Kind::kSystemCall;
  if (name == ZYDIS_MNEMONIC_RDTSC || name == ZYDIS_MNEMONIC_RDTSCP) return Kind::kTimeStamp;
  if (name == ZYDIS_MNEMONIC_PAUSE) return Kind::kPause;
  if (name == ZYDIS_MNEMONIC_MFENCE || name == ZYDIS_MNEMONIC_LFENCE) return Kind::kFence;
  const ZydisInstructionCategory category = decoded.meta.category;
  if (category == ZYDIS_CATEGORY_UNCOND_BR) return Kind::kJump;
  if (category == ZYDIS_CATEGORY_COND_BR) return Kind::kBranch;
  if (category == ZYDIS_CATEGORY_CALL) return Kind::kCall;
  if (category == ZYDIS_CATEGORY_RET) return Kind::kReturn;
  if (category == ZYDIS_CATEGORY_PREFETCH) return Kind::kPrefetch;
  const bool repeats = decoded.attributes & ZYDIS_ATTRIB_HAS_REP;
  return category == ZYDIS_CATEGORY_STRINGOP && repeats ? Kind::kString : Kind::kPlain;
}

void DescribeMemory(Instruction& i, const ZydisDecodedInstruction& decoded,
                    const ZydisDecodedOperand& operand) {
  i.sources[i.source_count++] = i.base = NumberOf(operand.mem.base);
  i.sources[i.source_count++] = i.index = NumberOf(operand.mem.index);
  i.scale = operand.mem.scale;
  i.offset = operand.mem.disp.value;
  if (operand.mem.base == ZYDIS_REGISTER_RIP) i.offset += i.rip + i.length;
  i.thread_local_storage = operand.mem.segment == ZYDIS_REGISTER_FS;
  i.bytes = operand.size / 8;
  if (operand.mem.type != ZYDIS_MEMOP_TYPE_MEM || decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return;
  if (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) i.access |= kRead;
  if (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) i.access |= kWrite;
  if (decoded.mnemonic == ZYDIS_MNEMONIC_PREFETCHW) i.access = kWrite;
  if (i.access == kWrite && std::strstr(ZydisMnemonicGetString(decoded.mnemonic), "movnt")) {
    i.access |= kStreaming;
  }
  i.locked = decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded.mnemonic == ZYDIS_MNEMONIC_XCHG;
}

void WriteStub(Instruction& i) {
  static uint8_t* stubs = nullptr;
  if (stubs == nullptr) {
    void* memory = mmap(nullptr, kMaxInstructions * kStubBytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) GiveUp("memory may not be both written and executed here");
    stubs = static_cast<uint8_t*>(memory);
  }
  constexpr uint8_t kJumpToTheAddressThatFollows[] = {0xff, 0x25, 0, 0, 0, 0};
  const auto address = &StubEnded;
  i.stub = stubs;
  stubs += kStubBytes;
  void* end = mempcpy(i.stub, reinterpret_cast<void*>(i.rip), i.length);
  end = mempcpy(end, kJumpToTheAddressThatFollows, sizeof kJumpToTheAddressThatFollows);
  std::memcpy(end, &address, sizeof address);
}

void Decode(Instruction& i) {
  ZydisDecoder decoder;
  ZydisDecodedInstruction decoded;
  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, reinterpret_cast<void*>(i.rip),
                                         ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded, operands))) {
    GiveUp("an instruction is unknown");
  }
  i.length = decoded.length;
  i.kind = KindOf(decoded);
  i.condition = decoded.opcode & 15;
  i.base = i.index = i.through = kNoRegister;
  if (i.kind == Kind::kBranch && decoded.opcode >= 0xe0)
    GiveUp("loop instructions are not modelled");

  uint64_t used = 0;
  bool relative = false;
  for (int n = 0; n < decoded.operand_count; ++n) {
    const ZydisDecodedOperand& operand = operands[n];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative) {
      i.target = i.rip + i.length + operand.imm.value.s;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && n < decoded.operand_count_visible) {
      DescribeMemory(i, decoded, operand);
      relative = operand.mem.base == ZYDIS_REGISTER_RIP;
    }
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const uint8_t number = NumberOf(operand.reg.value);
    if (number == kNoRegister) continue;
    used |= uint64_t{1} << number;
    if (n == 0) i.through = number;
    const bool reads = operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    const bool writes = operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (reads && (number != kFlags || decoded.cpu_flags->tested))
      i.sources[i.source_count++] = number;
    if (writes && number != kRsp && i.result_count < std::size(i.results)) {
      i.results[i.result_count++] = number;
    }
  }
  if (decoded.mnemonic == ZYDIS_MNEMONIC_CLZERO) {
    i.base = kRax;
    i.bytes = 1;
    i.access = kWrite | kStreaming;
  } else if (i.kind == Kind::kString) {
    const bool copies = decoded.opcode <= 0xa5;
    i.bytes = decoded.operand_width / 8;
    i.access = copies ? kRead | kWrite : kWrite;
  }

  WriteStub(i);
  if (!relative) return;
  // The stub lies elsewhere, so a free register stands in for the instruction pointer. A prefix
  // may turn it into the one that is eight further.
  for (const Register candidate : {kRbx, kRbp, kRsi, kRdi}) {
    if ((used >> candidate & 0x101) == 0) i.rip_stand_in = candidate;
  }
  i.stub[decoded.raw.modrm.offset] = 0x80 | decoded.raw.modrm.reg << 3 | i.rip_stand_in;
}

}  // namespace

Instruction& InstructionAt(uint64_t rip) {
  static Instruction decoded[kMaxInstructions];
  static int count = 0;
  static Instruction* by_address[2 * kMaxInstructions];
  for (uint64_t slot = rip + (rip >> 20) * 7919;; slot += 1021) {
    Instruction*& found = by_address[slot % std::size(by_address)];
    if (found == nullptr) {
      if (count == kMaxInstructions) GiveUp("there is too much code");
      found = &decoded[count++];
      found->rip = rip;
      WithVectorsSaved([found] { Decode(*found); });
    }
    if (found->rip == rip) return *found;
  }
}

}  // namespace tutti::model
