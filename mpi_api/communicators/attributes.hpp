// The attributes that a program caches on a communicator, datatype or window, and their keys.
// Callbacks may call MPI, so any of them may change the very list that is being worked on.
#pragma once

#include <functional>
#include <list>

#include "model/ref.hpp"
#include "mpi_api/core/handle_table.hpp"

namespace troupe::api {

/// All kinds of handle have the same representation, so these types fit the callbacks of each.
using copy_callback = MPI_Comm_copy_attr_function;
using delete_callback = MPI_Comm_delete_attr_function;

struct attribute_value {
  void* bits;
  /// Whether Fortran has set it.
  bool is_integer = false;

  /// C is given the address of an integer (MPI 5.0, "Language Interoperability").
  void* for_c() { return is_integer ? &bits : bits; }
};

/// Its number stays valid until the program has freed it and no attribute uses it.
struct keyval {
  handle_kind holders;
  copy_callback* on_copy;
  delete_callback* on_delete;
  void* state;
  int number = MPI_KEYVAL_INVALID;
  int references = 1;
  bool is_freed = false;
  /// Another language's bindings may have their own ways to call the two callbacks.
  std::function<int(std::uintptr_t holder, const attribute_value&, void*& copy, int& is_kept)> call_copy;
  std::function<int(std::uintptr_t holder, const attribute_value&)> call_delete;

  friend void intrusive_ptr_add_ref(keyval* key) { ++key->references; }
  friend void intrusive_ptr_release(keyval* key);
};

int create_keyval(handle_kind holders, copy_callback* on_copy, delete_callback* on_delete, void* state);
bool is_own_key(int number);
keyval& find_keyval(int number, const char* name);
/// Fails for a predefined key, or one for another kind of object. `name` is that of the argument.
keyval& find_keyval(int number, handle_kind holders, const char* name);
void free_keyval(int& number, handle_kind holders, const char* name);

/// `holder` is the number of the handle that callbacks are given. If one fails, so does the call, with its
/// code, and its attribute stays.
class attribute_list {
public:
  [[nodiscard]] const attribute_value* find(int key) const;
  /// That of an attribute with this value, or null.
  [[nodiscard]] const keyval* key_of(const void* value) const;
  void get(const keyval& key, void*& value, int& flag);
  void set(std::uintptr_t holder, keyval& key, void* value, bool is_integer = false);
  void erase(std::uintptr_t holder, keyval& key);
  /// Latest first.
  void erase_all(std::uintptr_t holder);
  /// For a new duplicate. If this fails, the caller discards what was copied.
  void copy_from(const attribute_list& original, std::uintptr_t original_holder);
  /// Deletes them all, whatever their callbacks say.
  void discard(std::uintptr_t holder);

private:
  struct attribute {
    ref<keyval> key;
    attribute_value value;
    bool is_being_deleted = false;
  };

  std::list<attribute>::iterator place_of(const keyval& key);

  /// A list, since the program may hold the address of a value.
  std::list<attribute> attributes_;
};

}  // namespace troupe::api
