// Shared ownership without atomics: a rank's objects are only touched under its lock.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <cstddef>
#include <utility>

namespace troupe {

class counted {
public:
  counted() = default;
  counted(const counted& /*other*/) noexcept {}
  counted& operator=(const counted&) = delete;
  virtual ~counted() = default;

  friend void intrusive_ptr_add_ref(const counted* object) { ++object->owners_; }
  friend void intrusive_ptr_release(const counted* object) {
    if (--object->owners_ == 0) object->destroy();
  }

  [[nodiscard]] bool has_one_owner() const { return owners_ == 1; }

private:
  [[gnu::noinline]] void destroy() const { delete this; }

  mutable std::size_t owners_ = 0;
};

template <class Object>
using ref = boost::intrusive_ptr<Object>;

template <class Object, class... Arguments>
ref<Object> make_ref(Arguments&&... arguments) {
  return ref<Object>(new Object(std::forward<Arguments>(arguments)...));
}

}  // namespace troupe
