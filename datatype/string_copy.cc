#include "datatype/string_copy.h"

#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace tutti::core {

bool StringCopyIsFastest() {
#ifdef __x86_64__
  static const bool fastest = [] {
    constexpr unsigned kZen5 = 0x1A;
    unsigned signature = 0;
    unsigned unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    const unsigned family = (signature >> 8 & 0xF) + (signature >> 20 & 0xFF);
    __builtin_cpu_init();
    return __builtin_cpu_is("amd") && family >= kZen5;
  }();
  return fastest;
#else
  return false;
#endif
}

void StringCopy(std::byte* to, const std::byte* from, size_t bytes) {
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#else
  std::memcpy(to, from, bytes);
#endif
}

}  // namespace tutti::core
