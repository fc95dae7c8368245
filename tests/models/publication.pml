/* transport/publication.h on a weakly ordered machine: two accesses to different words may take
 * effect in either order unless a release or an acquire lies between them. Each -DNO_... takes one
 * safeguard away. The owner reuses one block, and each reader must see every piece as it was written.
 * The reference travels in a ring, which ring.pml covers. */
#define READERS 2
#define PIECES 3

byte block, released;
chan reference[READERS] = [PIECES] of { byte };

active proctype owner() {
  byte piece, reader, references;
  for (piece : 1 .. PIECES) {
    if
    :: released == references; block = piece
#ifdef NO_OWNER_ACQUIRE
    :: block = piece; released == references
#endif
    fi;
    for (reader : 0 .. READERS - 1) {
      references++;
      reference[reader] ! piece
    }
  }
}

inline release() {
#ifdef NO_ATOMIC_ADD
  count = released; released = count + 1
#else
  released++
#endif
}

active [READERS] proctype member() {
  byte piece, got, count, round;
  for (round : 1 .. PIECES) {
    reference[_pid - 1] ? piece;
    if
    :: got = block; release()
#ifdef NO_READER_RELEASE
    :: release(); got = block
#endif
    fi;
    assert(got == piece)
  }
}
