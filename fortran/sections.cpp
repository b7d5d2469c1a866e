#include "fortran/sections.hpp"

#include <cstring>
#include <list>
#include <utility>
#include <vector>

#include "fortran/descriptor.hpp"
#include "fortran/requests.hpp"

namespace troupe::fortran {
namespace {

/// Calls `use` with the address of each element, and its offset if all were side by side.
void for_each_element(const array_layout& array, auto use) {
  std::ptrdiff_t index[array_layout::largest_rank] = {};
  char* element = array.base;
  const std::ptrdiff_t size = array.element_count() * array.element_size;
  for (std::ptrdiff_t offset = 0; offset < size; offset += array.element_size) {
    use(element, offset);
    for (int i = 0; i < array.rank; ++i) {
      const auto [extent, stride] = array.dimensions[i];
      element += stride;
      if (++index[i] < extent) break;
      element -= extent * stride;
      index[i] = 0;
    }
  }
}

/// A datatype for the first `count` items of a section in whose elements items of that extent fit evenly.
MPI_Datatype datatype_for(const array_layout& array, MPI_Count count, MPI_Datatype item, MPI_Aint extent) {
  std::vector<array_layout::dimension> levels{{array.element_size / extent, extent}};
  levels.insert(levels.end(), array.dimensions, array.dimensions + array.rank);
  // Level by level: an item, an element, a column, a plane.
  std::vector<MPI_Datatype> units{item};
  std::vector<MPI_Count> items_in{1};
  for (const auto [length, stride] : levels) {
    MPI_Datatype next = MPI_DATATYPE_NULL;
    PMPI_Type_create_hvector_c(length, 1, stride, units.back(), &next);
    units.push_back(next);
    items_in.push_back(items_in.back() * length);
  }
  // The count may end inside any of them: so many planes, then so many columns, and so on.
  std::vector<MPI_Datatype> parts;
  std::vector<MPI_Aint> offsets;
  MPI_Aint offset = 0;
  for (std::size_t level = levels.size(); level-- > 0; count %= items_in[level]) {
    const MPI_Count whole = count / items_in[level];
    if (whole == 0) continue;
    PMPI_Type_create_hvector_c(whole, 1, levels[level].stride, units[level], &parts.emplace_back());
    offsets.push_back(std::exchange(offset, offset + whole * levels[level].stride));
  }
  MPI_Datatype result = MPI_DATATYPE_NULL;
  const std::vector<int> ones(parts.size(), 1);
  PMPI_Type_create_struct(static_cast<int>(parts.size()), ones.data(), offsets.data(), parts.data(), &result);
  PMPI_Type_commit(&result);
  parts.insert(parts.end(), units.begin() + 1, units.end());
  for (MPI_Datatype& part : parts) PMPI_Type_free(&part);
  return result;
}

}  // namespace

class sections::copies final : public stand_in {
public:
  void* add(const array_layout& array, bool is_written) {
    copy& added = all_.emplace_back(copy{array, is_written});
    added.data.resize(array.element_count() * array.element_size);
    added.fetch();
    return added.data.data();
  }
  void fetch() override {
    for (copy& each : all_) each.fetch();
  }
  void deliver() override {
    for (copy& each : all_) each.deliver();
  }

private:
  struct copy {
    array_layout array;
    bool is_written;
    std::vector<char> data, delivered;

    void fetch() {
      for_each_element(array, [&](const char* element, std::ptrdiff_t offset) {
        std::memcpy(&data[offset], element, array.element_size);
      });
      if (is_written) delivered = data;
    }

    /// Only what MPI has changed: the program may be using the elements that the operation does not.
    void deliver() {
      if (!is_written) return;
      for_each_element(array, [&](char* element, std::ptrdiff_t offset) {
        for (std::ptrdiff_t i = 0; i < array.element_size; ++i) {
          if (data[offset + i] != delivered[offset + i])
            element[i] = delivered[offset + i] = data[offset + i];
        }
      });
    }
  };

  std::list<copy> all_;
};

sections::~sections() {
  if (copies_ != nullptr) copies_->deliver();
  delete copies_;
  for (int i = 0; i < datatype_count_; ++i)
    PMPI_Type_free(handle_variable<MPI_Datatype>(&datatypes_[i]).get());
}

void* sections::add(const void* descriptor, bool is_written) {
  const array_layout array(descriptor);
  if (use_ == buffer_use::address || array.is_contiguous()) return array.base;
  if (use_ == buffer_use::unbounded) {
    problem_ = "the buffer is an array section that is not contiguous, which this call cannot use";
    return nullptr;
  }
  if (copies_ == nullptr) copies_ = new copies;
  return copies_->add(array, is_written);
}

bool sections::describe(const void* descriptor, MPI_Count count, int*& datatype) {
  const array_layout array(descriptor);
  auto* const item = handle<MPI_Datatype>(datatype);
  if (array.is_contiguous()) return false;
  MPI_Aint lower = 0, extent = 0, true_lower = 0, true_extent = 0;
  if (count <= 0 || item == MPI_DATATYPE_NULL || PMPI_Type_get_extent(item, &lower, &extent) != MPI_SUCCESS)
    return false;
  PMPI_Type_get_true_extent(item, &true_lower, &true_extent);
  if ((count - 1) * extent + true_lower + true_extent > array.element_count() * array.element_size) {
    problem_ = "the count and the datatype reach beyond the array section";
    return false;
  }
  if (extent <= 0 || array.element_size % extent != 0 || true_lower < 0 || true_lower + true_extent > extent)
    return false;
  datatype = &datatypes_[datatype_count_++];
  *datatype = to_fortran(datatype_for(array, count, item, extent));
  return true;
}

void* sections::add(const void* descriptor, bool is_written, int*& count, int*& datatype) {
  if (describe(descriptor, *count, datatype))
    count = &one_;
  else if (*count > 0)
    return add(descriptor, is_written);
  return array_layout(descriptor).base;
}

void* sections::add(const void* descriptor, bool is_written, MPI_Count*& count, int*& datatype) {
  if (describe(descriptor, *count, datatype))
    count = &large_one_;
  else if (*count > 0)
    return add(descriptor, is_written);
  return array_layout(descriptor).base;
}

void sections::follow(int code, const int* request) {
  if (code == MPI_SUCCESS && copies_ != nullptr) attach(*request, std::exchange(copies_, nullptr));
}

}  // namespace troupe::fortran
