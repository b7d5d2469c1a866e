// The names that MPI_Comm_connect is given. None is connected to.
#include "actors/spawner/port_name.hpp"
#include "os/text.hpp"
#include "tests/fuzz/target.hpp"

namespace troupe::fuzz::port_names {
namespace {

using spawner::port_name;

void check(std::string_view input) {
  port_name port{};
  try {
    port = port_name::parse(input);
  } catch (const std::invalid_argument& refusal) {
    return require_one_short_line(refusal);
  }
  const std::string text = port.text();
  require(text.size() < 256 && os::shell_quote(text) == text, "a name is one short word, even to a shell");
  const port_name again = port_name::parse(text);
  require(again.job == port.job && again.number == port.number && again.key == port.key &&
              again.contact.port == port.contact.port && again.contact.addresses == port.contact.addresses,
          "a name can be written and read back");
}

inputs seeds() {
  const std::string key(32, 'f');
  return {port_name{4711, "1", key, {40123, {"127.0.0.1", "::1"}}}.text() + "\r\n",
          port_name{(1U << job_bits) - 1, "20", key, {65535, inputs(30, "127.0.0.1")}}.text()};
}

const enrolment enrolled("port_names", {check, seeds});

}  // namespace
}  // namespace troupe::fuzz::port_names
