#include "transport/shm/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <stdexcept>

#include "os/system_error.hpp"

namespace troupe::shm {
namespace {

// A process's region is its page and then its rings. No process has region 0, which is the host's.
constexpr std::uint64_t region_size = (max_senders + 1) * ring_space;
constexpr std::uint64_t segment_size = region_size << serial_bits;
static_assert(sizeof(process_page) <= ring_space);

std::uint64_t region_of(process_id owner) { return serial_of(owner) * region_size; }
std::uint64_t ring_of(process_id receiver, std::size_t number) {
  return region_of(receiver) + (number + 1) * ring_space;
}

}  // namespace

segment segment::create() {
  // The kernel holds the nominal size against the limit on file sizes, although nothing is stored.
  rlimit inherited{};
  ::getrlimit(RLIMIT_FSIZE, &inherited);
  const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
  if (::setrlimit(RLIMIT_FSIZE, &none) != 0) {
    throw std::runtime_error("cannot create shared memory under a hard limit on file size (ulimit -H -f)");
  }
  os::descriptor file(os::checked(::memfd_create("troupe", MFD_CLOEXEC), "cannot create shared memory"));
  os::checked(::ftruncate(file.get(), segment_size), "cannot size shared memory");
  ::setrlimit(RLIMIT_FSIZE, &inherited);
  return segment(std::move(file));
}

std::uint64_t segment::page_offset(process_id owner) { return region_of(owner); }

os::mapping segment::map_host_page() const { return {file(), 0, sizeof(host_page)}; }

os::mapping segment::map_page(process_id owner) const {
  return {file(), region_of(owner), sizeof(process_page)};
}

os::mapping segment::map_ring(process_id receiver, std::size_t number) const {
  return {file(), ring_of(receiver, number), ring_space};
}

void segment::release(process_id owner) const { punch(region_of(owner), region_size); }

void segment::release_ring(process_id receiver, std::size_t number) const {
  punch(ring_of(receiver, number), ring_space);
}

void segment::punch(std::uint64_t offset, std::uint64_t size) const {
  os::checked(::fallocate(file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
                          static_cast<off_t>(size)),
              "cannot release shared memory");
}

}  // namespace troupe::shm
