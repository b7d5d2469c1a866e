// Checking which class of error a call fails with.
#pragma once

#include "model/error.hpp"

namespace troupe {

template <class Call>
bool fails_with(error_class expected, Call call) {
  try {
    call();
  } catch (const error& raised) {
    return raised.kind() == expected;
  }
  return false;
}

}  // namespace troupe
