// Groups, operations, info, statuses and memory. errors/error_calls.cpp has the rest of values.table.
#include "calls/values.hpp"

#include <bit>

#include "actors/rank/rank_actor.hpp"
#include "model/topology.hpp"
#include "mpi_api/core/status.hpp"
#include "rma/alloc_mem.hpp"

namespace troupe::api {
namespace {

std::vector<int> ranks_in(const group& whole, std::span<int[3]> triplets) {
  std::vector<rank_range> ranges;
  for (const auto& [first, last, stride] : triplets) ranges.push_back({first, last, stride});
  return troupe::ranks_in(whole, ranges);
}

}  // namespace

void group_size(const group& members, int& size) { size = members.size(); }
void group_rank(const group& members, int& rank) {
  rank = members.rank_of(this_rank().id()).value_or(MPI_UNDEFINED);
}

void group_translate_ranks(const group& from, int n, std::span<const int> ranks, const group& to,
                           std::span<int> translated) {
  for (int index = 0; index < n; ++index) {
    const int rank = ranks[index];
    if (rank != MPI_PROC_NULL && (rank < 0 || rank >= from.size()))
      fail(error_class::rank, "ranks1[{}] is {}, but group1 has {} members", index, rank, from.size());
    translated[index] = rank == MPI_PROC_NULL ? rank : to.rank_of(from[rank]).value_or(MPI_UNDEFINED);
  }
}

void group_compare(const group& left, const group& right, int& result) {
  switch (compare(left, right)) {
    case likeness::identical: result = MPI_IDENT; break;
    case likeness::similar: result = MPI_SIMILAR; break;
    case likeness::unequal: result = MPI_UNEQUAL; break;
  }
}

void group_union(const group& left, const group& right, MPI_Group& result) {
  result = publish(union_of(left, right));
}

void group_intersection(const group& left, const group& right, MPI_Group& result) {
  result = publish(intersection_of(left, right));
}

void group_difference(const group& left, const group& right, MPI_Group& result) {
  result = publish(difference_of(left, right));
}

void group_incl(const group& whole, int /*n*/, std::span<const int> ranks, MPI_Group& result) {
  result = publish(including(whole, ranks));
}

void group_excl(const group& whole, int /*n*/, std::span<const int> ranks, MPI_Group& result) {
  result = publish(excluding(whole, ranks));
}

void group_range_incl(const group& whole, int /*n*/, std::span<int[3]> ranges, MPI_Group& result) {
  result = publish(including(whole, ranks_in(whole, ranges)));
}

void group_range_excl(const group& whole, int /*n*/, std::span<int[3]> ranges, MPI_Group& result) {
  result = publish(excluding(whole, ranks_in(whole, ranges)));
}

void group_free(MPI_Group& handle) {
  groups.at(handle, "group");
  // Constructors give MPI_GROUP_EMPTY for an empty result, so programs free it like any other.
  if (handle != MPI_GROUP_EMPTY) groups.remove(handle);
  handle = MPI_GROUP_NULL;
}

void op_create(const user_function& function, bool commute, MPI_Op& op) {
  op = user_ops.add(make_ref<user_reduction>(function, commute));
}

void op_free(MPI_Op& op) {
  if (arg::op(op, "op").basic()) fail(error_class::op, "a predefined operation cannot be freed");
  user_ops.remove(std::exchange(op, MPI_OP_NULL));
}

void op_commutative(const reduction& op, int& commute) { commute = static_cast<int>(op.is_commutative()); }

void reduce_local(const void* inbuf, const buffer& inout, const reduction& op) {
  const buffer in = arg::typed_buffer(inbuf, inout.count, *inout.type, "inbuf");
  op.check(*inout.type);
  if (in.base == inout.base && in.size() > 0)
    fail(error_class::buffer, "inbuf and inoutbuf are the same memory");
  op.apply(in, inout);
}

void info_create(MPI_Info& result) { result = publish(info()); }
void info_create_env(MPI_Info& result) { result = publish(launch_environment()); }
void info_dup(const info& original, MPI_Info& result) { result = publish(original); }
void info_set(info& hints, std::string_view key, std::string_view value) { hints.set(key, value); }
void info_delete(info& hints, std::string_view key) { hints.erase(key); }
void info_get_nkeys(const info& hints, int& nkeys) { nkeys = hints.size(); }

void info_free(MPI_Info& handle) {
  arg::own_info(handle, "info");
  infos.remove(std::exchange(handle, MPI_INFO_NULL));
}

void info_get(const info& hints, std::string_view key, int valuelen, char* value, int& flag) {
  const std::optional<std::string_view> found = hints.find(key);
  flag = static_cast<int>(found.has_value());
  if (found) copy_text(*found, value, static_cast<std::size_t>(valuelen) + 1);
}

void info_get_string(const info& hints, std::string_view key, int& buflen, char* value, int& flag) {
  if (arg::natural(buflen, "buflen") > 0) arg::deref(value, "value");
  const std::optional<std::string_view> found = hints.find(key);
  flag = static_cast<int>(found.has_value());
  if (found) copy_text(*found, value, std::exchange(buflen, static_cast<int>(found->size()) + 1));
}

void info_get_valuelen(const info& hints, std::string_view key, int& valuelen, int& flag) {
  const std::optional<std::string_view> found = hints.find(key);
  flag = static_cast<int>(found.has_value());
  if (found) valuelen = static_cast<int>(found->size());
}

void info_get_nthkey(const info& hints, int n, char* key) {
  if (n < 0 || n >= hints.size()) fail(error_class::arg, "n is {}, but info has {} keys", n, hints.size());
  copy_text(hints.entries()[n].key, key, MPI_MAX_INFO_KEY);
}

void status_get_source(const MPI_Status& status, int& source) { source = status.MPI_SOURCE; }
void status_get_tag(const MPI_Status& status, int& tag) { tag = status.MPI_TAG; }
void status_get_error(const MPI_Status& status, int& code) { code = status.MPI_ERROR; }
void status_set_source(MPI_Status& status, int source) { status.MPI_SOURCE = source; }
void status_set_tag(MPI_Status& status, int tag) { status.MPI_TAG = tag; }
void status_set_error(MPI_Status& status, int code) { status.MPI_ERROR = code; }
void status_set_cancelled(MPI_Status& status, bool flag) { set_cancelled(status, flag); }

void alloc_mem(MPI_Aint size, const info& hints, void*& base) {
  constexpr long long cache_line = 64;
  if (size < 0) fail(error_class::arg, "size is {}, but must not be negative", size);
  const long long alignment = hints.find_number("mpi_minimum_memory_alignment").value_or(cache_line);
  if (alignment < 1 || !std::has_single_bit(static_cast<std::size_t>(alignment)))
    fail(error_class::info_value, "mpi_minimum_memory_alignment is {}, which is no power of two", alignment);
  base = rma::alloc_mem(running_rank, size, std::max(alignment, cache_line));
  if (base == nullptr) fail(error_class::no_mem, "there is no memory for {} bytes", size);
}

void free_mem(void* base) {
  if (base != nullptr && !rma::free_mem(base))
    fail(error_class::base, "base is not from MPI_Alloc_mem, or has been freed");
}

void dims_create(int nnodes, int ndims, std::span<int> dims) {
  if (ndims < 0) fail(error_class::dims, "ndims is {}, but must not be negative", ndims);
  choose_dimensions(nnodes, dims);
}

}  // namespace troupe::api
