# A program may have loaded its host's libstdc++ before Tutti comes. So the compiler is the oldest
# that builds Tutti, and the C++ libraries are releases that it built too.
cxx_compiler: [gxx]
cxx_compiler_version: ["12"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
libabseil: ["20240116"]
libhwy: ["1.1"]
