// Healing for C++: see heal.h. Errors are thrown.
#pragma once

#include <troupe/heal.h>

#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace troupe {

/// Thrown where the C function would return an error code.
class healing_error : public std::runtime_error {
public:
  explicit healing_error(int code) : std::runtime_error(text_of(code)), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

  static void check(int code) {
    if (code != MPI_SUCCESS) throw healing_error(code);
  }

private:
  static std::string text_of(int code) {
    std::string text(MPI_MAX_ERROR_STRING, '\0');
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    return text.substr(0, length);
  }

  int code_;
};

/// Runs `body(comm)`. What it throws at one rank comes out here, and the other ranks get an error.
template <class Body>
void heal(Body body, MPI_Info options = MPI_INFO_NULL) {
  const auto call = [](MPI_Comm comm, void* function) { (*static_cast<Body*>(function))(comm); };
  healing_error::check(troupe_heal(call, &body, options));
}

template <class Value>
void keep(const std::string& name, Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>, "a checkpoint holds bytes");
  healing_error::check(troupe_keep(name.c_str(), &value, sizeof value));
}

/// Keeps the elements that it has now. Keep it again after it has moved or changed its size.
template <class Value>
void keep(const std::string& name, std::vector<Value>& values) {
  static_assert(std::is_trivially_copyable_v<Value>, "a checkpoint holds bytes");
  healing_error::check(troupe_keep(name.c_str(), values.data(), values.size() * sizeof(Value)));
}

template <class Value>
void keep_shared(const std::string& name, Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>, "a checkpoint holds bytes");
  healing_error::check(troupe_keep_shared(name.c_str(), &value, sizeof value));
}

template <class Value>
void keep_shared(const std::string& name, std::vector<Value>& values) {
  static_assert(std::is_trivially_copyable_v<Value>, "a checkpoint holds bytes");
  healing_error::check(troupe_keep_shared(name.c_str(), values.data(), values.size() * sizeof(Value)));
}

/// `first` is the index of `values[0]` in the global array.
template <class Value>
void keep_block(const std::string& name, std::vector<Value>& values, std::size_t first) {
  static_assert(std::is_trivially_copyable_v<Value>, "a checkpoint holds bytes");
  healing_error::check(
      troupe_keep_block(name.c_str(), values.data(), values.size() * sizeof(Value), first * sizeof(Value)));
}

inline void checkpoint() { healing_error::check(troupe_checkpoint()); }

}  // namespace troupe
