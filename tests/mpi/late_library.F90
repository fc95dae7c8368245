! A library that a program opens after MPI_Init. Its request is completed from C.
subroutine start_sum(value, request) bind(C)
  implicit none
  include 'mpif.h'
  integer :: value, request, error
  call MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, error)
end subroutine
