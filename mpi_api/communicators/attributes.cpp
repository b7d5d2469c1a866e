#include "mpi_api/communicators/attributes.hpp"

#include <algorithm>
#include <memory>

#include "mpi_api/core/call_out.hpp"
#include "mpi_api/errors/error_handler.hpp"

namespace troupe::api {
namespace {

constinit handle_table<int, std::unique_ptr<keyval>, handle_kind::keyval> keyvals;

int call_delete(const keyval& key, std::uintptr_t holder, attribute_value value) {
  if (key.on_delete == MPI_COMM_NULL_DELETE_FN) return MPI_SUCCESS;
  if (key.call_delete) return call_out(key.call_delete, holder, value);
  return call_out(key.on_delete, handle_of<MPI_Comm>(holder), key.number, value.for_c(), key.state);
}

int call_copy(const keyval& key, std::uintptr_t holder, attribute_value& value, int& is_kept) {
  is_kept = static_cast<int>(key.on_copy == MPI_COMM_DUP_FN);
  if (key.on_copy == MPI_COMM_NULL_COPY_FN || key.on_copy == MPI_COMM_DUP_FN) return MPI_SUCCESS;
  attribute_value original = value;
  if (key.call_copy) return call_out(key.call_copy, holder, original, value.bits, is_kept);
  const int code = call_out(key.on_copy, handle_of<MPI_Comm>(holder), key.number, key.state, original.for_c(),
                            &value.bits, &is_kept);
  // A callback in C gives a pointer, unless it passes on what it was given.
  value = value.bits == original.for_c() ? original : attribute_value{value.bits};
  return code;
}

}  // namespace

void intrusive_ptr_release(keyval* key) {
  if (--key->references == 0) keyvals.remove(key->number);
}

int create_keyval(handle_kind holders, copy_callback* on_copy, delete_callback* on_delete, void* state) {
  const int number = keyvals.add(std::make_unique<keyval>(keyval{holders, on_copy, on_delete, state}));
  return keyvals.find(number)->number = number;
}

bool is_own_key(int number) { return keyvals.is_dynamic(number); }

keyval& find_keyval(int number, const char* name) {
  if (number != MPI_KEYVAL_INVALID && !is_own_key(number))
    fail(error_class::keyval, "{} is {}, which is no key that the program has made", name, number);
  return keyvals.at(number, name);
}

keyval& find_keyval(int number, handle_kind holders, const char* name) {
  keyval& key = find_keyval(number, name);
  if (key.holders != holders) fail(error_class::keyval, "{} was made for another kind of object", name);
  return key;
}

void free_keyval(int& number, handle_kind holders, const char* name) {
  keyval& key = find_keyval(number, holders, name);
  number = MPI_KEYVAL_INVALID;
  if (!std::exchange(key.is_freed, true)) intrusive_ptr_release(&key);
}

std::list<attribute_list::attribute>::iterator attribute_list::place_of(const keyval& key) {
  const auto found = std::find_if(attributes_.rbegin(), attributes_.rend(),
                                  [&](const attribute& each) { return each.key == &key; });
  return found == attributes_.rend() ? attributes_.end() : std::prev(found.base());
}

const attribute_value* attribute_list::find(int key) const {
  const auto found =
      std::ranges::find(attributes_, key, [](const attribute& each) { return each.key->number; });
  return found == attributes_.end() ? nullptr : &found->value;
}

const keyval* attribute_list::key_of(const void* value) const {
  const auto found =
      std::ranges::find_if(attributes_, [&](const attribute& each) { return each.value.bits == value; });
  return found == attributes_.end() ? nullptr : found->key.get();
}

void attribute_list::get(const keyval& key, void*& value, int& flag) {
  const auto place = place_of(key);
  flag = static_cast<int>(place != attributes_.end());
  if (flag != 0) value = place->value.for_c();
}

void attribute_list::set(std::uintptr_t holder, keyval& key, void* value, bool is_integer) {
  ref<keyval> held = &key;
  erase(holder, key);
  // It is still there if its own delete callback is setting it.
  if (const auto place = place_of(key); place != attributes_.end())
    place->value = {value, is_integer};
  else
    attributes_.push_back({std::move(held), {value, is_integer}});
}

void attribute_list::erase(std::uintptr_t holder, keyval& key) {
  auto place = place_of(key);
  if (place == attributes_.end() || std::exchange(place->is_being_deleted, true)) return;
  const int code = call_delete(key, holder, place->value);
  place = place_of(key);
  place->is_being_deleted = false;
  if (code != MPI_SUCCESS) fail_with_code(code, "an attribute's delete callback failed");
  attributes_.erase(place);
}

void attribute_list::erase_all(std::uintptr_t holder) {
  while (!attributes_.empty()) {
    if (attributes_.back().is_being_deleted)
      fail(error_class::other, "an attribute's delete callback cannot free the object that holds it");
    erase(holder, *attributes_.back().key);
  }
}

void attribute_list::copy_from(const attribute_list& original, std::uintptr_t original_holder) {
  for (attribute& next : std::list(original.attributes_)) {
    int is_kept = 0;
    const int code = call_copy(*next.key, original_holder, next.value, is_kept);
    if (code != MPI_SUCCESS) fail_with_code(code, "an attribute's copy callback failed");
    if (is_kept != 0) attributes_.push_back({std::move(next.key), next.value});
  }
}

void attribute_list::discard(std::uintptr_t holder) {
  for (std::list<attribute> rest = std::exchange(attributes_, {}); !rest.empty(); rest.pop_back())
    call_delete(*rest.back().key, holder, rest.back().value);
}

}  // namespace troupe::api
