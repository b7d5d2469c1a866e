#include "native/services/task_text.hpp"

#include <fmt/core.h>

#include "native/remote/codec.hpp"
#include "native/remote/function_registry.hpp"
#include "os/text.hpp"

namespace troupe::native {
namespace {

/// Writes one value as text. CAF's own `deep_to_string` has no limit, and does not compile for every type
/// that can be serialized.
class text_writer final : public caf::serializer {
public:
  using serializer::serializer;

  /// A struct of several fields is put in braces.
  [[nodiscard]] std::string text() const {
    const std::string all = text_ + (is_cut_ ? ", ..." : "") + std::string(depth_, ']');
    return fields_ == 1 ? all : "{" + all + "}";
  }

  caf::error begin_object(std::uint16_t& /*number*/, std::string& /*types*/) override { return status(); }
  caf::error end_object() override { return status(); }
  caf::error begin_sequence(std::size_t& /*count*/) override {
    caf::error problem = add("[");
    if (!problem) ++depth_;
    return problem;
  }
  caf::error end_sequence() override {
    if (is_cut_) return status();
    --depth_;
    text_ += ']';
    return caf::none;
  }
  caf::error apply_raw(std::size_t size, void* /*data*/) override {
    return add(fmt::format("{} bytes", size));
  }

private:
  static constexpr std::size_t longest = 60;

  caf::error apply_impl(std::int8_t& value) override { return number(value); }
  caf::error apply_impl(std::uint8_t& value) override { return number(value); }
  caf::error apply_impl(std::int16_t& value) override { return number(value); }
  caf::error apply_impl(std::uint16_t& value) override { return number(value); }
  caf::error apply_impl(std::int32_t& value) override { return number(value); }
  caf::error apply_impl(std::uint32_t& value) override { return number(value); }
  caf::error apply_impl(std::int64_t& value) override { return number(value); }
  caf::error apply_impl(std::uint64_t& value) override { return number(value); }
  caf::error apply_impl(float& value) override { return number(value); }
  caf::error apply_impl(double& value) override { return number(value); }
  caf::error apply_impl(long double& value) override { return number(value); }
  caf::error apply_impl(std::u16string& value) override { return wide(value.size()); }
  caf::error apply_impl(std::u32string& value) override { return wide(value.size()); }
  caf::error apply_impl(std::string& value) override {
    // Paths differ mostly at their ends.
    const bool is_long = value.size() > 2 * longest;
    const std::string shown =
        is_long ? value.substr(0, longest) + "..." + value.substr(value.size() - longest) : value;
    return add('"' + os::printable(shown) + '"');
  }

  template <class Number>
  caf::error number(Number value) {
    return add(fmt::format("{}", value));
  }
  caf::error wide(std::size_t length) { return add(fmt::format("{} wide characters", length)); }

  caf::error add(const std::string& part) {
    is_cut_ = text_.size() >= longest;
    if (depth_ == 0) ++fields_;
    if (!is_cut_) text_ += (text_.empty() || text_.ends_with('[') ? "" : ", ") + part;
    return status();
  }
  /// An error makes CAF skip the rest of the value.
  [[nodiscard]] caf::error status() const { return is_cut_ ? caf::sec::end_of_stream : caf::error{}; }

  std::string text_;
  std::size_t depth_ = 0, fields_ = 0;
  bool is_cut_ = false;
};

}  // namespace

std::string describe_task(caf::execution_unit* context, std::uint64_t key, std::string_view arguments) {
  const registered_code& code = look_up(key);
  if (code.list_arguments == nullptr) return code.name;
  std::vector<std::string> texts;
  try {
    reader in(context, arguments);
    code.list_arguments(in, [&](const detail::value_writer& write) {
      text_writer out(context);
      if (write) write(out);
      texts.push_back(write ? out.text() : "an actor");
    });
  } catch (...) {
    texts.emplace_back("an input that cannot be read");
  }
  return fmt::format("{}({})", code.name, os::join(texts, ", "));
}

}  // namespace troupe::native
