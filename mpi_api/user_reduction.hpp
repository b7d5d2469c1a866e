// A reduction whose arithmetic is a function of the program's.
#pragma once

#include <variant>

#include "model/reduction.hpp"
#include "mpi_types.h"

namespace troupe::api {

using user_function = std::variant<MPI_User_function*, MPI_User_function_c*>;

class user_reduction final : public reduction {
public:
  user_reduction(user_function function, bool is_commutative)
      : reduction(is_commutative), function_(function) {}

  void check(const datatype& /*type*/) const override {}
  void apply(const buffer& left, const buffer& right) const override;

private:
  user_function function_;
};

}  // namespace troupe::api
