! Each element says where it is: 10*i + j in two dimensions, and 100 + i in one.
program bounds
  implicit none
  integer :: table(2,0:2), around(-2:2), i, j
  integer, allocatable :: grown(:,:), absent(:)
  character(len=5) :: word
  allocate(grown(3:4,2))
  word = 'cedar'
  table = reshape([((10*i + j, i = 1, 2), j = 0, 2)], [2, 3])
  grown(:,:) = reshape([((10*i + j, i = 3, 4), j = 1, 2)], [2, 2])
  around = [(100 + i, i = -2, 2)]
  i = -1
  call take(around(-2:2:2), table, 2) ! MAIN
contains
  subroutine take(strided, sized, rows)
    integer :: strided(:), rows, sized(rows,3)
    j = strided(1) + sized(1,1) ! TAKE
  end subroutine
end program
