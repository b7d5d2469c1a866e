#include "actors/rank/introspection/process_names.hpp"

#include <algorithm>

namespace troupe {

void process_names::learn(const protocol::down& notice) {
  if (!notice.name.is_process() || world_.contains(notice.process)) return;
  if (ended_.size() == most_ends_kept) ended_.erase(ended_.begin());
  ended_.emplace_back(notice.process, notice.name);
}

std::string process_names::name_of(process_id id) const {
  if (const auto rank = world_.rank_of(id))
    return troupe::name_of(process_name{welcome_.world_number, *rank});
  const bool is_of_this_job = job_of(id) == job_of(welcome_.self);
  const auto known = std::ranges::find(ended_, id, &decltype(ended_)::value_type::first);
  if (known == ended_.end())
    return is_of_this_job ? "a process of another world" : "a process of another job";
  return troupe::name_of(known->second) + (is_of_this_job ? "" : " of another job");
}

std::string process_names::identify(process_id id, int rank) const {
  const std::string name = name_of(id);
  return name == troupe::name_of(process_name{1, rank}) ? "" : ": it is " + name;
}

}  // namespace troupe
