#include "mpi_api/collectives/collective_arguments.hpp"

#include "model/checked.hpp"

namespace troupe::api {

void held_blocks::append(const buffer& block) {
  if (!list_) list_ = std::make_unique_for_overwrite<list>();
  list_->each.push_back(block);
  if (list_->types.empty() || list_->types.back() != block.type) list_->types.emplace_back(block.type);
}

buffer given_data::block(const arrays& given, int index) const {
  const std::int64_t count = arg::count(given.counts.at(index, count_name_), count_name_);
  // Programs commonly give no type for an empty block.
  if (count == 0 && !type_) return no_data();
  const datatype& type =
      arg::committed_datatype(type_ ? *type_ : (&arg::deref(given.types, type_name_))[index], type_name_);
  if (count == 0) return {nullptr, 0, &type};
  const std::int64_t displacement = given.displacements.at(index, given.displacement_name);
  // Displacements in bytes may be absolute addresses, from MPI_BOTTOM.
  if (base_ == nullptr && !type_)
    return arg::typed_buffer(reinterpret_cast<void*>(displacement), count, type, name_);
  buffer data = arg::typed_buffer(base_, count, type, name_);
  data.base = displaced(data.base, checked_product(displacement, type_ ? type.extent() : 1));
  return data;
}

held_blocks given_data::listed(int members) const {
  held_blocks result;
  for (int index = 0; index < members; ++index) result.append(block(*arrays_, index));
  return result;
}

void root_role::check_unusual(const communicator& comm, int root) {
  if (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)) return;
  fail(error_class::root, "root is {}, but the {} has {} ranks", root,
       comm.is_inter() ? "remote group" : "communicator", comm.remote().size);
}

}  // namespace troupe::api
