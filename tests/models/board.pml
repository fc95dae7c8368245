/* transport/board.h on a weakly ordered machine: two accesses to different words may take effect in
 * either order unless a release or an acquire lies between them. Each -DNO_... takes one safeguard
 * away. The owner reuses one slot and its room, for some or all of the readers, and each reader must
 * see its posts as they were written. */
#define READERS 2
#define POSTS 3
/* The second post is for the first reader alone. */
#define READS(reader, post) (post != 2 || reader == 0)

byte tag, room;
byte releases[READERS];

inline sweep() {
  do
  :: sum = releases[0]; sum = sum + releases[1];
     if
     :: sum == due -> break
#ifdef NO_FULL_SUM
     :: sum + 1 == due -> break
#endif
     :: else
     fi
  od
}

active proctype owner() {
  byte post, due, sum;
  for (post : 1 .. POSTS) {
    if
    :: sweep(); room = post; tag = post
#ifdef NO_OWNER_ACQUIRE
    :: room = post; sweep(); tag = post
#endif
#ifdef NO_OWNER_RELEASE
    :: sweep(); tag = post; room = post
#endif
    fi;
    due = due + 1 + READS(1, post)
  }
}

active [READERS] proctype reader() {
  byte post, got, me = _pid - 1;
  for (post : 1 .. POSTS) {
    if
    :: !READS(me, post)
    :: else ->
      if
      :: tag == post; got = room; releases[me]++
#ifdef NO_READER_ACQUIRE
      :: got = room; tag == post; releases[me]++
#endif
#ifdef NO_READER_RELEASE
      :: tag == post; releases[me]++; got = room
#endif
      fi;
      assert(got == post)
    fi
  }
}
