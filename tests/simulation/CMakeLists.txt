# Unlike other test code, this runs for minutes.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

troupe_library(simulation FOLDERS cluster failover programs trial LINKS troupe_supervisor troupe_healing)
# steady_clock::now, os::futex_wait, os::futex_wake, os::liveness_mutex::hold and three system calls are replaced by
# those in rank.cpp.
target_link_options(
  troupe_simulation INTERFACE
  LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv
  LINKER:--wrap=_ZN6troupe2os10futex_waitERKSt6atomicIjEjSt8optionalINSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEEE
  LINKER:--wrap=_ZN6troupe2os10futex_wakeERKSt6atomicIjE
  LINKER:--wrap=_ZN6troupe2os14liveness_mutex4holdEv
  LINKER:--wrap=statx,--wrap=sched_yield,--wrap=madvise)

add_executable(simulate command/main.cpp)
target_link_libraries(simulate PRIVATE troupe_simulation)
