/* coll/sched/presence.h: two senders, whose stores linger in a buffer while they look for a sleeper.
 * The sleeper must get all messages. Either safeguard is enough by itself: -DNO_GRACE takes away the
 * grace period that outlasts a buffered store, and -DNO_TIME_LIMIT the limit on a sleep. */
#define SENDERS 2
#define EACH 2

byte buffered[SENDERS], published, taken;
bool asleep, ringing;

active [SENDERS] proctype sender() {
  byte message;
  bool was_asleep;
  for (message : 1 .. EACH) {
    buffered[_pid]++;
    if
    :: asleep ->
       atomic { was_asleep = asleep; asleep = false };
       if :: was_asleep -> ringing = true :: else fi
    :: else
    fi
  }
}

active [SENDERS] proctype store_buffer() {
end:
  do
  :: atomic { buffered[_pid - SENDERS] > 0 -> buffered[_pid - SENDERS]--; published++ }
  od
}

active proctype sleeper() {
  do
  :: taken == SENDERS * EACH -> break
  :: taken < published -> taken++
  :: taken == published && taken < SENDERS * EACH ->
     asleep = true;
#ifndef NO_GRACE
     buffered[0] == 0;
     buffered[1] == 0;
#endif
     if
     :: taken < published
     :: else ->
        if
        :: ringing -> ringing = false
#ifndef NO_TIME_LIMIT
        :: timeout
#endif
        fi
     fi;
     asleep = false
  od
}
