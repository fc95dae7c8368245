/* Hidden visibility keeps the engine in. This also keeps in the standard library's templates. */
TUTTI_0 {
  global:
    tutti_*;
    _ZN5tutti*;
    _ZNK5tutti*;
    _ZT[ISV]N5tutti5ErrorE;
  local:
    *;
};
