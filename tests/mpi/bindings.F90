! One program for the three bindings: compile it with -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module support
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef MPIF_H
  include 'mpif.h'
#endif
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop what
  end subroutine

  ! Associative, but not commutative.
  subroutine keep_left(left, right, count, datatype)
#ifdef USE_MPI_F08
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    type(c_ptr), value :: left, right
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: from(:), to(:)
    call c_f_pointer(left, from, [count])
    call c_f_pointer(right, to, [count])
    to = from
#else
    integer :: count, datatype, left(count), right(count)
    right = left
#endif
    call check(datatype == MPI_INTEGER, 'the datatype of a user operation')
  end subroutine
end module

program bindings
  use support
  implicit none
  integer :: rank, ranks, i, error
  integer, volatile :: total(1), received(1), mine(1)
  integer, allocatable :: ones(:), offsets(:), sent(:), bytes(:)
  integer, allocatable, volatile :: everyone(:)
  HANDLE(MPI_Datatype), allocatable :: types(:)
  double precision :: best(2)
  logical :: flags(2)
  HANDLE(MPI_Request) :: requests(5)
  HANDLE(MPI_Comm) :: copies(2), reversed, ring
  integer :: sides(2), faces(2), face_counts(2) = 1
  integer, volatile :: halo(2)
  integer(kind=MPI_ADDRESS_KIND) :: face_bytes(2) = [0, 4]
  HANDLE(MPI_Datatype) :: face_types(2)
  HANDLE(MPI_Op) :: first

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

  ! Rank 0 posts everything before the others post anything.
  mine = rank
  total = rank + 1
  if (rank > 0) call MPI_Recv(received, 1, MPI_INTEGER, rank - 1, 1, MPI_COMM_WORLD, &
                              MPI_STATUS_IGNORE, error)
  call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1), &
                      error)
  call MPI_Irecv(received, 1, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests(2), error)
  call MPI_Comm_idup(MPI_COMM_WORLD, copies(1), requests(3), error)
  call MPI_Comm_idup(MPI_COMM_WORLD, copies(2), requests(4), error)
  call MPI_Isend(mine, 1, MPI_INTEGER, mod(rank + 1, ranks), 0, MPI_COMM_WORLD, requests(5), error)
  if (rank < ranks - 1) call MPI_Send(mine, 1, MPI_INTEGER, rank + 1, 1, MPI_COMM_WORLD, error)
  call MPI_Waitall(5, requests, MPI_STATUSES_IGNORE, error)
  call check(total(1) == ranks * (ranks + 1) / 2, 'MPI_Iallreduce')
  call check(received(1) == mod(rank + ranks - 1, ranks), 'MPI_Irecv')
  call check(requests(1) == MPI_REQUEST_NULL, 'MPI_Waitall')

  call MPI_Ibarrier(copies(1), requests(1), error)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)

  call MPI_Comm_split(copies(2), 0, -rank, reversed, error)
  ones = [(1, i = 1, ranks)]
  offsets = [(i, i = 0, ranks - 1)]
  everyone = ones
  call MPI_Allgatherv(mine, 1, MPI_INTEGER, everyone, ones, offsets, MPI_INTEGER, reversed, error)
  call check(all(everyone == ranks - 1 - offsets), 'MPI_Allgatherv')

  call MPI_Op_create(keep_left, .false., first, error)
  call MPI_Allreduce(mine, total, 1, MPI_INTEGER, first, reversed, error)
  call check(total(1) == ranks - 1, 'a user operation')
  call MPI_Op_free(first, error)

  best = [dble(-rank), dble(rank)]
  call MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, reversed, error)
  call check(nint(best(2)) == ranks - 1, 'MPI_MINLOC')

  flags = [rank == 1, .false.]
  call MPI_Allreduce(MPI_IN_PLACE, flags, 2, MPI_LOGICAL, MPI_LOR, reversed, error)
  call check(flags(1) .and. .not. flags(2), 'MPI_LOR')

  sides = [mod(rank + ranks - 1, ranks), mod(rank + 1, ranks)]
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, sides(2:1:-1), face_counts, 2, sides, &
                                      face_counts, MPI_INFO_NULL, .false., ring, error)
  faces = [2 * rank, 2 * rank + 1]
  face_types = MPI_INTEGER
  call MPI_Ineighbor_alltoallw(faces, face_counts, face_bytes, face_types, halo, face_counts, &
                               face_bytes, face_types, ring, requests(1), error)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, error)
  call check(all(halo == [2 * sides(2), 2 * sides(1) + 1]), 'MPI_Ineighbor_alltoallw')
  call MPI_Comm_free(ring, error)

#ifdef ALLTOALLW_INIT
  types = [(MPI_INTEGER, i = 1, ranks)]
  sent = [(rank, i = 1, ranks)]
  bytes = 4 * offsets
  do i = 1, 5
    call ALLTOALLW_INIT(sent, ones, bytes, types, everyone, ones, bytes, types, MPI_COMM_WORLD, &
                        MPI_INFO_NULL, requests(i), error)
  end do
  do i = 1, 5
    everyone = -1
    call MPI_Start(requests(i), error)
    call MPI_Wait(requests(i), MPI_STATUS_IGNORE, error)
    call check(all(everyone == offsets), 'MPI_Alltoallw_init')
    call MPI_Request_free(requests(i), error)
  end do
#endif

  call MPI_Comm_free(reversed, error)
  call MPI_Finalize(error)
  if (rank == 0) print '(a)', 'passed'
end program
