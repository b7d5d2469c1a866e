// Collectives on values of any length.
#pragma once

#include "actors/collective/constructors/construction.hpp"

namespace troupe::healing {

inline bool holds_anywhere(communicator& comm, bool holds_here) {
  return std::ranges::max(gather_from_everyone(comm, holds_here ? 1 : 0)) > 0;
}

/// By position.
template <class Value>
std::vector<std::vector<Value>> gather_lists(communicator& comm, std::vector<Value> own) {
  std::vector<std::vector<Value>> all;
  std::vector<buffer> places;
  for (const std::size_t size : gather_from_everyone(comm, own.size())) all.emplace_back(size);
  if (std::ranges::all_of(all, [](const auto& list) { return list.empty(); })) return all;
  places.reserve(all.size());
  for (std::vector<Value>& list : all) places.push_back(bytes_of(list));
  perform(comm.owner(), collective(comm, [&](const team& everyone) {
            return algorithm::allgather(everyone, bytes_of(own), blocks::listed(places));
          }));
  return all;
}

inline void broadcast_bytes(communicator& comm, const buffer& data, int root) {
  perform(comm.owner(),
          collective(comm, [&](const team& everyone) { return algorithm::broadcast(everyone, data, root); }));
}

}  // namespace troupe::healing
