/* coll/sched/engine_lock.h: the application's flag lingers in a store buffer, which membarrier empties.
 * The two threads must never be inside together. -DNO_MEMBARRIER takes the call away. */
bool application_flag, background_flag;
chan buffered = [2] of { bool };
byte inside;

active proctype application() {
end:
  do
  :: buffered ! true;
     !background_flag;
     inside++; assert(inside == 1); inside--;
     buffered ! false
  od
}

active proctype store_buffer() {
end:
  do
  :: buffered ? application_flag
  od
}

active proctype background() {
end:
  do
  :: !application_flag ->
     background_flag = true;
#ifndef NO_MEMBARRIER
     empty(buffered);
#endif
     if
     :: !application_flag -> inside++; assert(inside == 1); inside--
     :: else
     fi;
     background_flag = false
  od
}
