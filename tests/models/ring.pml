/* transport/shm/ring.h on a weakly ordered machine: two accesses to different words may take effect
 * in either order unless a release or an acquire lies between them. Each -DNO_... takes one away.
 * The reader must get every payload once and in order, while the counts wrap. */
#define LENGTH 2
#define MODULUS 8
#define FIRST 4
#define PACKETS 11
#define NEXT(count) ((count + 1) % MODULUS)

byte stamp[LENGTH], payload[LENGTH], consumed = FIRST;

active proctype writer() {
  byte written = FIRST, recycled = FIRST, packet;
  for (packet : 1 .. PACKETS) {
    if
    :: skip
#ifdef NO_WRITER_ACQUIRE
    :: payload[written % LENGTH] = packet /* ahead of the load of `consumed` */
#endif
    fi;
    do
    :: (written + MODULUS - recycled) % MODULUS < LENGTH -> break
    :: atomic { consumed != recycled -> recycled = consumed }
    od;
    if
    :: payload[written % LENGTH] = packet; stamp[written % LENGTH] = NEXT(written)
#ifdef NO_WRITER_RELEASE
    :: stamp[written % LENGTH] = NEXT(written); payload[written % LENGTH] = packet
#endif
    fi;
    written = NEXT(written)
  }
}

active proctype reader() {
  byte read = FIRST, packet, got;
  for (packet : 1 .. PACKETS) {
    if
    :: stamp[read % LENGTH] == NEXT(read); got = payload[read % LENGTH]; consumed = NEXT(read)
#ifdef NO_READER_ACQUIRE
    :: got = payload[read % LENGTH]; stamp[read % LENGTH] == NEXT(read); consumed = NEXT(read)
#endif
#ifdef NO_READER_RELEASE
    :: stamp[read % LENGTH] == NEXT(read); consumed = NEXT(read); got = payload[read % LENGTH]
#endif
    fi;
    assert(got == packet);
    read = NEXT(read)
  }
}
