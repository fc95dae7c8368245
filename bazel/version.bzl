"""The release. Its first number is also the one in the library's soname."""

VERSION = "0.1.0"
