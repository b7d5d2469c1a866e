// The arguments of collectives: as they were given, and checked and held for as long as the operation lasts.
#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "actors/collective/algorithms/blocks.hpp"
#include "actors/collective/collective.hpp"
#include "mpi_api/core/arguments.hpp"
#include "mpi_api/p2p/requests.hpp"

namespace troupe::api {

/// A buffer that holds a reference to its datatype, which the program may free meanwhile.
struct held_buffer : buffer {
  held_buffer() : buffer{} {}
  explicit held_buffer(const buffer& data) : buffer(data), owner(data.type) {}

  ref<const datatype> owner;
};

/// One buffer for each member, with references to the datatypes. It no longer needs the program's arrays.
class held_blocks {
public:
  held_blocks() = default;
  explicit held_blocks(const buffer& first) : first_(first) {}

  void append(const buffer& block);

  [[nodiscard]] blocks view() const {
    return list_ ? blocks::listed({list_->each.data(), list_->each.size()}) : blocks::in_a_row(first_);
  }

private:
  struct list : os::pooled {
    boost::container::small_vector<buffer, 16> each;
    boost::container::small_vector<ref<const datatype>, 2> types;
  };

  held_buffer first_;
  std::unique_ptr<list> list_;
};

/// An array of int or, in a _c function, of MPI_Count or MPI_Aint.
class integers {
public:
  integers() = default;
  explicit integers(const int* narrow) : narrow_(narrow) {}
  explicit integers(const std::int64_t* wide) : wide_(wide) {}

  [[nodiscard]] std::int64_t at(int index, const char* name) const {
    return wide_ != nullptr ? wide_[index] : (&arg::deref(narrow_, name))[index];
  }

private:
  const int* narrow_ = nullptr;
  const std::int64_t* wide_ = nullptr;
};

/// The send or the receive arguments of a collective, not yet checked.
class given_data {
public:
  given_data(const void* base, std::int64_t count, MPI_Datatype type, const char* name,
             const char* count_name, const char* type_name)
      : base_(base),
        count_(count),
        type_(type),
        name_(name),
        count_name_(count_name),
        type_name_(type_name) {}

  /// With one type, displacements are in its extents. With one for each block, they are in bytes.
  given_data(const void* base, integers counts, integers displacements, std::optional<MPI_Datatype> type,
             const MPI_Datatype* types, const char* name, const char* count_name,
             const char* displacement_name, const char* type_name)
      : base_(base),
        type_(type),
        name_(name),
        count_name_(count_name),
        type_name_(type_name),
        arrays_({counts, displacements, types, displacement_name}) {}

  [[nodiscard]] bool is_in_place() const { return base_ == MPI_IN_PLACE; }
  [[nodiscard]] bool is_uniform() const { return !arrays_; }

  [[nodiscard]] held_buffer one() const { return held_buffer(plain()); }
  [[nodiscard]] held_blocks each_of(int members) const {
    if (members == 0) return {};
    return arrays_ ? listed(members) : held_blocks(plain());
  }

private:
  struct arrays {
    integers counts, displacements;
    const MPI_Datatype* types;
    const char* displacement_name;
  };

  [[nodiscard]] buffer plain() const {
    return arg::typed_buffer(base_, count_, type_.value_or(MPI_DATATYPE_NULL), name_, count_name_,
                             type_name_);
  }
  [[nodiscard]] held_blocks listed(int members) const;
  [[nodiscard]] buffer block(const arrays& given, int index) const;

  const void* base_;
  std::int64_t count_ = 0;
  std::optional<MPI_Datatype> type_;
  const char *name_, *count_name_, *type_name_;
  std::optional<arrays> arrays_;
};

/// The arguments of a reduction.
struct given_operands {
  given_operands(const void* in, void* out, std::int64_t count, MPI_Datatype type, MPI_Op op,
                 const char* count_name)
      : in(in), out(out), count(count), type(type), op(op), count_name(count_name) {}

  const void* in;
  void* out;
  std::int64_t count;
  MPI_Datatype type;
  MPI_Op op;
  const char* count_name;
};

/// The caller's role in a rooted collective.
struct root_role {
  root_role(const communicator& comm, int root)
      : rank(root), is_root(root == (comm.is_inter() ? MPI_ROOT : comm.rank())), takes_part(root >= 0) {
    if (root < 0 || root >= comm.remote().size) check_unusual(comm, root);
  }

  int rank;  ///< the root's, if it is in the remote group or this is an intracommunicator
  bool is_root;
  /// Whether it has a block of its own. On an intercommunicator, nobody in the root's group has.
  bool takes_part;

private:
  static void check_unusual(const communicator& comm, int root);
};

/// Fails if the two are the same memory, as the program must then say MPI_IN_PLACE.
inline void refuse_alias(const buffer& in, const buffer& out) {
  if (in.base == out.base && in.type == out.type && in.size() > 0 && out.size() > 0)
    fail(error_class::buffer, "sendbuf and recvbuf are the same memory; use MPI_IN_PLACE");
}

/// The request for a collective call on `comm`.
template <class Algorithm>
collective collective_on(comm_object& comm, Algorithm&& make_routine) {
  comm.core->owner().messages().count_transfer();
  return {*comm.core, std::forward<Algorithm>(make_routine)};
}

/// For a reduction of nothing, and for a member of the root's group that is not the root.
inline collective empty_collective(comm_object& comm) {
  return collective_on(comm, [](const team& /*everyone*/) { return routine(); });
}

inline MPI_Request launch_collective(collective* operation, error_subject* subject) {
  operation->make_nonblocking();
  return launch(operation, subject);
}

inline MPI_Request keep_collective(collective* operation, error_subject* subject) {
  operation->make_persistent();
  return keep(operation, subject);
}

}  // namespace troupe::api
